#include "logger/capture.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "logger/assemble.h"
#include "logger/observe.h"
#include "logger/subscribers.h"

#include <fcntl.h>

#define CHUNK_BYTES (256 << 10)
#define BUSY_BYTES (32 << 10)

/* The most that a pipe can hold. A process that lives on may write for ever. */
#define FLUSH_BYTES (1 << 20)

struct capture_stream {
	struct capture *capture;
	enum stream stream;
	int fd;
	bool widened;
	bool ended;
	struct assembler *assembler;
	struct callback readable;
	struct callback idle;
	LIST_ENTRY(capture_stream) link;
};

/* Shared by every stream, so that a quiet service costs no buffer. */
static char chunk[CHUNK_BYTES];

/* The lines that one read gave, which have one time and one prefix. */
static struct {
	struct buf lines;
	int64_t time_us;
	char prefix[LINE_PREFIX_LEN];
} batch;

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
end_batch(struct capture *capture, bool own)
{
	if (capture->style == LOG_ACTION)
		drop_blank_lines(&batch.lines);

	struct span lines = buf_span(&batch.lines);
	if (lines.len == 0)
		return;
	observe_lines(capture, lines, batch.time_us, own);
	if (capture->log != NULL) {
		store_append(capture->log, lines, batch.time_us);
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
	end_batch(stream->capture, false);
}

static void
close_stream(struct capture_stream *stream)
{
	finish_line(stream, assemble_end);
	stream->capture->set->stream_count--;
	LIST_REMOVE(stream, link);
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

	do {
		count = read(stream->fd, chunk + len, sizeof(chunk) - len);
		len += count > 0 ? (size_t)count : 0;
	} while (count > 0 && len < sizeof(chunk));
	stream->ended = count == 0 || (count < 0 && errno != EAGAIN);
	return len;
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
	assemble_chunk(stream->assembler, (struct span){chunk, len},
	               begin_batch(capture, stream->stream), &batch.lines);
	capture->report.bytes += len;
	capture->report.last_output_us = batch.time_us;
	end_batch(capture, false);
	if (assemble_waiting(stream->assembler))
		callback_after(&stream->idle, ASSEMBLE_IDLE_MS);
	else
		callback_cancel(&stream->idle);
	return len == sizeof(chunk);
}

static void
on_readable(void *context)
{
	struct capture_stream *stream = context;
	struct capture *capture = stream->capture;

	if (!capture->set->may_read()) {
		callback_cancel(&stream->readable);
		return;
	}
	read_stream(stream);
	if (stream->ended)
		close_stream(stream);
	capture->set->changed(capture);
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
	if (!callback_pending(&stream->idle))
		finish_line(stream, assemble_idle);
	capture->set->changed(capture);
}

void
capture_add(struct capture *capture, uint32_t number, int fd)
{
	struct capture_set *set = capture->set;
	struct capture_stream *stream = xmalloc(sizeof(*stream));

	*stream = (struct capture_stream){
		.capture = capture,
		.stream =
			number == OUTPUT_STDERR ? STREAM_STDERR : STREAM_STDOUT,
		.fd = fd,
		.assembler = assembler_new(set->secrets),
		.readable = callback_make(set->loop, on_readable, stream),
		.idle = callback_make(set->loop, on_idle, stream),
	};
	LIST_INSERT_HEAD(&capture->streams, stream, link);
	set->stream_count++;
	callback_on(&stream->readable, fd, EV_READ);
}

void
capture_flush(struct capture *capture)
{
	struct capture_stream *stream;

	LIST_FOREACH(stream, &capture->streams, link) {
		for (size_t done = 0;
		     done < FLUSH_BYTES && read_stream(stream);)
			done += CHUNK_BYTES;
		finish_line(stream, assemble_idle);
	}
}

void
capture_close(struct capture *capture)
{
	for (struct capture_stream *next,
	     *stream = LIST_FIRST(&capture->streams);
	     stream != NULL; stream = next) {
		next = LIST_NEXT(stream, link);
		close_stream(stream);
	}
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
	capture_close(capture);
	capture->set->items[capture->id] = NULL;
	ready_log_free(&capture->ready_log);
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
			LIST_FOREACH(stream, &set->items[i]->streams, link)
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

static void
resume(struct capture_stream *stream)
{
	callback_on(&stream->readable, stream->fd, EV_READ);
}

void
capture_set_resume(struct capture_set *set)
{
	each_stream(set, resume);
}
