#include "runner/request/request_text.h"
#include "atlas/base/ascii.h"
#include "atlas/base/http_parse.h"
#include "atlas/base/utf8.h"

#define QUOTED_CHARS 64

/* They would change where the request ends, or what the connection is. */
#define FRAMING_HEADERS                                           \
	"connection content-length expect keep-alive te trailer " \
	"transfer-encoding upgrade "

/* Frameworks take these for the method. */
#define OVERRIDE_HEADERS \
	"x-http-method x-http-method-override x-method-override "

static struct span
method_of(const json_t *args)
{
	const char *method = json_get_string(args, "method");

	return method != NULL ? span_trim(span_of(method)) : SPAN("GET");
}

bool
request_text_is_head(const json_t *args)
{
	return http_is(method_of(args), "head");
}

/* A server that expects no body could read it as a second request. */
bool
request_text_is_safe(json_t *args)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(args, "headers"), name, value)
		if (ascii_listed(span_of(name), OVERRIDE_HEADERS))
			return false;
	return ascii_listed(method_of(args), "get head ") &&
	       json_get_text(args, "body")[0] == '\0';
}

static bool
add_method(struct span method, struct buf *out, struct error *err)
{
	if (method.len == 0 || !ascii_all(method, ASCII_LETTER) ||
	    http_is(method, "connect"))
		return error_set(err, "'method' must be an HTTP method such as "
		                      "GET or POST, and not CONNECT");
	for (size_t i = 0; i < method.len; i++)
		buf_putc(out, (char)(method.data[i] & ~0x20));
	buf_putc(out, ' ');
	return true;
}

/* As a browser would send it: escapes stay, and a fragment is dropped. */
static bool
add_path(struct span path, struct buf *out, struct error *err)
{
	if (!span_starts(path, "/"))
		return error_set(
			err, "'path' must start with /, as in /api/users?id=1; "
			     "the host is always the service");
	path = ascii_before(path, "#");
	for (size_t i = 0; i < path.len; i++) {
		unsigned char c = (unsigned char)path.data[i];

		if (c < ' ' || c == 0x7f)
			return error_set(err,
			                 "'path' holds a control character; "
			                 "write it as %%%02X",
			                 c);
		if (c > '~' || ascii_among((char)c, " \"<>"))
			buf_printf(out, "%%%02X", c);
		else
			buf_putc(out, (char)c);
	}
	return true;
}

static bool
add_header(const char *name, const json_t *value, struct buf *out,
           struct error *err)
{
	struct span shown = utf8_prefix(span_of(name), QUOTED_CHARS);
	auto_buf struct buf text = {0};

	if (json_is_string(value))
		buf_add(&text, (struct span){json_string_value(value),
		                             json_string_length(value)});
	else if (json_is_integer(value) || json_is_boolean(value))
		json_write(&text, value, 0);
	else
		return error_set(err, "the header '%.*s' must be a string",
		                 SPAN_ARGS(shown));
	if (!http_is_token(span_of(name)) ||
	    !http_is_field_value(buf_span(&text)))
		return error_set(err,
		                 "the header '%.*s' holds a character that a "
		                 "header cannot",
		                 SPAN_ARGS(shown));
	if (ascii_listed(span_of(name), FRAMING_HEADERS))
		return error_set(
			err, "the header '%s' is set by atlas; leave it out",
			name);
	if (http_is(span_of(name), "range"))
		return error_set(err,
		                 "the header '%s' is not sent, as a part of a "
		                 "secret could not be masked",
		                 name);
	buf_printf(out, "%s: %s\r\n", name, buf_string(&text));
	return true;
}

static void
add_default(json_t *headers, const char *name, const char *text,
            struct buf *out)
{
	const char *given;
	json_t *value;

	json_object_foreach(headers, given, value)
		if (strcasecmp(given, name) == 0)
			return;
	buf_printf(out, "%s: %s\r\n", name, text);
}

bool
request_text_write(json_t *args, uint16_t port, struct buf *out,
                   struct error *err)
{
	json_t *headers = json_object_get(args, "headers"), *value;
	struct span body = span_of(json_get_text(args, "body"));
	auto_buf struct buf host = {0};
	const char *name;

	if (!add_method(method_of(args), out, err) ||
	    !add_path(span_trim(span_of(json_get_text(args, "path"))), out,
	              err))
		return false;
	buf_puts(out, " HTTP/1.1\r\n");
	buf_printf(&host, "localhost:%u", port);
	add_default(headers, "Host", buf_string(&host), out);
	add_default(headers, "User-Agent", "atlas/" PACKAGE_VERSION, out);
	add_default(headers, "Accept", "*/*", out);
	add_default(headers, "Accept-Encoding", "identity", out);
	if (body.len > 0)
		add_default(headers, "Content-Type",
		            ascii_among(ascii_at(span_trim(body), 0), "{[")
		                    ? "application/json"
		                    : "text/plain; charset=utf-8",
		            out);
	json_object_foreach(headers, name, value)
		if (!add_header(name, value, out, err))
			return false;
	if (body.len > 0 || !ascii_listed(method_of(args), "get head "))
		buf_printf(out, "Content-Length: %zu\r\n", body.len);
	buf_puts(out, "Connection: close\r\n\r\n");
	buf_add(out, body);
	return true;
}
