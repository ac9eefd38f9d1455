/*
 * Every query for errors reads whole journals, so a line is decoded in place
 * rather than by jansson.
 */
#include "atlas/log/journal.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"
#include "atlas/project/names.h"

#include <inttypes.h>

#define JOURNAL_MAX_BYTES (16 << 20)

/* The year 9999, which keeps all arithmetic on times from overflowing. */
#define TIME_MAX_US UINT64_C(253402214400000000)

static const char *const types[] = {
	[JOURNAL_START] = "start", [JOURNAL_ROTATE] = "rotate",
	[JOURNAL_READY] = "ready", [JOURNAL_RELOAD] = "reload",
	[JOURNAL_STOP] = "stop",   [JOURNAL_KILL] = "kill",
	[JOURNAL_EXIT] = "exit",   [JOURNAL_REMOVE] = "remove",
};

static const char *const causes[] = {
	[CAUSE_UNKNOWN] = "unknown", [CAUSE_RUNNER] = "runner",
	[CAUSE_REQUEST] = "request", [CAUSE_WATCH] = "watch",
	[CAUSE_CONFIG] = "config",   [CAUSE_ACTION] = "action",
	[CAUSE_EXIT] = "exit",       [CAUSE_UNHEALTHY] = "unhealthy",
	[CAUSE_MEMORY] = "memory",
};

const char *
journal_cause_name(enum journal_cause cause)
{
	return causes[cause];
}

void
journal_describe_exit(struct buf *out, const struct journal_event *exit)
{
	const int shell_base = 128;
	size_t start = out->len;
	const char *name = sigabbrev_np(
		exit->signal > 0 ? exit->signal : exit->code - shell_base);

	if (exit->signal > 0)
		buf_printf(out, "signal %d", exit->signal);
	else if (exit->code >= 0)
		buf_printf(out, "exit code %d", exit->code);
	if (name != NULL && exit->signal > 0)
		buf_printf(out, " (SIG%s)", name);
	else if (name != NULL && exit->code > shell_base)
		buf_printf(out, " (a shell's for SIG%s)", name);
	if (exit->oom)
		buf_puts(out, ", killed by the kernel: out of memory");
	if (exit->detail[0] != '\0')
		buf_puts(out, out->len > start ? ", " : "");
	utf8_repair(out, span_of(exit->detail));
	if (exit->watched)
		buf_puts(out, out->len > start ? " under its watcher"
		                               : "died under its watcher");
	else if (out->len == start)
		buf_puts(out, "cause unknown");
}

static void
encode_exit(struct buf *out, const struct journal_event *event)
{
	if (event->code >= 0)
		buf_printf(out, ",\"code\":%d", event->code);
	if (event->signal > 0)
		buf_printf(out, ",\"signal\":%d", event->signal);
	if (event->crashed)
		buf_printf(out, ",\"crashed\":true,\"restarts\":%" PRIu32,
		           event->restarts);
	if (event->watched)
		buf_puts(out, ",\"watched\":true");
	if (event->oom)
		buf_puts(out, ",\"oom\":true");
}

void
journal_encode(struct buf *out, const struct journal_event *event)
{
	struct span detail = {
		event->detail,
		strnlen(event->detail, sizeof(event->detail) - 1)};

	buf_printf(out,
	           "{\"event\":\"%s\",\"time_us\":%" PRId64 ",\"run\":%" PRIu32
	           ",\"part\":%" PRIu32 ",\"offset\":%" PRIu32,
	           types[event->type], event->time_us, event->at.segment.run,
	           event->at.segment.part, event->at.offset);
	if (event->cause != CAUSE_UNKNOWN)
		buf_printf(out, ",\"cause\":\"%s\"", causes[event->cause]);
	if (event->type == JOURNAL_EXIT)
		encode_exit(out, event);
	if (event->inode != 0)
		buf_printf(out, ",\"inode\":%" PRIu64 ",\"born_ns\":%" PRId64,
		           event->inode, event->born_ns);
	if (detail.len > 0) {
		buf_puts(out, ",\"detail\":");
		json_write_string(out, detail);
	}
	buf_puts(out, "}\n");
}

/* The index of a quoted word, or -1. */
static int
find_word(struct span value, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count && value.len > 2; i++)
		if (span_is((struct span){value.data + 1, value.len - 2},
		            words[i]))
			return (int)i;
	return -1;
}

/* Keeps whole characters, and none that could begin a line of its own. */
static void
decode_detail(struct span value, struct journal_event *event)
{
	auto_buf struct buf text = {0};
	size_t len = rawjson_string(value, &text) ? text.len : 0;

	if (len >= sizeof(event->detail))
		for (len = sizeof(event->detail) - 1;
		     len > 0 && (text.data[len] & 0xc0) == 0x80;)
			len--;
	for (size_t i = 0; i < len; i++)
		event->detail[i] = (char)((unsigned char)text.data[i] < ' '
		                                  ? ' '
		                                  : text.data[i]);
	event->detail[len] = '\0';
}

static void
decode_number(struct span key, uint64_t number, struct journal_event *event)
{
	if (span_is(key, "\"inode\""))
		event->inode = number;
	else if (span_is(key, "\"born_ns\"") && number <= INT64_MAX)
		event->born_ns = (int64_t)number;
	else if (span_is(key, "\"time_us\"") && number <= TIME_MAX_US)
		event->time_us = (int64_t)number;
	else if (number > INT32_MAX)
		return;
	else if (span_is(key, "\"run\""))
		event->at.segment.run = (uint32_t)number;
	else if (span_is(key, "\"part\""))
		event->at.segment.part = (uint32_t)number;
	else if (span_is(key, "\"offset\""))
		event->at.offset = (uint32_t)number;
	else if (span_is(key, "\"code\""))
		event->code = (int)number;
	else if (span_is(key, "\"signal\""))
		event->signal = (int)number;
	else if (span_is(key, "\"restarts\""))
		event->restarts = (uint32_t)number;
}

static bool
is_whole(struct span line)
{
	return span_starts(line, "{\"event\":") && span_ends(line, "}");
}

bool
journal_decode(struct span line, struct journal_event *event)
{
	struct span items = rawjson_items(line), key, value;
	int type = -1, cause = -1;
	uint64_t number;

	*event = (struct journal_event){.code = -1, .time_us = -1};
	while (rawjson_next(&items, &key) && rawjson_next(&items, &value))
		if (span_to_u64(value, &number))
			decode_number(key, number, event);
		else if (span_is(key, "\"event\""))
			type = find_word(value, types, ARRAY_LEN(types));
		else if (span_is(key, "\"cause\""))
			cause = find_word(value, causes, ARRAY_LEN(causes));
		else if (span_is(key, "\"crashed\""))
			event->crashed = span_is(value, "true");
		else if (span_is(key, "\"watched\""))
			event->watched = span_is(value, "true");
		else if (span_is(key, "\"oom\""))
			event->oom = span_is(value, "true");
		else if (span_is(key, "\"detail\""))
			decode_detail(value, event);
	event->type = type >= 0 ? (enum journal_type)type : JOURNAL_READY;
	event->cause = cause >= 0 ? (enum journal_cause)cause : CAUSE_UNKNOWN;
	return type >= 0 && event->time_us >= 0 && is_whole(span_trim(line));
}

struct journal
journal_read(const struct project *project, const char *stem)
{
	auto_error struct error err = {0};
	auto_free char *name = xasprintf("%s/" NAME_JOURNAL, stem);
	auto_close int fd =
		project_open(project, FILE_HISTORY, name, NULL, &err);
	auto_buf struct buf text = {0};
	struct journal journal = {0};
	struct journal_event event;

	journal.damaged = fd >= 0 ? !io_read_all(fd, JOURNAL_MAX_BYTES, &text)
	                          : err.code != ENOENT;
	journal.torn = text.len > 0 && !span_ends(buf_span(&text), "\n");
	for (struct span rest = buf_span(&text), line;
	     span_split(&rest, '\n', &line);)
		if (journal_decode(line, &event))
			*array_push(journal.events, journal.count) = event;
		else if (!is_whole(line))
			journal.damaged = true;
	return journal;
}

void
journal_free(struct journal *journal)
{
	free(journal->events);
	*journal = (struct journal){0};
}
