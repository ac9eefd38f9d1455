#include "engine/engine_request.h"
#include "atlas/base/ascii.h"
#include "atlas/base/rawjson.h"

#define API_PREFIX "/api/v1"

static const char *const forwarded[] = {"Authorization", "Cookie",
                                        "X-Atlas-Via-MCP"};

static void
add_header(struct engine_request *request, const char *line)
{
	buf_add(&request->headers, (struct span){line, strlen(line) + 1});
}

/* Appends a string, number or boolean so that it is one part of a URL. */
static void
encode(struct buf *out, struct span value, bool in_query)
{
	auto_buf struct buf decoded = {0};
	struct span text =
		rawjson_string(value, &decoded) ? buf_span(&decoded) : value;

	for (size_t i = 0; i < text.len; i++) {
		char c = text.data[i];

		if (ascii_is(c, ASCII_NAME) || c == '~')
			buf_putc(out, c);
		else if (c == ' ' && in_query)
			buf_putc(out, '+');
		else
			buf_printf(out, "%%%02X", (unsigned char)c);
	}
}

static bool
add_segment(struct buf *target, struct span name, struct span args,
            struct error *err)
{
	auto_buf struct buf key = {0};
	size_t start = target->len;

	buf_add(&key, name);
	encode(target, rawjson_member(args, buf_string(&key)), false);

	/* Any of these would lead to another route. */
	struct span added = span_skip(buf_span(target), start);
	if (added.len == 0 || span_is(added, ".") || span_is(added, ".."))
		return error_set(err, "'%s' must not be empty, \".\" or \"..\"",
		                 buf_string(&key));
	return true;
}

static bool
add_path(struct buf *target, const char *path, struct span args,
         struct error *err)
{
	struct span rest = span_of(path), part;

	buf_puts(target, API_PREFIX);
	while (span_split(&rest, '{', &part)) {
		buf_add(target, part);
		if (span_split(&rest, '}', &part) &&
		    !add_segment(target, part, args, err))
			return false;
	}
	return true;
}

static void
add_query(struct buf *target, const char *name, struct span value)
{
	if (span_is(value, "false"))
		return;
	buf_putc(target, memchr(target->data, '?', target->len) ? '&' : '?');
	buf_puts(target, name);
	buf_putc(target, '=');
	encode(target, value, true);
}

static void
add_member(struct buf *body, const char *name, struct span value)
{
	buf_puts(body, body->len == 0 ? "{\"" : ",\"");
	buf_puts(body, name);
	buf_puts(body, "\":");
	buf_add(body, value);
}

static void
add_argument(struct engine_request *request, const struct param *param,
             struct span args)
{
	if (param->route.place == PLACE_PATH)
		return;

	struct span value = rawjson_member(args, param->name);
	if (value.len == 0 && param->route.absent != NULL)
		value = span_of(param->route.absent);
	if (value.len == 0)
		return;
	switch (param->route.place) {
	case PLACE_NONE:
	case PLACE_PATH:
		break;
	case PLACE_QUERY:
		add_query(&request->target, param->name, value);
		break;
	case PLACE_BODY:
		add_member(&request->body, param->name, value);
		break;
	case PLACE_XML_BODY:
		rawjson_string(value, &request->body);
		break;
	}
}

bool
engine_request_build(struct engine_request *request, const struct tool *tool,
                     struct span args, struct error *err)
{
	bool is_xml = false;

	if (!add_path(&request->target, tool->route.path, args, err))
		return false;
	for (const struct param *param = tool->params; param && param->name;
	     param++) {
		add_argument(request, param, args);
		is_xml |= param->route.place == PLACE_XML_BODY;
	}
	/* It grants nothing: an engine may offer adapters less. */
	add_header(request, "X-Atlas-MCP-Adapter: 1");
	request->has_body = strcmp(tool->route.method, "GET") != 0 &&
	                    strcmp(tool->route.method, "DELETE") != 0;
	if (!request->has_body)
		return true;
	add_header(request, is_xml ? "Content-Type: application/xml"
	                           : "Content-Type: application/json");
	if (!is_xml && !tool->route.empty_body)
		buf_puts(&request->body, request->body.len > 0 ? "}" : "{}");
	return true;
}

static bool
has_control(struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		if (((unsigned char)text.data[i] < ' ' &&
		     text.data[i] != '\t') ||
		    text.data[i] == 0x7f)
			return true;
	return false;
}

static bool
add_credential(struct engine_request *request, const char *name,
               const char *scheme, struct span value, struct error *err)
{
	if (has_control(value))
		return error_set(err, "the %s header holds a control character",
		                 name);
	buf_puts(&request->headers, name);
	buf_puts(&request->headers, ": ");
	buf_puts(&request->headers, scheme);
	buf_add(&request->headers, value);
	buf_putc(&request->headers, '\0');
	return true;
}

/* A proxy that takes one of these then trusts the connection as a whole. */
static bool
logs_connection_in(struct span authorization)
{
	authorization = span_trim(authorization);
	return ascii_starts(authorization, "ntlm") ||
	       ascii_starts(authorization, "negotiate");
}

bool
engine_request_identify(struct engine_request *request, struct span context,
                        const char *token, struct error *err)
{
	bool anonymous = true;

	for (size_t i = 0; i < ARRAY_LEN(forwarded); i++) {
		auto_buf struct buf value = {0};

		if (!rawjson_string(rawjson_member(context, forwarded[i]),
		                    &value))
			continue;
		if (!add_credential(request, forwarded[i], "", buf_span(&value),
		                    err))
			return false;
		request->private_connection |=
			logs_connection_in(buf_span(&value));
		anonymous = false;
	}
	return !anonymous || token[0] == '\0' ||
	       add_credential(request, "Authorization", "Bearer ",
	                      span_of(token), err);
}

void
engine_request_free(struct engine_request *request)
{
	buf_free(&request->target);
	buf_free(&request->headers);
	buf_free(&request->body);
}
