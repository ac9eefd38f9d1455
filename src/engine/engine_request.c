#include "engine/engine_request.h"
#include "atlas/base/ascii.h"
#include "atlas/base/http_parse.h"
#include "atlas/base/rawjson.h"

static const char *const forwarded[] = {"Authorization", "Cookie",
                                        "X-Atlas-Via-MCP"};

static bool
add_header(struct engine_request *request, const char *name, const char *scheme,
           struct span value, struct error *err)
{
	if (!http_is_field_value(value))
		return error_set(err, "the %s header holds a control character",
		                 name);
	buf_puts(&request->headers, name);
	buf_puts(&request->headers, ": ");
	buf_puts(&request->headers, scheme);
	buf_add(&request->headers, value);
	buf_putc(&request->headers, '\0');
	return true;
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

	buf_puts(target, ENGINE_API_PREFIX);
	while (span_split(&rest, '{', &part)) {
		buf_add(target, part);
		if (span_split(&rest, '}', &part) &&
		    !add_segment(target, part, args, err))
			return false;
	}
	return true;
}

static bool
add_list(struct buf *target, const char *name, struct span list,
         struct error *err)
{
	struct span items = rawjson_items(list), item;

	for (size_t i = 0; rawjson_next(&items, &item); i++) {
		if (i > 0)
			buf_putc(target, ',');

		size_t start = target->len;
		encode(target, item, true);
		/* The engine decodes the list before it splits it. */
		if (strstr(buf_string(target) + start, "%2C") != NULL)
			return error_set(
				err, "an item of '%s' must not hold a comma",
				name);
	}
	return true;
}

static bool
add_query(struct buf *target, const struct param *param, struct span value,
          struct error *err)
{
	buf_putc(target, memchr(target->data, '?', target->len) ? '&' : '?');
	buf_puts(target, param->name);
	buf_putc(target, '=');
	if (span_starts(value, "["))
		return add_list(target, param->name, value, err);
	encode(target,
	       param->route.sending == SEND_TRUE_AS_1 ? SPAN("1") : value,
	       true);
	return true;
}

static void
add_member(struct buf *body, const char *name, struct span value)
{
	buf_puts(body, body->len == 0 ? "{\"" : ",\"");
	buf_puts(body, name);
	buf_puts(body, "\":");
	buf_add(body, value);
}

static bool
is_left_out(const struct param_route *route, struct span value)
{
	bool is_empty = span_is(value, "false") ||
	                ((span_starts(value, "[") || span_starts(value, "{")) &&
	                 span_trim(rawjson_items(value)).len == 0);

	if (route->place == PLACE_QUERY ? route->sending != SEND_FALSE_TOO
	                                : route->sending == SEND_UNLESS_EMPTY)
		return is_empty || value.len == 0;
	return value.len == 0;
}

/* type gets the body's media type, unless that is JSON's. */
static bool
add_argument(struct engine_request *request, const struct param *param,
             struct span args, struct buf *type, struct error *err)
{
	struct span value = rawjson_member(args, param->name);

	if (value.len == 0 && param->route.absent != NULL)
		value = span_of(param->route.absent);
	if (is_left_out(&param->route, value))
		return true;
	switch (param->route.place) {
	case PLACE_NONE:
	case PLACE_PATH:
		break;
	case PLACE_SUBPATH:
		buf_printf(&request->target, "/%s/", param->route.field);
		return add_segment(&request->target, span_of(param->name), args,
		                   err);
	case PLACE_QUERY:
		return add_query(&request->target, param, value, err);
	case PLACE_BODY:
		add_member(&request->body, param->name, value);
		break;
	case PLACE_XML_BODY:
	case PLACE_TEXT_BODY:
		rawjson_string(value, &request->body);
		buf_puts(type, param->route.place == PLACE_XML_BODY
		                       ? "application/xml"
		                       : "text/plain; charset=utf-8");
		break;
	case PLACE_CONTENT_TYPE:
		type->len = 0;
		rawjson_string(value, type);
		break;
	}
	return true;
}

bool
engine_request_build(struct engine_request *request, const struct tool *tool,
                     struct span args, struct error *err)
{
	auto_buf struct buf type = {0};

	if (!add_path(&request->target, tool->route.path, args, err))
		return false;
	PARAM_FOREACH(param, tool->params)
		if (!add_argument(request, param, args, &type, err))
			return false;
	/* It grants nothing: an engine may offer adapters less. */
	add_header(request, "X-Atlas-MCP-Adapter", "", SPAN("1"), err);
	request->has_body = strcmp(tool->route.method, "GET") != 0 &&
	                    strcmp(tool->route.method, "DELETE") != 0;
	if (!request->has_body)
		return true;
	if (type.len == 0 && !tool->route.empty_body)
		buf_puts(&request->body, request->body.len > 0 ? "}" : "{}");
	return add_header(
		request, "Content-Type", "",
		type.len > 0 ? buf_span(&type) : SPAN("application/json"), err);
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
		if (!add_header(request, forwarded[i], "", buf_span(&value),
		                err))
			return false;
		request->private_connection |=
			logs_connection_in(buf_span(&value));
		anonymous = false;
	}
	return !anonymous || token[0] == '\0' ||
	       add_header(request, "Authorization", "Bearer ", span_of(token),
	                  err);
}

void
engine_request_free(struct engine_request *request)
{
	buf_free(&request->target);
	buf_free(&request->headers);
	buf_free(&request->body);
}
