#include "atlas/base/subprocess.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define ANSWER_MAX_BYTES (16 << 20)
#define TAIL_BYTES 4096

void
words_add(json_t *words, const char *const *more)
{
	for (; *more != NULL; more++)
		json_array_append_new(words, json_string_nocheck(*more));
}

/* Takes what has come on a non-blocking pipe. False at its end. */
static bool
drain(int fd, bool show, struct buf *tail)
{
	char bytes[TAIL_BYTES];
	ssize_t count;

	while ((count = read(fd, bytes, sizeof(bytes))) > 0) {
		struct span text = {bytes, (size_t)count};

		if (show)
			io_write_all(STDOUT_FILENO, text);
		buf_add(tail, text);
		if (tail->len > TAIL_BYTES)
			buf_drop(tail, tail->len - TAIL_BYTES);
	}
	return count != 0;
}

/* The pipe may stay open in what the program leaves running. No limit shows it.
 */
static bool
await(pid_t pid, int errors, int limit_s, struct error *err)
{
	int64_t deadline = clock_steady_ms() + limit_s * 1000L;
	bool show = limit_s == 0;
	auto_buf struct buf tail = {0};
	bool late = false;
	int status = 0;

	while (waitpid(pid, &status, WNOHANG) == 0) {
		bool open = drain(errors, show, &tail);

		poll(&(struct pollfd){.fd = open ? errors : -1,
		                      .events = POLLIN},
		     1, open ? 100 : 2);
		late = !show && clock_steady_ms() >= deadline;
		if (late)
			kill(pid, SIGKILL);
	}
	drain(errors, show, &tail);

	struct span text = span_trim(buf_span(&tail));
	const char *newline = memrchr(text.data, '\n', text.len);

	if (newline != NULL)
		text = span_trim(span_between(newline, span_end(text)));
	if (late)
		return error_set(err, "no answer in %d s", limit_s);
	return status == 0 ||
	       error_set(err, "exit %d%s%.*s", spawn_shell_status(status),
	                 text.len > 0 ? ": " : "", SPAN_ARGS(text));
}

/* With no descriptor for its output, that is shown along with its errors. */
static bool
run(const json_t *words, const char *const *more, int output, int limit_s,
    struct error *err)
{
	auto_free const char **argv = NULL;
	auto_buf struct buf line = {0};
	size_t count = 0;
	int ends[2];

	for (size_t i = 0; i < json_array_size(words); i++)
		*array_push(argv, count) =
			json_string_value(json_array_get(words, i));
	do
		*array_push(argv, count) = *more;
	while (*more++ != NULL);
	for (size_t i = 0; argv[i] != NULL; i++)
		buf_join(&line, " ", argv[i]);
	if (output < 0)
		dprintf(STDOUT_FILENO, "$ %s\n", buf_string(&line));
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_sys(err, "cannot make a pipe");

	auto_close int reading = ends[0], writing = ends[1];
	pid_t pid = spawn(&(struct spawn_options){
		.argv = argv,
		.fds = (int[]){SPAWN_NULL, output < 0 ? writing : output,
	                       writing},
		.fd_count = 3});

	if (pid < 0)
		return error_sys(err, "cannot run %s", argv[0]);
	cleanup_close(&writing);
	fcntl(reading, F_SETFL, O_NONBLOCK);
	return await(pid, reading, limit_s, err);
}

bool
subprocess_show(const json_t *words, const char *const *more, struct error *err)
{
	return run(words, more, -1, 0, err);
}

bool
subprocess_ask(const json_t *words, const char *const *more, int limit_s,
               struct buf *out, struct error *err)
{
	auto_close int answer = memfd_create("answer", MFD_CLOEXEC);

	if (answer < 0)
		return error_sys(err, "cannot keep an answer");
	if (!run(words, more, answer, limit_s, err))
		return false;
	return out == NULL ||
	       (lseek(answer, 0, SEEK_SET) == 0 &&
	        io_read_all(answer, ANSWER_MAX_BYTES, out)) ||
	       error_sys(err, "cannot read the answer");
}
