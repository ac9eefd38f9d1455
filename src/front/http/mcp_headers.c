#include "front/http/mcp_headers.h"
#include "atlas/front/http_parse.h"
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
names(struct span label, const char *name)
{
	auto_buf struct buf encoded = {0};

	if (label.data == NULL || strlen(name) > label.len)
		return false;
	if (!span_starts(label, ENCODED_OPENING) ||
	    !span_ends(label, ENCODED_CLOSING))
		return span_is(label, name);
	buf_puts(&encoded, ENCODED_OPENING);
	add_base64(&encoded, span_of(name));
	buf_puts(&encoded, ENCODED_CLOSING);
	return span_is(label, buf_string(&encoded));
}

const char *
labels_mismatch(const struct labels *labels, const char *version,
                const char *method, const json_t *params)
{
	if (labels->version.data == NULL || !span_is(labels->version, version))
		return http_field_name(FIELD_MCP_VERSION);
	if (labels->method.data == NULL || !span_is(labels->method, method))
		return http_field_name(FIELD_MCP_METHOD);
	for (size_t i = 0; i < ARRAY_LEN(named_methods); i++) {
		const char *name =
			strcmp(method, named_methods[i].method) == 0
				? json_get_string(params,
		                                  named_methods[i].param)
				: NULL;

		if (name != NULL && !names(labels->name, name))
			return http_field_name(FIELD_MCP_NAME);
	}
	return NULL;
}

bool
labels_version_unknown(const struct labels *labels)
{
	enum revision revision;

	return labels->version.data != NULL &&
	       !revision_parse(labels->version, &revision);
}
