#include "front/http/mcp_headers.h"
#include "atlas/base/http_parse.h"
#include "front/session.h"

#define ENCODED_OPENING "=?base64?"
#define ENCODED_CLOSING "?="

static const struct {
	const char *method;
	const char *param;
} named_methods[] = {
	{.method = "tools/call", .param = "name"},
	{.method = "prompts/get", .param = "name"},
	{.method = "resources/read", .param = "uri"},
};

static void
add_base64(struct buf *out, struct span bytes)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "abcdefghijklmnopqrstuvwxyz0123456789+/";

	for (; bytes.len > 0; bytes = span_skip(bytes, 3)) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 |
			        (i < bytes.len ? (uint8_t)bytes.data[i] : 0U);
		for (size_t i = 0; i < 4; i++) {
			if (i <= bytes.len)
				buf_putc(out,
				         digits[group >> (18 - 6 * i) & 63]);
			else
				buf_putc(out, '=');
		}
	}
}

/* Encoding the name admits only the one right spelling of it. */
static bool
header_matches(struct span header, const char *name)
{
	auto_buf struct buf encoded = {0};

	if (header.data == NULL || strlen(name) > header.len)
		return false;
	if (!span_starts(header, ENCODED_OPENING) ||
	    !span_ends(header, ENCODED_CLOSING))
		return span_is(header, name);
	buf_puts(&encoded, ENCODED_OPENING);
	add_base64(&encoded, span_of(name));
	buf_puts(&encoded, ENCODED_CLOSING);
	return span_is(header, buf_string(&encoded));
}

const char *
mcp_headers_mismatch(const struct mcp_headers *headers, const char *version,
                     const char *method, const json_t *params)
{
	if (headers->version.data == NULL ||
	    !span_is(headers->version, version))
		return http_field_name(FIELD_MCP_VERSION);
	if (headers->method.data == NULL || !span_is(headers->method, method))
		return http_field_name(FIELD_MCP_METHOD);
	for (size_t i = 0; i < ARRAY_LEN(named_methods); i++) {
		const char *name =
			strcmp(method, named_methods[i].method) == 0
				? json_get_string(params,
		                                  named_methods[i].param)
				: NULL;

		if (name != NULL && !header_matches(headers->name, name))
			return http_field_name(FIELD_MCP_NAME);
	}
	return NULL;
}

bool
mcp_headers_version_unknown(const struct mcp_headers *headers)
{
	enum revision revision;

	return headers->version.data != NULL &&
	       !revision_parse(headers->version, &revision);
}
