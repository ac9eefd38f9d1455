#include "engine/engine_response.h"
#include "atlas/base/ascii.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"

#define ERROR_BYTES_MAX 32768
#define HEADER_CHARS_MAX 300 /* of those that are only shown */
#define STATUS_UNAUTHORIZED 401

/* As X-Tasks-Truncated, whatever the list is called. */
static bool
is_list_header(struct span name, const char *suffix)
{
	return ascii_starts(name, "x-") && name.len > strlen(suffix) &&
	       ascii_starts(span_skip(name, name.len - strlen(suffix)), suffix);
}

static void
replace(struct buf *buf, struct span text)
{
	buf->len = 0;
	buf_add(buf, text);
}

void
engine_response_header(struct engine_response *response, struct span line)
{
	struct span name, place;

	if (!span_split(&line, ':', &name))
		return;

	struct span value = span_trim(line);
	if (is_list_header(name, "-truncated")) {
		response->truncated = span_is(value, "true");
	} else if (is_list_header(name, "-next-cursor")) {
		replace(&response->cursor, value);
	} else if (ascii_listed(name, "content-type ")) {
		replace(&response->type, utf8_prefix(value, HEADER_CHARS_MAX));
	} else if (ascii_starts(name, "location") &&
	           span_split(&value, '?', &place)) {
		/* The query of a login page may hold a secret. */
		replace(&response->location,
		        utf8_prefix(place, HEADER_CHARS_MAX));
	}
}

static void
explain_finding(struct span finding, struct buf *out)
{
	if (!rawjson_string(finding, out) &&
	    !rawjson_string(rawjson_member(finding, "message"), out) &&
	    !rawjson_string(rawjson_member(finding, "reason"), out))
		buf_add(out, finding);
}

/* What stands beside "error" often says what to change, so it is kept. */
static void
explain_rest(struct span body, struct buf *out)
{
	struct span items = rawjson_items(body), key, value;
	size_t count = 0;

	while (rawjson_next(&items, &key) && rawjson_next(&items, &value)) {
		if (span_is(key, "\"error\""))
			continue;
		buf_puts(out, count++ == 0 ? "\n{" : ",");
		buf_add(out, key);
		buf_putc(out, ':');
		buf_add(out, value);
	}
	if (count > 0)
		buf_putc(out, '}');
}

static void
explain_body(struct span body, struct buf *out)
{
	struct span findings = rawjson_items(rawjson_member(body, "findings"));

	if (!span_ends(body, "}") ||
	    !rawjson_string(rawjson_member(body, "error"), out) ||
	    out->len == 0) {
		buf_add(out, body);
		return;
	}
	for (struct span finding; rawjson_next(&findings, &finding);) {
		buf_puts(out, "; ");
		explain_finding(finding, out);
	}
	explain_rest(body, out);
}

static void
explain_status(const struct engine_response *response, struct buf *out)
{
	auto_buf struct buf message = {0};

	explain_body(span_trim(buf_span(&response->body)), &message);

	struct span shown = utf8_within(buf_span(&message), ERROR_BYTES_MAX);
	buf_printf(out, "atlas server error (%ld)%s", response->status,
	           shown.len > 0 ? ": " : "");
	buf_add(out, shown);
	if (shown.len < message.len)
		buf_printf(out, "\n[%zu more bytes left out]",
		           message.len - shown.len);
}

static void
explain_redirect(const struct engine_response *response, struct buf *out)
{
	buf_printf(out, "atlas server error (%ld): a redirect",
	           response->status);
	if (response->location.len > 0)
		buf_printf(out, " to %.*s",
		           SPAN_ARGS(buf_span(&response->location)));
	buf_puts(out, ", which is never followed. Give --server the engine's "
	              "final URL; if this is a login page, give a token.");
}

static bool
is_web_page(const struct engine_response *response, const struct tool *tool)
{
	return tool->route.reply != REPLY_FILE && response->body.len > 0 &&
	       ascii_starts(buf_span(&response->type), "text/html");
}

bool
engine_response_check(const struct engine_response *response,
                      const struct tool *tool, struct error *err)
{
	enum error_kind kind =
		response->status / 100 == 4 ? ERROR_REJECTED : ERROR_OTHER;
	auto_buf struct buf text = {0};

	if (response->status / 100 == 2)
		return !is_web_page(response, tool) ||
		       error_set(err, "the server answered with a web page, "
		                      "not as the engine's API does. Check the "
		                      "--server URL, and whether a login page "
		                      "stands before the engine.");
	if (response->status / 100 == 3)
		explain_redirect(response, &text);
	else
		explain_status(response, &text);
	if (response->status == STATUS_UNAUTHORIZED) {
		kind = ERROR_UNAUTHORIZED;
		buf_puts(&text, "\nThe engine needs a valid credential: from "
		                "--token-file or ATLAS_TOKEN on stdio, or in "
		                "the caller's own headers over HTTP.");
	}
	/* An error's text is a string, so a NUL would cut it short. */
	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == '\0')
			text.data[i] = ' ';
	return error_of_kind(err, kind, "%s", buf_string(&text));
}

/* Names what was acted on. That a flag was obeyed, the engine does not say. */
bool
engine_response_confirm(const struct engine_response *response,
                        const struct tool *tool, struct span args,
                        struct buf *out)
{
	const char *word = tool->route.confirms;

	if (tool->route.reply != REPLY_CONFIRMED &&
	    (tool->effect == EFFECT_READ ||
	     span_trim(buf_span(&response->body)).len > 0))
		return false;
	buf_printf(out, "{\"%s\":true", word != NULL ? word : "ok");
	PARAM_FOREACH(param, tool->params) {
		struct span value = rawjson_member(args, param->name);

		if (param->route.place == PLACE_PATH)
			buf_printf(out, ",\"%s\":%.*s", param->name,
			           SPAN_ARGS(value));
		else if (span_is(value, "true"))
			buf_printf(out, ",\"%sRequested\":true", param->name);
	}
	buf_putc(out, '}');
	return true;
}

void
engine_response_free(struct engine_response *response)
{
	buf_free(&response->cursor);
	buf_free(&response->type);
	buf_free(&response->location);
	buf_free(&response->body);
}
