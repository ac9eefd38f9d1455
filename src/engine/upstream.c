#include "atlas/engine/upstream.h"
#include "atlas/base/alloc.h"
#include "atlas/base/loopback.h"
#include "atlas/base/span.h"

#include <arpa/inet.h>
#include <event2/http.h>
#include <strings.h>

static bool
has_scheme(const struct evhttp_uri *uri, const char *scheme)
{
	const char *given = evhttp_uri_get_scheme(uri);

	return given != NULL && strcasecmp(given, scheme) == 0;
}

static bool
check(const struct evhttp_uri *uri, struct error *err)
{
	const char *host = uri != NULL ? evhttp_uri_get_host(uri) : NULL;

	if (host == NULL || host[0] == '\0' || strchr(host, '%') != NULL ||
	    !(has_scheme(uri, "http") || has_scheme(uri, "https")) ||
	    evhttp_uri_get_port(uri) == 0)
		return error_set(err, "--server takes a URL such as "
		                      "http://localhost:8080 or "
		                      "https://HOST[:PORT][/PREFIX]");
	if (evhttp_uri_get_userinfo(uri) != NULL)
		return error_set(err, "--server takes no user or password in "
		                      "its URL; use --token-file");
	if (evhttp_uri_get_query(uri) != NULL ||
	    evhttp_uri_get_fragment(uri) != NULL)
		return error_set(err, "--server takes no ? or # in its URL");
	return true;
}

static void
fill(struct upstream *upstream, const char *url, const struct evhttp_uri *uri)
{
	struct span host = span_of(evhttp_uri_get_host(uri));
	struct span base = span_of(url);
	int port = evhttp_uri_get_port(uri);

	while (span_ends(base, "/"))
		base.len--;
	if (span_starts(host, "["))
		host = (struct span){host.data + 1, host.len - 2};
	upstream->url = xstrndup(base.data, base.len);
	upstream->host = xstrndup(host.data, host.len);
	upstream->tls = has_scheme(uri, "https");
	upstream->port = port > 0 ? (uint16_t)port : upstream->tls ? 443 : 80;
}

bool
upstream_parse(const char *url, struct upstream *upstream, struct error *err)
{
	struct evhttp_uri *uri = evhttp_uri_parse(url);
	bool valid = check(uri, err);

	if (valid)
		fill(upstream, url, uri);
	if (uri != NULL)
		evhttp_uri_free(uri);
	return valid;
}

void
upstream_free(struct upstream *upstream)
{
	free(steal(&upstream->url));
	free(steal(&upstream->host));
}

bool
upstream_is_localhost(const struct upstream *upstream)
{
	const char *dot = strrchr(upstream->host, '.');

	return strcasecmp(dot != NULL ? dot + 1 : upstream->host,
	                  "localhost") == 0;
}

bool
upstream_is_loopback(const struct upstream *upstream)
{
	int family = strchr(upstream->host, ':') != NULL ? AF_INET6 : AF_INET;
	struct in6_addr host;

	return inet_pton(family, upstream->host, &host) == 1
	               ? is_loopback(family, &host)
	               : upstream_is_localhost(upstream);
}
