/* atlas_logs_follow */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/reader/log_reply.h"
#include "atlas/reader/wait.h"
#include "log/query/log_page.h"
#include "atlas/reader/log_tools.h"
#include "log/query/log_unread.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>

#define FIRST_LINES 20
#define UNTIL_SECONDS 25

#define MORE "(more lines follow: call again with this cursor)\n"
#define TIMED_OUT "(timed out after %jds waiting for a matching line)\n"

/* The new cursor is past the lines that were left out to reach a match. */
#define SKIPPED "read them with atlas_logs, or the earlier cursor and no until"

/* For MORE, TIMED_OUT and a cursor less its marks and stem. */
#define CLOSING_BYTES 160
#define LINES_MIN_BYTES 400

/* A wait rests for this many times what a look took, if logs change or not. */
#define BUSY_REST 4
#define IDLE_REST 100
#define REST_MAX_MS 250

/* One new line may wake hundreds of waits, and each look takes memory. */
#define LOOKS_AT_ONCE 4

static sem_t turns;

/* No log stays open, and no memory is held, between one look and the next. */
struct follow {
	struct call *call;
	const char *until;
	struct cursor cursor;
	bool placed;  /* the cursor has its marks */
	bool last;    /* this look has to answer */
	bool matched; /* the rest are of the last look */
	bool more;
	int64_t look_ms;
	struct buf text;
};

static void
follow_free(struct follow *follow)
{
	cursor_free(&follow->cursor);
	buf_free(&follow->text);
}

static bool
read_arguments(struct follow *follow, struct error *err)
{
	const json_t *args = follow->call->args;
	const char *text = json_get_string(args, "cursor");
	const char *service = json_get_string(args, "service");
	struct cursor *cursor = &follow->cursor;

	follow->until = json_get_string(args, "until");
	follow->placed = text != NULL;
	if (text != NULL && !cursor_read(cursor, span_trim(span_of(text))))
		return error_set(err, "invalid cursor: pass the text after "
		                      "'cursor: ' as it is, or leave it out "
		                      "to start from now");
	if (service == NULL)
		return true;

	auto_free char *stem = log_set_stem(service, err);
	if (stem == NULL)
		return false;
	if (cursor->stem == NULL)
		log_unread_narrow(cursor, stem);
	return strcmp(cursor->stem, stem) == 0 ||
	       error_set(err, "the cursor follows '%s', not '%s'", cursor->stem,
	                 service);
}

static size_t
room_for_lines(const struct follow *follow, const struct log_set *set)
{
	const char *stem = follow->cursor.stem;
	size_t max = log_reply_max_bytes(follow->call, "lines");
	size_t used = follow->text.len + CLOSING_BYTES +
	              set->count * CURSOR_MARK_TEXT +
	              (stem != NULL ? 2 * strlen(stem) : 0);

	return max > used + LINES_MIN_BYTES ? max - used : LINES_MIN_BYTES;
}

/* Shows the newest lines of the ranges, and takes them all as read. */
static bool
show_newest(struct follow *follow, struct log_set *set, size_t lines,
            struct error *err)
{
	struct call *call = follow->call;
	auto_log_reply struct log_reply reply = {
		.call = call,
		.max_bytes = room_for_lines(follow, set),
		.remedy = follow->matched ? SKIPPED : NULL};
	enum level level;

	if (!log_set_level(call, &level, err))
		return false;

	auto_scan struct scan *scan = log_set_scan(
		set, call, level, json_get_string(call->args, "query"), err);
	if (scan == NULL || !log_reply_prepend_scan(&reply, scan, lines, err))
		return false;
	log_reply_finish(&reply, "", &follow->text);
	if (reply.count > 0)
		buf_putc(&follow->text, '\n');
	for (size_t i = 0; i < set->count; i++)
		set->ranges[i].from = set->ranges[i].to;
	return true;
}

/* Starts from now. Only atlas logs can ask for an earlier run's lines. */
static bool
start(struct follow *follow, struct log_set *set, struct error *err)
{
	int64_t lines = json_get_int(follow->call->args, "lines", FIRST_LINES);
	bool previous = json_get_bool(follow->call->args, "include_previous");

	for (size_t i = 0; i < set->count; i++)
		if (set->ranges[i].log->previous && !previous)
			set->ranges[i].from = set->ranges[i].to;
	return show_newest(follow, set,
	                   follow->until != NULL ? 0 : (size_t)lines, err);
}

static bool
find_oldest(struct follow *follow, const struct log_set *set,
            struct scan_hit *oldest, struct error *err)
{
	auto_scan struct scan *scan =
		log_set_scan(set, follow->call, LEVEL_NONE, follow->until, err);

	while (scan != NULL && scan_next(scan, oldest, err))
		follow->matched = true;
	return err->text == NULL;
}

/* What came after the match stays unread, for the next call to wait on. */
static bool
end_ranges_at(struct follow *follow, struct log_set *set,
              const struct scan_hit *match, struct error *err)
{
	auto_scan struct scan *scan =
		log_set_scan(set, follow->call, LEVEL_NONE, NULL, err);

	for (struct scan_hit hit; scan != NULL && scan_next(scan, &hit, err);) {
		if (hit.range == match->range &&
		    hit.record.head == match->record.head)
			break;
		set->ranges[hit.range].to = hit.record.head;
	}
	return err->text == NULL;
}

static bool
carry_on(struct follow *follow, struct log_set *set, struct error *err)
{
	struct scan_hit match;

	log_unread_seek(set, &follow->cursor, &follow->text);
	if (follow->until != NULL && !find_oldest(follow, set, &match, err))
		return false;
	if (follow->matched)
		return end_ranges_at(follow, set, &match, err) &&
		       show_newest(follow, set, SIZE_MAX, err);
	if (follow->until != NULL && !follow->last)
		return true;
	if (!log_page_read(set, follow->call, room_for_lines(follow, set),
	                   &follow->text, err))
		return false;
	follow->more = log_unread_any(set);
	return true;
}

static bool
look(void *arg, struct error *err)
{
	struct follow *follow = arg;
	auto_log_set struct log_set set = {0};
	auto_cursor struct cursor moved = {0};
	bool placed = follow->placed;

	follow->text.len = 0;
	follow->matched = follow->more = false;
	/* A log that has gone since the cursor was made may come back. */
	if (!log_set_open(&set, follow->call->project, follow->cursor.stem,
	                  true, err) &&
	    (!placed || err->code != ENOENT))
		return false;
	error_clear(err);
	log_unread_trim(&set);
	if (!(placed ? carry_on : start)(follow, &set, err))
		return false;
	if (placed && follow->until != NULL && !follow->matched &&
	    !follow->last)
		return true;
	log_unread_mark(&set, &moved);
	if (!log_set_check(&set, err))
		return false;
	moved.stem = steal(&follow->cursor.stem);
	cursor_free(&follow->cursor);
	follow->cursor = moved;
	moved = (struct cursor){0};
	follow->placed = true;
	return true;
}

static void
make_turns(void)
{
	sem_init(&turns, 0, LOOKS_AT_ONCE);
}

static bool
look_in_turn(struct follow *follow, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_turns);
	while (sem_wait(&turns) < 0)
		continue;

	int64_t began_ms = clock_steady_ms();
	bool ok = log_set_retry(look, follow, err);

	follow->look_ms = clock_steady_ms() - began_ms;
	sem_post(&turns);
	return ok;
}

/* Looking at hundreds of logs takes a while, and must not fill a processor. */
static bool
await_change(struct wait *wait, int64_t look_ms)
{
	int64_t idle_ms = clock_steady_ms() + look_ms * IDLE_REST;
	int64_t rest_ms = look_ms * BUSY_REST;
	uint64_t seen = wait->seen;

	if (clock_steady_ms() + rest_ms < wait->deadline_ms && rest_ms > 0)
		poll(NULL, 0,
		     rest_ms < REST_MAX_MS ? (int)rest_ms : REST_MAX_MS);
	while (wait_next(wait, "waiting for a log line"))
		if (wait->seen != seen || clock_steady_ms() >= idle_ms)
			return true;
	return false;
}

static bool
has_answer(const struct follow *follow)
{
	return follow->until != NULL ? follow->matched
	                             : follow->text.len > 0 || follow->more;
}

bool
tool_logs_follow(struct call *call, struct buf *out, struct error *err)
{
	CLEANUP(follow_free) struct follow follow = {.call = call};

	if (!read_arguments(&follow, err))
		return false;

	int64_t seconds =
		json_get_int(call->args, "timeout_s",
	                     follow.until != NULL ? UNTIL_SECONDS : 0);
	struct wait wait = wait_begin(call, CHANGE_LOGS, seconds);

	for (follow.last = seconds == 0 && follow.placed;;) {
		bool starting = !follow.placed;

		if (!look_in_turn(&follow, err))
			return false;
		if (follow.last || has_answer(&follow))
			break;
		/* Only a second look tries "until", which may be invalid. */
		if (!starting)
			follow.last = !await_change(&wait, follow.look_ms);
	}
	buf_add(out, buf_span(&follow.text));
	if (follow.more)
		buf_puts(out, MORE);
	if (follow.until != NULL && !follow.matched)
		buf_printf(out, TIMED_OUT, (intmax_t)seconds);
	buf_puts(out, "cursor: ");
	cursor_write(out, &follow.cursor);
	return true;
}
