#include "logger/capture.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "logger/assemble.h"
#include "logger/attachments.h"
#include "logger/observe.h"
#include "logger/subscribers.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define CHUNK_BYTES (256 << 10)
#define BUSY_BYTES (32 << 10)

/*
 * After so much without a pause, an unfinished line is most likely where a
 * write was cut, and its writer only held up. It then gets longer to end.
 */
#define BURST_BYTES 2048 /* a terminal takes a write in such pieces */
#define BURST_IDLE_MS 1000

/* The most that a pipe can hold. A process that lives on may write for ever. */
#define FLUSH_BYTES (1 << 20)
#define FLUSH_FILE_BYTES (64 << 20)

/* A display that never rests is looked at this often, and logged whole this. */
#define REDRAW_LOOK_MS 1000
#define REDRAW_SETTLE_MS 10000

struct capture_stream {
	struct capture *capture;
	uint32_t number;
	enum stream stream;
	int fd;
	bool widened;
	bool ended;
	bool asks;
	size_t burst; /* bytes since the last pause */
	/* On clock_steady_ms(); the last two are 0 while nothing waits. */
	int64_t read_ms, unpaused_ms, unsettled_ms;
	struct assembler *assembler;
	struct callback readable;
	struct callback idle;
	TAILQ_ENTRY(capture_stream) link;
};

/* Shared by every stream, so that a quiet service costs no buffer. */
static char chunk[CHUNK_BYTES];

/* The lines that one read gave, which have one time and one prefix. */
static struct {
	struct buf lines;
	int64_t time_us;
	char prefix[LINE_PREFIX_LEN];
} batch;

static bool
is_file(const struct capture_stream *stream)
{
	return stream->number >= OUTPUT_FIRST_FILE;
}

/* Nothing can wait for a file: it is read when the runner has seen it grow. */
static void
resume(struct capture_stream *stream)
{
	if (is_file(stream))
		callback_after(&stream->readable, 0);
	else
		callback_on(&stream->readable, stream->fd, EV_READ);
}

static struct span
begin_batch(const struct capture *capture, enum stream stream)
{
	batch.time_us = clock_wall_us();
	if (capture->style != LOG_STAMPED && capture->style != LOG_ACTION)
		return SPAN("");
	line_prefix(batch.prefix, batch.time_us / 1000, stream);
	return (struct span){batch.prefix, LINE_PREFIX_LEN};
}

static void
drop_blank_lines(struct buf *lines)
{
	struct span rest = buf_span(lines), line;

	lines->len = 0;
	while (span_split(&rest, '\n', &line)) {
		if (span_trim(line_parse(line).text).len == 0)
			continue;
		memmove(lines->data + lines->len, line.data, line.len + 1);
		lines->len += line.len + 1;
	}
}

static void
note_prompt(struct capture *capture)
{
	struct output_report *report = &capture->report;
	struct capture_stream *stream;

	report->at_prompt = report->asks = false;
	TAILQ_FOREACH(stream, &capture->streams, link) {
		bool at_prompt = !is_file(stream) &&
		                 assemble_at_prompt(stream->assembler);

		stream->asks &= at_prompt;
		report->at_prompt |= at_prompt;
		report->asks |= stream->asks;
	}
}

/* What ends so tells of progress. */
static bool
may_be_prompt(struct span line)
{
	return line.len > 0 && !span_ends(line, "..") &&
	       !span_ends(line, "…") &&
	       !(ascii_is(ascii_at(line, line.len - 2), ASCII_DIGIT) &&
	         span_ends(line, "%"));
}

static void
end_batch(struct capture *capture, bool own)
{
	note_prompt(capture);
	if (capture->style == LOG_ACTION)
		drop_blank_lines(&batch.lines);

	struct span lines = buf_span(&batch.lines);
	if (lines.len == 0)
		return;
	observe_lines(capture, lines, batch.time_us, own);
	if (capture->log != NULL) {
		store_append(capture->log, lines, batch.time_us);
		attachments_offer_lines(capture, lines);
		subscribers_offer_lines(capture, lines, batch.time_us / 1000);
	}
	batch.lines.len = 0;
	buf_relax(&batch.lines);
}

static void
finish_line(struct capture_stream *stream,
            void (*finish)(struct assembler *, struct span, struct buf *))
{
	callback_cancel(&stream->idle);
	finish(stream->assembler, begin_batch(stream->capture, stream->stream),
	       &batch.lines);

	bool had_text = batch.lines.len > 0;
	end_batch(stream->capture, false);
	if (had_text)
		stream->asks = may_be_prompt(
			span_of(stream->capture->report.last_line));
	note_prompt(stream->capture);
}

static void
close_stream(struct capture_stream *stream)
{
	finish_line(stream, assemble_end);
	stream->capture->set->stream_count -= !is_file(stream);
	TAILQ_REMOVE(&stream->capture->streams, stream, link);
	callback_free(&stream->readable);
	callback_free(&stream->idle);
	assembler_free(stream->assembler);
	close(stream->fd);
	free(stream);
}

/*
 * Fills the chunk as far as it can: a terminal gives 4 KiB a read, and ends
 * with EIO.
 */
static size_t
read_chunk(struct capture_stream *stream)
{
	size_t len = 0;
	ssize_t count;
	struct statx file;

	/* A file that is rotated by copying is then truncated. */
	if (is_file(stream) &&
	    statx(stream->fd, "", AT_EMPTY_PATH, STATX_SIZE, &file) == 0 &&
	    (off_t)file.stx_size < lseek(stream->fd, 0, SEEK_CUR))
		lseek(stream->fd, 0, SEEK_SET);
	do {
		count = read(stream->fd, chunk + len, sizeof(chunk) - len);
		len += count > 0 ? (size_t)count : 0;
	} while (count > 0 && len < sizeof(chunk));
	stream->ended =
		count == 0 ? !is_file(stream) : count < 0 && errno != EAGAIN;
	return len;
}

static void
take_size(struct capture_stream *stream)
{
	struct winsize size;

	if (ioctl(stream->fd, TIOCGWINSZ, &size) == 0)
		assembler_set_size(stream->assembler, size.ws_row, size.ws_col);
}

/* A program that asks where the cursor is waits for the answer. */
static void
answer_queries(struct capture_stream *stream)
{
	struct buf *replies = assembler_replies(stream->assembler);

	if (stream->number == OUTPUT_TERMINAL &&
	    LIST_EMPTY(&stream->capture->attachments))
		io_write_all(stream->fd, buf_span(replies));
	replies->len = 0;
}

static int64_t
idle_ms(const struct capture_stream *stream)
{
	return stream->burst >= BURST_BYTES &&
	                       !assemble_redrawing(stream->assembler)
	               ? BURST_IDLE_MS
	               : ASSEMBLE_IDLE_MS;
}

static void
await_pause(struct capture_stream *stream, size_t len)
{
	int64_t now = clock_steady_ms();

	if (now - stream->read_ms >= idle_ms(stream))
		stream->burst = 0;
	stream->burst += len;
	stream->read_ms = now;
	if (!assemble_waiting(stream->assembler) &&
	    !assemble_redrawing(stream->assembler)) {
		callback_cancel(&stream->idle);
		stream->unpaused_ms = stream->unsettled_ms = 0;
		return;
	}
	if (stream->unpaused_ms == 0 || !assemble_redrawing(stream->assembler))
		stream->unpaused_ms = stream->read_ms;
	if (stream->read_ms - stream->unpaused_ms < REDRAW_LOOK_MS ||
	    !callback_pending(&stream->idle))
		callback_after(&stream->idle, idle_ms(stream));
}

/* Returns whether the stream may hold more. */
static bool
read_stream(struct capture_stream *stream)
{
	struct capture *capture = stream->capture;
	size_t len = read_chunk(stream);

	if (len == 0)
		return false;
	/* Pipe memory is limited per user, so only a busy pipe gets more. */
	if (len >= BUSY_BYTES && !stream->widened) {
		stream->widened = true;
		fcntl(stream->fd, F_SETPIPE_SZ, 2 * CHUNK_BYTES);
	}
	if (stream->number == OUTPUT_TERMINAL) {
		take_size(stream);
		attachments_offer_bytes(capture, (struct span){chunk, len});
	}
	assemble_chunk(stream->assembler, (struct span){chunk, len},
	               begin_batch(capture, stream->stream), &batch.lines);
	answer_queries(stream);
	stream->asks &= batch.lines.len == 0;
	capture->report.bytes += len;
	capture->report.last_output_us = batch.time_us;
	end_batch(capture, false);
	await_pause(stream, len);
	return len == sizeof(chunk);
}

static void
on_readable(void *context)
{
	struct capture_stream *stream = context;
	struct capture *capture = stream->capture;
	struct capture_stream *other;

	if (!capture->set->may_read()) {
		callback_cancel(&stream->readable);
		return;
	}
	/* A terminal's output takes a moment longer to arrive than a pipe's. */
	if (stream->stream == STREAM_STDERR)
		TAILQ_FOREACH(other, &capture->streams, link)
			if (other->number == OUTPUT_STDOUT)
				read_stream(other);
	if (read_stream(stream) && is_file(stream))
		resume(stream);
	if (stream->ended)
		close_stream(stream);
	capture->set->changed(capture);
}

static void
take_pause(struct capture_stream *stream)
{
	int64_t now = clock_steady_ms();
	int64_t left_ms = stream->read_ms + ASSEMBLE_SETTLE_MS - now;

	if (stream->unsettled_ms == 0)
		stream->unsettled_ms = now;

	bool settles =
		left_ms <= 0 || now - stream->unsettled_ms >= REDRAW_SETTLE_MS;
	finish_line(stream, settles ? assemble_settle : assemble_idle);
	stream->unpaused_ms = 0;
	if (!settles && assemble_waiting(stream->assembler))
		callback_after(&stream->idle, left_ms);
	else
		stream->unsettled_ms = 0;
}

/* It may be the logger that was held up, and not the writer. */
static void
on_idle(void *context)
{
	struct capture_stream *stream = context;
	struct capture *capture = stream->capture;

	if (!capture->set->may_read())
		return;
	read_stream(stream);
	if (!callback_pending(&stream->idle) ||
	    assemble_redrawing(stream->assembler))
		take_pause(stream);
	capture->set->changed(capture);
}

void
capture_add(struct capture *capture, uint32_t number, int fd)
{
	struct capture_set *set = capture->set;
	struct capture_stream *stream = xmalloc(sizeof(*stream));

	*stream = (struct capture_stream){
		.capture = capture,
		.number = number,
		.stream =
			number == OUTPUT_STDERR ? STREAM_STDERR : STREAM_STDOUT,
		.fd = fd,
		.assembler = assembler_new(set->secrets),
		.readable = callback_make(set->loop, on_readable, stream),
		.idle = callback_make(set->loop, on_idle, stream),
	};
	TAILQ_INSERT_TAIL(&capture->streams, stream, link);
	set->stream_count += !is_file(stream);
	capture->has_terminal |= number == OUTPUT_TERMINAL;
	resume(stream);
}

static void
flush_stream(struct capture_stream *stream, bool ended)
{
	size_t most = is_file(stream) ? FLUSH_FILE_BYTES : FLUSH_BYTES;

	for (size_t done = 0; done < most && stream->capture->set->may_read() &&
	                      read_stream(stream);)
		done += CHUNK_BYTES;
	if (ended || idle_ms(stream) == ASSEMBLE_IDLE_MS)
		finish_line(stream, assemble_settle);
}

/* In the order in which they were added. */
void
capture_flush(struct capture *capture, bool ended)
{
	struct capture_stream *stream;

	TAILQ_FOREACH(stream, &capture->streams, link)
		flush_stream(stream, ended);
}

void
capture_read_files(struct capture *capture)
{
	struct capture_stream *stream;

	TAILQ_FOREACH(stream, &capture->streams, link)
		if (is_file(stream))
			resume(stream);
}

void
capture_drop(struct capture *capture, uint32_t number)
{
	struct capture_stream *stream;

	TAILQ_FOREACH(stream, &capture->streams, link)
		if (stream->number == number) {
			flush_stream(stream, true);
			close_stream(stream);
			return;
		}
}

void
capture_close(struct capture *capture, bool files_too)
{
	for (struct capture_stream *next,
	     *stream = TAILQ_FIRST(&capture->streams);
	     stream != NULL; stream = next) {
		next = TAILQ_NEXT(stream, link);
		if (files_too || !is_file(stream))
			close_stream(stream);
	}
	capture->has_terminal = false;
	note_prompt(capture);
	attachments_close(capture);
}

bool
capture_paint(const struct capture *capture, struct buf *out)
{
	const struct capture_stream *stream;

	TAILQ_FOREACH(stream, &capture->streams, link)
		if (stream->number == OUTPUT_TERMINAL)
			return assemble_paint(stream->assembler, out);
	return false;
}

void
capture_say(struct capture *capture, struct span text)
{
	struct span prefix = begin_batch(capture, STREAM_STDERR);

	if (capture->style == LOG_AUDIT) {
		store_append(capture->log, text, batch.time_us);
		return;
	}

	struct assembler *assembler = assembler_new(capture->set->secrets);
	assemble_chunk(assembler, text, prefix, &batch.lines);
	assemble_end(assembler, prefix, &batch.lines);
	assembler_free(assembler);
	end_batch(capture, true);
}

struct log_records
capture_tail(const struct capture *capture, size_t lines, size_t bytes)
{
	const struct log_query query = {.project = capture->set->project,
	                                .service = capture->stem,
	                                .terms.unmasked = true,
	                                .limit = lines,
	                                .max_bytes = bytes,
	                                .unnumbered = true,
	                                .own_zone = true};
	auto_error struct error ignored = {0};
	struct log_records tail = {0};

	log_query_tail(&query, &tail, &ignored);
	return tail;
}

void
capture_write_tail(const struct capture *capture, size_t lines, size_t bytes,
                   struct buf *out)
{
	auto_log_records struct log_records tail =
		capture_tail(capture, lines, bytes);

	for (size_t i = 0; i < tail.count; i++)
		buf_printf(out, "%.*s\n", SPAN_ARGS(tail.items[i].text));
}

struct capture *
capture_new(struct capture_set *set, uint32_t id, enum log_style style,
            const char *stem, const char *name)
{
	struct capture *capture = xmalloc(sizeof(*capture));

	*capture = (struct capture){.set = set,
	                            .id = id,
	                            .style = style,
	                            .stem = xstrdup(stem),
	                            .name = xstrdup(name)};
	TAILQ_INIT(&capture->streams);
	if (style != LOG_NONE)
		capture->log = store_log(set->store, stem,
		                         style == LOG_AUDIT ? STORE_AUDIT
		                         : style == LOG_RAW ? STORE_RAW
		                                            : STORE_STAMPED);
	while (set->count <= id) {
		set->items = array_grow(set->items, set->count,
		                        sizeof(struct capture *));
		set->items[set->count++] = NULL;
	}
	return set->items[id] = capture;
}

void
capture_free(struct capture *capture)
{
	capture_close(capture, true);
	capture->set->items[capture->id] = NULL;
	ready_log_free(&capture->ready_log);
	buf_free(&capture->clue_window);
	buf_free(&capture->unscanned);
	free(capture->stem);
	free(capture->name);
	free(capture);
}

static void
each_stream(struct capture_set *set, void (*visit)(struct capture_stream *))
{
	struct capture_stream *stream;

	for (size_t i = 0; i < set->count; i++)
		if (set->items[i] != NULL)
			TAILQ_FOREACH(stream, &set->items[i]->streams, link)
				visit(stream);
}

static void
renew_secrets(struct capture_stream *stream)
{
	assembler_set_secrets(stream->assembler, stream->capture->set->secrets);
}

void
capture_set_secrets(struct capture_set *set, struct secret_set *secrets)
{
	secret_set_free(set->secrets);
	set->secrets = secrets;
	each_stream(set, renew_secrets);
}

void
capture_set_resume(struct capture_set *set)
{
	each_stream(set, resume);
}
