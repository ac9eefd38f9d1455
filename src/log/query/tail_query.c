/* atlas_logs_search */
#include "atlas/base/alloc.h"
#include "atlas/reader/log_reply.h"
#include "log/query/log_set.h"
#include "atlas/reader/log_tools.h"

#define DEFAULT_LIMIT 50

#define LATER_LEFT_OUT "(%zu later line%s left out)"
#define LATER_LEFT_OUT_ROOM (sizeof(LATER_LEFT_OUT) + 1)

/* Hits with the lines around them, newest first. */
struct passages {
	struct scan_range *items;
	size_t count;
	size_t newest_hit; /* its offset, in the first */
};

static struct scan_range
with_context(const struct scan_hit *hit, size_t context)
{
	struct log_file *log = hit->log;
	size_t head = hit->record.head;
	struct scan_range passage = {.log = log, .from = head, .to = head};

	for (size_t i = 0; i < context && passage.from > 0; i++)
		passage.from = log_line_start(log, passage.from - 1);
	for (size_t i = 0; i <= context && passage.to < log->size; i++)
		passage.to = log_line_at(log, passage.to).next;
	return passage;
}

/* Passages that touch become one, so that no line is shown twice. */
static void
add_passage(struct passages *passages, struct scan_range passage)
{
	for (size_t i = passages->count; i-- > 0;) {
		struct scan_range *newer = &passages->items[i];

		if (newer->log != passage.log)
			continue;
		if (newer->from > passage.to)
			break;
		newer->from = passage.from;
		return;
	}
	*array_push(passages->items, passages->count) = passage;
}

static void
prepend_passage(struct log_reply *reply, const struct scan_range *passage)
{
	for (size_t at = passage->to; at > passage->from;) {
		at = log_line_start(passage->log, at - 1);
		log_reply_prepend(reply, passage->log, at);
	}
}

/* The newest lines are kept, but what follows a hit must not crowd it out. */
static void
make_room_for_hit(struct log_reply *reply, struct scan_range *passage,
                  size_t hit)
{
	auto_buf struct buf text = {0};
	size_t room = log_reply_room(reply) - LATER_LEFT_OUT_ROOM;
	size_t end = passage->to, later = 0;

	for (size_t at = hit; at < end && !passage->log->changed;) {
		size_t start = at;

		at = log_reply_add_line(&text, reply->call, passage->log, at);
		buf_putc(&text, '\n');
		if (start > hit && text.len > room && later++ == 0)
			passage->to = start;
	}
	if (later > 0) {
		text.len = 0;
		buf_printf(&text, LATER_LEFT_OUT, later, later == 1 ? "" : "s");
		log_reply_prepend_text(reply, buf_span(&text));
	}
}

static bool
add_hits(struct log_reply *reply, struct scan *scan, struct error *err)
{
	const json_t *args = reply->call->args;
	size_t limit = (size_t)json_get_int(args, "limit", DEFAULT_LIMIT);
	size_t context = (size_t)json_get_int(args, "context", 0);
	struct passages passages = {0};

	if (context == 0)
		return log_reply_prepend_scan(reply, scan, limit, err);
	for (struct scan_hit hit; limit > 0 && scan_next(scan, &hit, err);
	     limit--) {
		if (passages.count == 0)
			passages.newest_hit = hit.record.head;
		add_passage(&passages, with_context(&hit, context));
	}
	for (size_t i = 0; i < passages.count && err->text == NULL; i++) {
		if (i == 0)
			make_room_for_hit(reply, passages.items,
			                  passages.newest_hit);
		else
			log_reply_prepend_gap(reply);
		prepend_passage(reply, &passages.items[i]);
	}
	free(passages.items);
	return err->text == NULL;
}

static bool
search(struct call *call, struct buf *out, struct error *err)
{
	const char *query = json_get_string(call->args, "query");
	const char *service = json_get_string(call->args, "service");
	bool previous = json_get_bool(call->args, "include_previous");
	auto_log_set struct log_set set = {0};
	auto_log_reply struct log_reply reply = {
		.call = call, .max_bytes = log_reply_max_bytes(call, "limit")};

	if (query == NULL)
		return error_set(err, "missing required arg: query");
	/* A service that has only a previous log is known all the same. */
	if (!log_set_open(&set, call->project, service,
	                  previous || service != NULL, err))
		return false;
	if (!previous && set.count > 0 && set.ranges[0].log->previous)
		set.ranges[0].to = 0;

	auto_scan struct scan *scan =
		log_set_scan(&set, call, LEVEL_NONE, query, err);
	if (scan == NULL || !add_hits(&reply, scan, err) ||
	    !log_set_check(&set, err))
		return false;
	log_reply_finish(&reply, "(no matches)", out);
	return true;
}

bool
tool_logs_search(struct call *call, struct buf *out, struct error *err)
{
	return log_set_retry_tool(search, call, out, err);
}
