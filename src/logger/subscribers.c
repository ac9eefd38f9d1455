#include "logger/subscribers.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/json.h"
#include "atlas/base/utf8.h"
#include "atlas/base/write_queue.h"
#include "logger/assemble.h"

#include <inttypes.h>

/* Unsent bytes at which a subscriber loses log lines, and then its place. */
#define LAGGING_BYTES (1 << 20)
#define DISCONNECT_BYTES (4 << 20)
#define BATCH_BYTES (64 << 10)

/* A snapshot has at most this much of each log, and of all logs together. */
#define SNAPSHOT_LINES 1000
#define SNAPSHOT_BYTES (256 << 10)
#define SNAPSHOT_ALL_LINES 20000
#define SNAPSHOT_ALL_BYTES (4 << 20)

#define NAME_COLUMNS 5

struct subscriber {
	struct write_queue out;
	struct callback readable;
	size_t allowance; /* for a snapshot that is not sent yet */
	bool lagging;
	uint64_t skipped;
	LIST_ENTRY(subscriber) link;
};

static struct {
	struct event_base *loop;
	void (*changed)(void);
	LIST_HEAD(, subscriber) all;
	size_t count;
	uint64_t sequence;
	bool headless;
	struct stdout_queue out;
} self;

void
subscribers_init(struct event_base *loop, bool headless, void (*changed)(void))
{
	self.loop = loop;
	self.changed = changed;
	self.headless = headless;
	stdout_queue_init(&self.out, loop, STDOUT_FILENO);
}

size_t
subscribers_count(void)
{
	return self.count;
}

static void
drop(struct subscriber *subscriber)
{
	LIST_REMOVE(subscriber, link);
	callback_free(&subscriber->readable);
	write_queue_free(&subscriber->out);
	close(subscriber->out.fd);
	free(subscriber);
	self.count--;
	self.changed();
}

/* A subscriber has nothing more to say, but that it has gone. */
static void
on_readable(void *context)
{
	struct subscriber *subscriber = context;
	char ignored[4096];
	ssize_t count = read(subscriber->out.fd, ignored, sizeof(ignored));

	if (count == 0 || (count < 0 && errno != EAGAIN))
		drop(subscriber);
}

static void
on_writable(void *context)
{
	struct subscriber *subscriber = context;
	auto_buf struct buf gap = {0};

	write_queue_flush(&subscriber->out);
	if (write_queue_len(&subscriber->out) > 0)
		return;
	if (subscriber->skipped > 0)
		buf_printf(&gap, "{\"t\":\"gap\",\"skipped\":%" PRIu64 "}\n",
		           subscriber->skipped);
	write_queue_send(&subscriber->out, buf_span(&gap));
	subscriber->allowance = subscriber->skipped = 0;
	subscriber->lagging = false;
}

static size_t
backlog(const struct subscriber *subscriber)
{
	size_t unsent = write_queue_len(&subscriber->out);

	return unsent > subscriber->allowance ? unsent - subscriber->allowance
	                                      : 0;
}

static bool
any_keeps_up(void)
{
	const struct subscriber *subscriber;

	LIST_FOREACH(subscriber, &self.all, link)
		if (!subscriber->lagging)
			return true;
	return false;
}

static void
offer(struct span events, size_t log_lines)
{
	struct subscriber *subscriber;

	LIST_FOREACH(subscriber, &self.all, link) {
		if (subscriber->lagging) {
			subscriber->skipped += log_lines;
			continue;
		}
		write_queue_send(&subscriber->out, events);
		subscriber->lagging = backlog(subscriber) >= LAGGING_BYTES;
	}
}

void
subscribers_publish(struct span events, bool skippable)
{
	if (skippable) {
		offer(events, 0);
		return;
	}
	for (struct subscriber *next, *one = LIST_FIRST(&self.all); one != NULL;
	     one = next) {
		next = LIST_NEXT(one, link);
		if (backlog(one) < DISCONNECT_BYTES)
			write_queue_send(&one->out, events);
		else
			drop(one);
	}
}

/* Appends the members of a log event, without its type and its braces. */
static void
add_log_members(struct buf *out, const char *name, struct line line,
                int64_t wall_ms)
{
	enum level level = level_of(line.text);

	buf_puts(out, "\"name\":");
	json_write_string(out, span_of(name));
	buf_puts(out, ",\"line\":");
	json_write_string(out, line.text);
	buf_printf(out,
	           ",\"stream\":\"%s\",\"seq\":%" PRIu64 ",\"ts\":%" PRId64
	           ",\"level\":\"%s\"",
	           line.stream == STREAM_STDERR ? "stderr" : "stdout",
	           ++self.sequence, wall_ms,
	           level_name(level != LEVEL_NONE ? level : LEVEL_INFO));
	if (span_ends(line.text, ASSEMBLE_CUT_MARK))
		buf_puts(out, ",\"trunc\":true");
}

static void
add_events(struct buf *out, const struct capture *capture, struct line line,
           int64_t wall_ms)
{
	buf_puts(out, "{\"t\":\"log\",");
	add_log_members(out, capture->name, line, wall_ms);
	buf_puts(out, "}\n");
	if (capture->style != LOG_ACTION)
		return;
	buf_puts(out, "{\"t\":\"action_progress\",\"label\":");
	json_write_string(out, span_of(strchr(capture->name, ':') + 1));
	buf_puts(out, ",\"line\":");
	json_write_string(out, line.text);
	buf_puts(out, "}\n");
}

static void
print_lines(const char *name, struct span lines)
{
	struct span tag = utf8_prefix(span_of(name), NAME_COLUMNS), raw;
	auto_buf struct buf prefix = {0}, text = {0};

	buf_printf(&prefix, "[%.*s", SPAN_ARGS(tag));
	for (size_t i = NAME_COLUMNS;
	     i > 0 && utf8_prefix(tag, i - 1).len == tag.len; i--)
		buf_putc(&prefix, ' ');
	buf_puts(&prefix, "] ");
	while (span_split(&lines, '\n', &raw)) {
		buf_add(&text, buf_span(&prefix));
		buf_add(&text, line_parse(raw).text);
		buf_putc(&text, '\n');
	}
	stdout_queue_write(&self.out, buf_span(&text));
}

/* In batches, so that a subscriber's backlog overshoots by little. */
void
subscribers_offer_lines(const struct capture *capture, struct span lines,
                        int64_t wall_ms)
{
	auto_buf struct buf events = {0};
	struct span raw;

	if (self.headless)
		print_lines(capture->name, lines);
	while (self.count > 0 && lines.len > 0) {
		bool wanted = any_keeps_up();
		size_t count = 0;

		for (events.len = 0;
		     events.len < BATCH_BYTES && span_split(&lines, '\n', &raw);
		     count++)
			if (wanted)
				add_events(&events, capture, line_parse(raw),
				           wall_ms);
		offer(buf_span(&events), count);
	}
}

void
subscribers_offer_restart(const struct capture *capture)
{
	auto_buf struct buf event = {0};

	buf_puts(&event, "{\"t\":\"log\",\"kind\":\"restart\",");
	add_log_members(&event, capture->name,
	                (struct line){.text = SPAN("restarted")},
	                clock_wall_ms());
	buf_puts(&event, "}\n");
	offer(buf_span(&event), 1);
}

/* Whether it has a log of this session that no earlier capture shares. */
static bool
is_in_snapshot(const struct capture *capture)
{
	if (capture == NULL || capture->log == NULL ||
	    capture->style == LOG_AUDIT)
		return false;
	for (size_t i = 0; i < capture->id; i++)
		if (capture->set->items[i] != NULL &&
		    capture->set->items[i]->log == capture->log)
			return false;
	return true;
}

static size_t
share(size_t each, size_t all, size_t logs)
{
	return all / logs < each ? all / logs : each;
}

/* From the files, so that no line need be kept in memory. */
static void
add_tails(struct buf *out, const struct capture_set *set)
{
	size_t logs = 1;

	for (size_t i = 0; i < set->count; i++)
		logs += is_in_snapshot(set->items[i]);
	for (size_t i = 0; i < set->count; i++) {
		if (!is_in_snapshot(set->items[i]))
			continue;

		auto_log_records struct log_records tail = capture_tail(
			set->items[i],
			share(SNAPSHOT_LINES, SNAPSHOT_ALL_LINES, logs),
			share(SNAPSHOT_BYTES, SNAPSHOT_ALL_BYTES, logs));

		for (size_t j = 0; j < tail.count; j++) {
			const struct log_record *record = &tail.items[j];

			buf_puts(out,
			         span_ends(buf_span(out), "[") ? "{" : ",{");
			add_log_members(out, set->items[i]->name,
			                (struct line){.stream = record->stream,
			                              .text = record->text},
			                record->time.us / 1000);
			buf_putc(out, '}');
		}
	}
}

void
subscribers_add(int fd, struct span opening, const struct capture_set *set)
{
	struct subscriber *subscriber = xcalloc(1, sizeof(*subscriber));
	auto_buf struct buf logs = {0};

	subscriber->readable =
		callback_make(self.loop, on_readable, subscriber);
	callback_on(&subscriber->readable, fd, EV_READ);
	write_queue_init(&subscriber->out, self.loop, fd, on_writable,
	                 subscriber);
	LIST_INSERT_HEAD(&self.all, subscriber, link);
	self.count++;
	buf_putc(&logs, '[');
	add_tails(&logs, set);
	write_queue_send(&subscriber->out, opening, buf_span(&logs),
	                 SPAN("]}}\n"));
	subscriber->allowance = write_queue_len(&subscriber->out);
}

void
subscribers_close(void)
{
	for (struct subscriber *next, *one = LIST_FIRST(&self.all); one != NULL;
	     one = next) {
		next = LIST_NEXT(one, link);
		write_queue_flush(&one->out);
		drop(one);
	}
}

void
subscribers_finish(void)
{
	stdout_queue_finish(&self.out);
}
