#include "runner/process/capture.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#define CHUNK_BYTES (256 << 10)
#define BUSY_BYTES (32 << 10)
#define LAST_LINE_CHARS 200

/* Shared by every pipe, so that a quiet service costs no buffer. */
static char chunk[CHUNK_BYTES];
static struct buf lines;

static void
drop_blank_lines(void)
{
	struct span rest = buf_span(&lines), line;

	lines.len = 0;
	while (span_split(&rest, '\n', &line)) {
		if (span_trim(line_parse(line).text).len == 0)
			continue;
		memmove(lines.data + lines.len, line.data, line.len + 1);
		lines.len += line.len + 1;
	}
}

static void
keep_last_line(struct capture *capture)
{
	for (size_t end = lines.len; end > 0;) {
		const char *newline = memrchr(lines.data, '\n', end - 1);
		const char *start = newline != NULL ? newline + 1 : lines.data;
		struct span raw = span_between(start, lines.data + end - 1);
		struct span text = span_trim(line_parse(raw).text);

		if (text.len > 0) {
			capture->last_line.len = 0;
			buf_add(&capture->last_line,
			        utf8_prefix(text, LAST_LINE_CHARS));
			return;
		}
		end = (size_t)(start - lines.data);
	}
}

static void
deliver(struct capture *capture)
{
	if (capture->log != NULL && capture->log->style == LOG_NO_BLANKS)
		drop_blank_lines();
	if (lines.len == 0)
		return;
	keep_last_line(capture);
	if (capture->log != NULL)
		logfile_write(capture->log, buf_span(&lines));
	if (capture->seen != NULL)
		capture->seen(capture->context, buf_span(&lines));
	lines.len = 0;
	if (lines.cap > 4 * CHUNK_BYTES)
		buf_free(&lines);
}

static void
finish_line(struct capture_pipe *pipe,
            void (*finish)(struct assembler *, struct span, struct buf *))
{
	char space[LINE_PREFIX_LEN];

	callback_cancel(&pipe->idle);
	finish(pipe->assembler,
	       logfile_prefix(pipe->capture->log, pipe->stream, space), &lines);
	deliver(pipe->capture);
}

static void
close_pipe(struct capture_pipe *pipe)
{
	if (pipe->fd < 0)
		return;
	finish_line(pipe, assemble_end);
	callback_cancel(&pipe->readable);
	cleanup_close(&pipe->fd);
	assembler_free(steal(&pipe->assembler));
}

/* Returns how many bytes came. */
static size_t
read_pipe(struct capture_pipe *pipe)
{
	ssize_t count = read(pipe->fd, chunk, sizeof(chunk));
	char space[LINE_PREFIX_LEN];

	if (count == 0)
		close_pipe(pipe);
	if (count <= 0)
		return 0;
	/* Pipe memory is rationed per user, so only a busy pipe gets more. */
	if (count >= BUSY_BYTES && !pipe->widened) {
		pipe->widened = true;
		fcntl(pipe->fd, F_SETPIPE_SZ, 2 * CHUNK_BYTES);
	}
	assemble_chunk(pipe->assembler, (struct span){chunk, (size_t)count},
	               logfile_prefix(pipe->capture->log, pipe->stream, space),
	               &lines);
	deliver(pipe->capture);
	if (assemble_waiting(pipe->assembler))
		callback_after(&pipe->idle, ASSEMBLE_IDLE_MS);
	else
		callback_cancel(&pipe->idle);
	return (size_t)count;
}

static void
on_readable(void *context)
{
	read_pipe(context);
}

/* It may be the runner that was held up, and not the writer. */
static void
on_idle(void *context)
{
	struct capture_pipe *pipe = context;

	if (read_pipe(pipe) == 0 && pipe->fd >= 0)
		finish_line(pipe, assemble_idle);
}

void
capture_init(struct capture *capture, struct event_base *loop)
{
	for (size_t i = 0; i < ARRAY_LEN(capture->pipes); i++) {
		struct capture_pipe *pipe = &capture->pipes[i];

		*pipe = (struct capture_pipe){
			.capture = capture,
			.stream = i == 0 ? STREAM_STDOUT : STREAM_STDERR,
			.fd = -1,
			.readable = callback_make(loop, on_readable, pipe),
			.idle = callback_make(loop, on_idle, pipe),
		};
	}
}

void
capture_free(struct capture *capture)
{
	for (size_t i = 0; i < ARRAY_LEN(capture->pipes); i++) {
		callback_free(&capture->pipes[i].readable);
		callback_free(&capture->pipes[i].idle);
	}
	buf_free(&capture->last_line);
}

static int
open_pipe(struct capture_pipe *pipe)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	pipe->fd = ends[0];
	pipe->widened = false;
	pipe->assembler = assembler_new(pipe->capture->secrets);
	callback_on(&pipe->readable, pipe->fd, EV_READ);
	return ends[1];
}

bool
capture_open(struct capture *capture, int *out, int *err)
{
	capture->last_line.len = 0;
	return (*out = open_pipe(&capture->pipes[0])) >= 0 &&
	       (*err = open_pipe(&capture->pipes[1])) >= 0;
}

/* Only what is there now: a process that lives on may write for ever. */
static void
flush_pipe(struct capture_pipe *pipe)
{
	int left = 0;

	if (pipe->fd >= 0)
		ioctl(pipe->fd, FIONREAD, &left);
	for (size_t count; left > 0 && (count = read_pipe(pipe)) > 0;)
		left -= (int)count;
	if (pipe->fd >= 0)
		finish_line(pipe, assemble_idle);
}

void
capture_flush(struct capture *capture)
{
	for (size_t i = 0; i < ARRAY_LEN(capture->pipes); i++)
		flush_pipe(&capture->pipes[i]);
}

void
capture_close(struct capture *capture)
{
	capture_flush(capture);
	for (size_t i = 0; i < ARRAY_LEN(capture->pipes); i++)
		close_pipe(&capture->pipes[i]);
}

void
capture_say(struct capture *capture, const char *format, ...)
{
	struct assembler *assembler = assembler_new(capture->secrets);
	auto_buf struct buf text = {0};
	char space[LINE_PREFIX_LEN];
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);

	struct span prefix = logfile_prefix(capture->log, STREAM_STDERR, space);

	assemble_chunk(assembler, buf_span(&text), prefix, &lines);
	assemble_end(assembler, prefix, &lines);
	assembler_free(assembler);
	deliver(capture);
}
