#include "front/http/http_access.h"
#include "atlas/base/ascii.h"

#define SCHEME_END "://"
#define BEARER "bearer "

static const char *const loopback_names[] = {"127.0.0.1", "localhost", "[::1]"};

/* The name in NAME or NAME:PORT; empty if the text is neither. */
static struct span
name_of(struct span host)
{
	struct span name = ascii_take(host, ASCII_NAME);

	if (span_starts(host, "[")) {
		name.len = 1;
		while (ascii_is(ascii_at(host, name.len),
		                ASCII_HEX | ASCII_DOT) ||
		       ascii_at(host, name.len) == ':')
			name.len++;
		if (ascii_at(host, name.len++) != ']')
			return SPAN("");
	}

	struct span port = span_skip(host, name.len);
	if (port.len > 0 && !(span_starts(port, ":") &&
	                      ascii_all(span_skip(port, 1), ASCII_DIGIT)))
		return SPAN("");
	return name;
}

/* What follows the scheme; empty if there is none. */
static struct span
host_of(struct span origin)
{
	struct span scheme = ascii_take(origin, ASCII_NAME);
	struct span rest = span_skip(origin, scheme.len);

	return scheme.len > 0 && span_starts(rest, SCHEME_END)
	               ? span_skip(rest, strlen(SCHEME_END))
	               : SPAN("");
}

bool
http_is_host(struct span text)
{
	return name_of(text).len > 0;
}

bool
http_is_origin(struct span text)
{
	return http_is_host(host_of(text));
}

static bool
is_listed(struct span name, const char *const *hosts, size_t count)
{
	for (size_t i = 0; i < count && name.len > 0; i++)
		if (name_of(span_of(hosts[i])).len == name.len &&
		    strncasecmp(hosts[i], name.data, name.len) == 0)
			return true;
	return false;
}

static bool
is_own_name(const struct http_access *access, struct span name)
{
	return is_listed(name, loopback_names, ARRAY_LEN(loopback_names)) ||
	       is_listed(name, &access->own_host, access->own_host != NULL) ||
	       is_listed(name, access->hosts, access->host_count);
}

/* DNS rebinding needs a name, so a literal address is safe. */
static bool
is_address(struct span name)
{
	return span_starts(name, "[") ||
	       (name.len > 0 && ascii_all(name, ASCII_DIGIT | ASCII_DOT));
}

static bool
allows_host(const struct http_access *access, struct span host)
{
	struct span name = name_of(host);

	return is_own_name(access, name) ||
	       (access->any_address && is_address(name));
}

static bool
allows_origin(const struct http_access *access, struct span origin)
{
	struct span name = name_of(host_of(origin));

	for (size_t i = 0; i < access->origin_count; i++)
		if (http_is(origin, access->origins[i]))
			return true;
	return (ascii_starts(origin, "http:") ||
	        ascii_starts(origin, "https:")) &&
	       is_own_name(access, name);
}

/* Compares in constant time. */
static bool
same_secret(struct span given, struct span secret)
{
	volatile size_t difference = given.len ^ secret.len;

	for (size_t i = 0; i < secret.len; i++)
		difference |=
			(unsigned char)(ascii_at(given, i) ^ secret.data[i]);
	return difference == 0;
}

static bool
has_token(struct span authorization, const char *token)
{
	return ascii_starts(authorization, BEARER) &&
	       same_secret(span_trim(span_skip(authorization, strlen(BEARER))),
	                   span_of(token));
}

struct http_fault
http_access_check(const struct http_access *access,
                  const struct http_head *head)
{
	struct span origin = head->fields[FIELD_ORIGIN];

	if (!allows_host(access, head->fields[FIELD_HOST]))
		return (struct http_fault){
			STATUS_FORBIDDEN,
			"this Host is not allowed; see --allow-host"};
	if (origin.data != NULL && !allows_origin(access, origin))
		return (struct http_fault){
			STATUS_FORBIDDEN,
			"this Origin is not allowed; see --allow-origin"};
	if (!span_is(head->path, "/mcp") && !span_is(head->path, "/mcp/"))
		return (struct http_fault){STATUS_NOT_FOUND,
		                           "the endpoint is /mcp"};
	if (access->token != NULL &&
	    !has_token(head->fields[FIELD_AUTHORIZATION], access->token))
		return (struct http_fault){
			STATUS_UNAUTHORIZED,
			"send the header \"Authorization: Bearer TOKEN\", with "
			"the token from the server's token file"};
	return (struct http_fault){0};
}

struct http_fault
http_check_post(const struct http_head *head)
{
	struct span type = head->fields[FIELD_CONTENT_TYPE];
	struct span coding = head->fields[FIELD_CONTENT_ENCODING];

	if (!span_is(head->method, "POST"))
		return (struct http_fault){STATUS_BAD_METHOD,
		                           "send each message by POST"};
	if (type.data == NULL || !http_is(http_bare(type), "application/json"))
		return (struct http_fault){
			STATUS_BAD_MEDIA_TYPE,
			"Content-Type must be application/json"};
	if (coding.data != NULL && !http_is(coding, "identity"))
		return (struct http_fault){STATUS_BAD_MEDIA_TYPE,
		                           "the body must not be compressed"};
	if (!head->accepts_json)
		return (struct http_fault){STATUS_NOT_ACCEPTABLE,
		                           "Accept must list application/json"};
	return (struct http_fault){0};
}
