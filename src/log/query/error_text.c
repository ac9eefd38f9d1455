/*
 * atlas_errors. An entry is a heading and the newest record of its group. The
 * record's lines lose their prefixes, which the heading stands in for, and are
 * indented so that none can pass for a heading.
 */
#include "atlas/base/clock.h"
#include "atlas/base/utf8.h"
#include "atlas/log/block_index.h"
#include "atlas/reader/log_reply.h"
#include "log/query/log_set.h"
#include "log/query/error_groups.h"
#include "atlas/reader/log_tools.h"

#include <time.h>

#define DEFAULT_LIMIT 20
#define INDENT "  "

#define LINES_LEFT_OUT INDENT "(%zu line%s left out; raise max_bytes)\n"

struct listing {
	const struct call *call;
	struct buf text;
	size_t shown; /* entries */
};

/* The day is left out if it is today. */
static void
add_time(struct buf *out, int64_t seconds)
{
	time_t when = (time_t)seconds, now = (time_t)(clock_wall_ms() / 1000);
	const size_t room = 32;
	struct tm local = {0}, today = {0};

	localtime_r(&when, &local);
	localtime_r(&now, &today);

	bool is_today = local.tm_yday == today.tm_yday &&
	                local.tm_year == today.tm_year;
	out->len += strftime(buf_room(out, room), room,
	                     is_today ? "%T" : "%F %T", &local);
}

static void
add_heading(struct buf *out, const struct error_group *group)
{
	const struct scan_hit *hit = &group->newest;

	buf_putc(out, '[');
	utf8_repair(out, span_of(hit->log->stem));
	buf_printf(out, ":%zu] count %zu, first ",
	           index_lines_before(hit->log, hit->record.start) + 1,
	           group->count);
	add_time(out, group->first_time);
	buf_puts(out, ", last ");
	add_time(out, hit->time);
	buf_putc(out, '\n');
}

static void
add_line(struct buf *out, const struct call *call, struct log_file *log,
         size_t offset)
{
	auto_buf struct buf scratch = {0};
	struct log_line line = call->unmasked
	                               ? log_line_at(log, offset)
	                               : log_line_masked(log, offset, &scratch);

	buf_puts(out, INDENT);
	log_reply_add_text(out, line_parse(line.text).text);
	buf_putc(out, '\n');
}

static void
add_gap(struct buf *out, size_t lines)
{
	if (lines > 0)
		buf_printf(out, LINES_LEFT_OUT, lines, lines == 1 ? "" : "s");
}

/* The record's lines until out has that length, and then only its cause. */
static void
add_record(struct buf *out, const struct call *call, const struct scan_hit *hit,
           size_t length)
{
	size_t count, skipped = 0;
	auto_free size_t *offsets = log_reply_hit_lines(hit, &count);

	for (size_t i = 0; i < count; i++) {
		size_t before = out->len;

		if (offsets[i] == hit->record.cause) {
			add_gap(out, skipped);
			add_line(out, call, hit->log, offsets[i]);
			skipped = 0;
			continue;
		}
		if (skipped == 0)
			add_line(out, call, hit->log, offsets[i]);
		if (skipped > 0 || out->len > length) {
			out->len = before;
			skipped++;
		}
	}
	add_gap(out, skipped);
}

/*
 * Adds an entry, whole if it fits. If not it gets half of the room, so that one
 * huge trace does not hide the other errors; failing that, only its cause.
 */
static bool
add_entry(struct listing *listing, const struct error_group *group, size_t room)
{
	struct buf *out = &listing->text;
	size_t start = out->len;
	const size_t lengths[] = {SIZE_MAX, start + (room - start) / 2, 0};

	for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
		out->len = start;
		add_heading(out, group);
		add_record(out, listing->call, &group->newest, lengths[i]);
		if (out->len <= room)
			return true;
	}
	if (start > 0) {
		out->len = start;
		return false;
	}
	log_reply_clip(out, room - 1);
	buf_putc(out, '\n');
	return true;
}

static void
add_notice(struct buf *out, const struct error_groups *groups, size_t shown,
           size_t limit)
{
	size_t left = groups->count - shown;

	if (left > 0)
		buf_printf(
			out,
			"(%s%zu older distinct error%s left out; raise %s or "
			"narrow the request)\n",
			groups->overflowed ? "over " : "", left,
			left == 1 ? "" : "s",
			shown == limit ? "limit" : "max_bytes");
}

/* Appends to out, which may hold a notice already. */
static void
list_groups(struct buf *out, const struct call *call,
            const struct error_groups *groups)
{
	const size_t notice_room = 96;
	size_t limit = (size_t)json_get_int(call->args, "limit", DEFAULT_LIMIT);
	size_t room =
		log_reply_max_bytes(call, "limit") - notice_room - out->len;
	struct listing listing = {.call = call};

	while (listing.shown < groups->count && listing.shown < limit &&
	       add_entry(&listing, &groups->items[listing.shown], room))
		listing.shown++;
	add_notice(out, groups, listing.shown, limit);
	buf_add(out, buf_span(&listing.text));
	out->len--;
	buf_free(&listing.text);
}

static bool
report_errors(struct call *call, struct buf *out, struct error *err)
{
	auto_log_set struct log_set set = {0};

	if (!log_set_open(&set, call->project,
	                  json_get_string(call->args, "service"), false, err))
		return false;

	auto_scan struct scan *scan =
		log_set_scan(&set, call, LEVEL_ERROR, NULL, err);
	if (scan == NULL)
		return false;

	auto_error_groups struct error_groups groups = {0};
	int64_t oldest = 0;
	for (struct scan_hit hit; scan_next(scan, &hit, err); oldest = hit.time)
		error_groups_add(&groups, &hit);

	/* The newest errors are the useful ones, and they are in hand. */
	auto_buf struct buf reply = {0};
	if (err->code == ETIMEDOUT && groups.count > 0) {
		error_clear(err);
		buf_puts(&reply, "(out of time: counted back only to ");
		add_time(&reply, oldest);
		buf_puts(&reply, ")\n");
	}
	if (err->text != NULL)
		return false;
	if (groups.count > 0)
		list_groups(&reply, call, &groups);
	if (!log_set_check(&set, err))
		return false;
	buf_add(out, reply.len > 0 ? buf_span(&reply) : SPAN("(no errors)"));
	return true;
}

bool
tool_errors(struct call *call, struct buf *out, struct error *err)
{
	return log_set_retry_tool(report_errors, call, out, err);
}
