#include "runner/health/address.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"
#include "atlas/base/loopback.h"

#include <arpa/inet.h>
#include <event2/http.h>

static void
add_v4(struct address *address, struct in_addr host)
{
	address->endpoints[address->count++].v4 = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(address->port),
		.sin_addr = host,
	};
	address->loopback =
		host.s_addr == INADDR_ANY || is_loopback(AF_INET, &host);
}

static void
add_v6(struct address *address, struct in6_addr host)
{
	address->endpoints[address->count++].v6 = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = htons(address->port),
		.sin6_addr = host,
	};
	address->loopback =
		is_loopback(AF_INET6, &host) || IN6_IS_ADDR_UNSPECIFIED(&host);
}

struct address
address_of_port(uint16_t port)
{
	struct address address = {.port = port};

	add_v4(&address, (struct in_addr){htonl(INADDR_LOOPBACK)});
	add_v6(&address, in6addr_loopback);
	return address;
}

static struct address
address_of_host(const char *host, uint16_t port)
{
	const char *last_dot = strrchr(host, '.');
	const char *inside = host + (host[0] == '[');
	auto_free char *bare = xstrndup(inside, strcspn(inside, "]"));
	struct address address = {.port = port};
	struct in_addr v4;
	struct in6_addr v6;

	if (strcasecmp(last_dot != NULL ? last_dot + 1 : host, "localhost") ==
	    0)
		return address_of_port(port);
	if (inet_pton(AF_INET, bare, &v4) == 1)
		add_v4(&address, v4);
	else if (inet_pton(AF_INET6, bare, &v6) == 1)
		add_v6(&address, v6);
	return address;
}

/* The parser has refused any byte that could break out of its place here. */
static char *
request_for(const struct evhttp_uri *uri)
{
	const char *path = evhttp_uri_get_path(uri);
	const char *query = evhttp_uri_get_query(uri);
	struct buf request = {0};

	buf_printf(&request, "GET %s", path[0] != '\0' ? path : "/");
	if (query != NULL)
		buf_printf(&request, "?%s", query);
	buf_printf(&request, " HTTP/1.1\r\nHost: %s", evhttp_uri_get_host(uri));
	if (evhttp_uri_get_port(uri) >= 0)
		buf_printf(&request, ":%d", evhttp_uri_get_port(uri));
	buf_puts(&request, "\r\nUser-Agent: atlas/" PACKAGE_VERSION
	                   "\r\nAccept: */*\r\nConnection: close\r\n\r\n");
	return buf_take(&request);
}

struct address
address_of_url(const char *url)
{
	struct evhttp_uri *uri = evhttp_uri_parse(url);
	struct address address = {0};

	if (uri == NULL)
		return address;

	const char *scheme = evhttp_uri_get_scheme(uri);
	const char *host = evhttp_uri_get_host(uri);

	if (scheme != NULL && host != NULL) {
		bool plain = strcasecmp(scheme, "http") == 0;
		int port = evhttp_uri_get_port(uri);

		if (port < 0)
			port = plain ? 80 : 443;
		address = address_of_host(host, (uint16_t)port);
		if (plain && address.count > 0 &&
		    evhttp_uri_get_userinfo(uri) == NULL)
			address.request = request_for(uri);
	}
	evhttp_uri_free(uri);
	return address;
}
