#include "engine/engine_call.h"
#include "atlas/base/ascii.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"
#include "engine/excerpt.h"
#include "engine/openapi.h"
#include "engine/page.h"
#include "engine/variable_search.h"

#include <stdio.h>

/* Of each request. The most that a call takes is within its lane's 50 s. */
#define TOOL_LIMIT_S 30
#define ASIDE_LIMIT_S 4
#define HURRIED_LIMIT_S 1
#define AUTHENTICATE_LIMIT_S 5

#define STATUS_FORBIDDEN 403
#define INSTANCES_MAX "10000"
#define PAGING_MINOR 5   /* engine 0.5 added "before" and "element" */
#define NOTICE_BYTES 120 /* the line before a part of a text */
#define FILE_BYTES 39000
#define TEXT_TYPES                                          \
	"application/json application/xml application/csv " \
	"application/x-ndjson image/svg+xml "

/* The listener asks this of a caller's credential. */
static const struct tool authenticate = {
	.name = CALL_AUTHENTICATE,
	.route = {.method = "GET", .path = "/auth/me", .reply = REPLY_DOCUMENT},
};

static const struct tool openapi = {
	.route = {.method = "GET", .path = "/openapi.json"}};

static void
ask(struct engine_call *call, enum engine_step step, const struct tool *tool,
    struct span args)
{
	call->step = step;
	call->asked = tool;
	call->asked_args = args;
	call->limit_s = step == STEP_TOOL ? TOOL_LIMIT_S : ASIDE_LIMIT_S;
}

static uint64_t
number_of(const struct engine_call *call, const char *name, uint64_t absent)
{
	uint64_t value;

	return span_to_u64(rawjson_member(call->args, name), &value) ? value
	                                                             : absent;
}

static bool
is_offered(const struct engine_call *call)
{
	size_t index;

	if (call->tool == NULL || !call->tool->route.is_later)
		return call->tool != NULL;
	toolset_lookup(&engine_toolset, span_of(call->tool->name), &index);
	return tool_offer_has(
		(struct tool_offer){&engine_toolset, buf_span(call->offer)},
		index);
}

void
engine_call_begin(struct engine_call *call, const char *name, struct span args,
                  struct buf *offer)
{
	*call = (struct engine_call){
		.step = STEP_DONE,
		.args = args,
		.offer = offer,
		.tool = toolset_find(&engine_toolset, name)};
	if (strcmp(name, CALL_AUTHENTICATE) == 0) {
		call->tool = &authenticate;
		ask(call, STEP_TOOL, call->tool, args);
		call->limit_s = AUTHENTICATE_LIMIT_S;
	} else if (call->tool == NULL && strcmp(name, CALL_DISCOVER) != 0) {
		error_of_kind(&call->err, ERROR_NOT_OFFERED, "unknown tool: %s",
		              name);
	} else if (is_offered(call) &&
	           page_newer_argument(call->tool, args) == NULL) {
		ask(call, STEP_TOOL, call->tool, args);
	} else {
		ask(call, STEP_INFO,
		    toolset_find(&engine_toolset, "atlas_info"), SPAN("{}"));
		if (span_is(rawjson_member(args, "hurry"), "true"))
			call->limit_s = HURRIED_LIMIT_S;
	}
}

/* An engine that does not say what it is may yet carry the call out. */
static void
take_info(struct engine_call *call, const struct engine_response *response)
{
	struct span info = buf_span(&response->body);
	auto_buf struct buf version = {0};

	rawjson_string(rawjson_member(info, "version"), &version);
	snprintf(call->version, sizeof(call->version), "%.*s",
	         SPAN_ARGS(ascii_take(buf_span(&version), ASCII_NAME)));
	call->has_catalogue =
		!span_is(rawjson_member(info, "catalogue"), "false");
	if (is_offered(call))
		ask(call, STEP_TOOL, call->tool, call->args);
	else
		ask(call, STEP_ROUTES, &openapi, SPAN("{}"));
}

static void
take_routes(struct engine_call *call, const struct engine_response *response)
{
	bool has_document =
		engine_response_check(response, &openapi, &call->err);

	/* These may pass. Any other answer says that there is no document. */
	if (call->err.kind == ERROR_UNAUTHORIZED || response->status / 100 == 5)
		return;
	error_clear(&call->err);
	openapi_offer(has_document ? buf_span(&response->body) : SPAN(""),
	              call->has_catalogue, call->offer);
	if (call->tool == NULL)
		buf_add(&call->reply, buf_span(call->offer));
	else if (is_offered(call))
		ask(call, STEP_TOOL, call->tool, call->args);
	else
		error_of_kind(&call->err, ERROR_NOT_OFFERED,
		              "unknown tool: %s; this engine does not offer it",
		              call->tool->name);
}

static bool
has_paging(const char *version)
{
	struct span rest = span_skip(span_of(version), version[0] == 'v'),
		    major;
	uint64_t numbers[2];

	return span_split(&rest, '.', &major) &&
	       span_to_u64(major, &numbers[0]) &&
	       span_to_u64(ascii_take(rest, ASCII_DIGIT), &numbers[1]) &&
	       (numbers[0] > 0 || numbers[1] >= PAGING_MINOR);
}

/* Fails if the rows may be those of a filter that the engine ignored. */
static bool
check_filters(struct engine_call *call, const struct engine_response *response)
{
	const char *name = page_newer_argument(call->tool, call->args);

	if (name == NULL || has_paging(call->version) ||
	    span_trim(rawjson_items(page_older_rows(response, call->tool)))
	                    .len == 0)
		return true;
	if (strchr(call->version, '.') == NULL)
		return error_set(
			&call->err,
			"this engine gives no version, so it may be too old to "
			"filter by '%s'; call again without it",
			name);
	return error_set(&call->err,
	                 "this engine (%s) is too old to filter by '%s'; call "
	                 "again without it",
	                 call->version, name);
}

static bool
is_text(const struct engine_response *response)
{
	struct span type =
		span_trim(ascii_before(buf_span(&response->type), ";"));

	return (ascii_starts(type, "text/") ||
	        ascii_listed(type, TEXT_TYPES)) &&
	       utf8_is_valid(buf_span(&response->body));
}

static void
reply_with_file(struct engine_call *call,
                const struct engine_response *response)
{
	struct span body = buf_span(&response->body);
	struct excerpt want = {
		.max_bytes = (size_t)number_of(call, "maxBytes", FILE_BYTES),
		.offset = number_of(call, "offset", 0)};

	buf_puts(&call->reply, "document ");
	rawjson_string(rawjson_member(call->args, "id"), &call->reply);
	buf_printf(&call->reply, " (%.*s, %zu bytes)",
	           SPAN_ARGS(buf_span(&response->type)), body.len);
	if (!is_text(response)) {
		buf_puts(&call->reply,
		         " is not text, so its content is left out");
		return;
	}
	if (body.len > want.max_bytes || want.offset > 0) {
		buf_putc(&call->reply, ' ');
		excerpt_text(body, &want, &call->reply);
	} else {
		buf_putc(&call->reply, '\n');
		buf_add(&call->reply, body);
	}
}

static bool
has_rows(struct span body)
{
	body = span_trim(body);
	return (span_starts(body, "[") && span_ends(body, "]")) ||
	       (span_starts(body, "{") && span_ends(body, "}"));
}

/* Makes the body the reply, or as much of it as the caller can take. */
static struct excerpt_count
reply_with(struct engine_call *call, struct buf *body)
{
	const struct tool *tool = call->tool;
	bool is_read = tool->effect == EFFECT_READ;
	bool by_rows =
		tool->route.reply != REPLY_DOCUMENT && has_rows(buf_span(body));
	size_t usual = is_read && number_of(call, "limit", 0) > 0
	                       ? REPLY_ASKED_BYTES
	                       : REPLY_DEFAULT_BYTES;
	struct excerpt want = {
		.max_bytes = (size_t)number_of(call, "max_bytes",
	                                       by_rows ? usual : SIZE_MAX),
		.offset = number_of(call, "offset", 0),
		.by_members = tool->route.reply == REPLY_MAP,
		.is_final = !is_read,
		.cursor_argument = tool->route.cursor,
		.rows_beyond = call->rows_beyond};

	buf_free(&call->reply);
	if (body->len <= want.max_bytes && want.offset == 0 &&
	    want.rows_beyond == 0) {
		call->reply = *body;
		*body = (struct buf){0};
	} else if (by_rows) {
		return excerpt_json(buf_span(body), &want, &call->reply);
	} else {
		want.max_bytes -= NOTICE_BYTES;
		excerpt_text(buf_span(body), &want, &call->reply);
	}
	return (struct excerpt_count){0};
}

/*
 * Only the engine can name the place where a page was cut, and that stays
 * right as rows come and go, which an offset does not.
 */
static void
ask_for_shorter_page(struct engine_call *call, struct excerpt_count count)
{
	struct span members = span_trim(rawjson_items(call->args));

	buf_printf(&call->other_args, "{%.*s%s\"limit\":%zu}",
	           SPAN_ARGS(members), members.len > 0 ? "," : "", count.shown);
	call->rows_beyond = count.omitted;
	ask(call, STEP_SHORTER_PAGE, call->tool, buf_span(&call->other_args));
}

static void
take_shorter_page(struct engine_call *call, struct engine_response *response)
{
	page_rewrite(response, call->tool, call->args);

	struct span cursor =
		rawjson_member(buf_span(&response->body), "nextCursor");
	if (cursor.len > 0 && !span_is(cursor, "null") &&
	    !span_is(cursor, "\"\"") && !span_is(cursor, "0"))
		reply_with(call, &response->body);
}

static void
ask_for_all_instances(struct engine_call *call)
{
	buf_printf(&call->other_args,
	           "{\"process\":%.*s,\"limit\":" INSTANCES_MAX "}",
	           SPAN_ARGS(rawjson_member(call->args, "process")));
	ask(call, STEP_ALL_INSTANCES,
	    toolset_find(&engine_toolset, "atlas_list_instances"),
	    buf_span(&call->other_args));
}

static void
take_all_instances(struct engine_call *call,
                   const struct engine_response *response)
{
	struct span rows = page_older_rows(response, call->asked);
	auto_buf struct buf query = {0}, found = {0};

	rawjson_string(rawjson_member(call->args, "q"), &query);
	if (response->truncated)
		buf_puts(&found, "{\"items\":");
	if (rows.len == 0 || !variable_search(rows, buf_span(&query), &found))
		return;
	if (response->truncated)
		buf_puts(&found, ",\"truncated\":true}");
	reply_with(call, &found);
}

static void
take_result(struct engine_call *call, struct engine_response *response)
{
	const struct tool *tool = call->tool;

	/* To authenticate, 403 is a valid credential with a narrow scope. */
	if ((tool == &authenticate && response->status == STATUS_FORBIDDEN) ||
	    !engine_response_check(response, tool, &call->err) ||
	    !check_filters(call, response) ||
	    engine_response_confirm(response, tool, call->args, &call->reply))
		return;
	if (tool->route.reply == REPLY_FILE) {
		reply_with_file(call, response);
		return;
	}

	size_t removed = page_rewrite(response, tool, call->args);
	struct excerpt_count count = reply_with(call, &response->body);
	if (tool->route.reply == REPLY_MATCHES && response->truncated &&
	    removed > 0)
		ask_for_all_instances(call);
	else if (tool->route.cursor != NULL && count.omitted > 0 &&
	         number_of(call, "offset", 0) == 0)
		ask_for_shorter_page(call, count);
}

/* After a request that could only better the reply, the reply stands. */
void
engine_call_answered(struct engine_call *call, struct engine_response *response)
{
	enum engine_step step = call->step;
	bool succeeded = response->status / 100 == 2;

	call->step = STEP_DONE;
	switch (step) {
	case STEP_INFO:
		take_info(call, response);
		break;
	case STEP_ROUTES:
		take_routes(call, response);
		break;
	case STEP_TOOL:
		take_result(call, response);
		break;
	case STEP_SHORTER_PAGE:
		if (succeeded)
			take_shorter_page(call, response);
		break;
	case STEP_ALL_INSTANCES:
		if (succeeded)
			take_all_instances(call, response);
		break;
	case STEP_DONE:
		break;
	}
}

void
engine_call_lost(struct engine_call *call, const char *why)
{
	if (call->step <= STEP_TOOL)
		error_set(&call->err, "%s", why);
	call->step = STEP_DONE;
}

void
engine_call_free(struct engine_call *call)
{
	buf_free(&call->reply);
	buf_free(&call->other_args);
	error_clear(&call->err);
}
