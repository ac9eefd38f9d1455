#include "setup/setup_program.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/spawn.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SELF "/proc/self/exe"
#define OUTPUT_MAX (16 << 20)
#define POLL_MS 5

static bool
is_program(const char *path, struct stat *found)
{
	return stat(path, found) == 0 && S_ISREG(found->st_mode) &&
	       access(path, X_OK) == 0;
}

/* A relative path would mean something else where the client runs. */
static bool
locate(const char *command, struct stat *found)
{
	const char *search = getenv("PATH");

	if (strchr(command, '/') != NULL)
		return command[0] == '/' && is_program(command, found);
	for (struct span rest = span_of(search != NULL ? search : ""), dir;
	     span_split(&rest, ':', &dir);) {
		auto_free char *path =
			xasprintf("%.*s/%s", SPAN_ARGS(dir), command);

		if (span_starts(dir, "/") && is_program(path, found))
			return true;
	}
	return false;
}

bool
program_exists(const char *command)
{
	struct stat found;

	return locate(command, &found);
}

bool
program_is_self(const char *command)
{
	struct stat found, self;

	return locate(command, &found) && stat(SELF, &self) == 0 &&
	       found.st_dev == self.st_dev && found.st_ino == self.st_ino;
}

char *
program_self(void)
{
	char *path = program_is_self("atlas") ? NULL : realpath(SELF, NULL);

	return path != NULL ? path : xstrdup("atlas");
}

static bool
await(pid_t pid, int timeout_ms, int *status)
{
	int64_t deadline = clock_steady_ms() + timeout_ms;

	while (waitpid(pid, status, WNOHANG) == 0) {
		if (clock_steady_ms() > deadline) {
			kill(pid, SIGKILL);
			waitpid(pid, status, 0);
			return false;
		}
		poll(NULL, 0, POLL_MS);
	}
	return true;
}

/* Output goes to a file: a pipe could be held open by a child left behind. */
bool
program_run(const char *const *argv, int timeout_ms, struct buf *output,
            struct error *err)
{
	auto_close int fd = memfd_create("output", MFD_CLOEXEC);
	auto_buf struct buf line = {0};
	int status = 0;
	const struct spawn_options options = {
		.argv = argv, .fds = (int[]){SPAWN_NULL, fd}, .fd_count = 2};
	pid_t pid;

	buf_puts(&line, argv[0]);
	for (size_t i = 1; argv[i] != NULL; i++)
		buf_join(&line, " ", argv[i]);
	if (fd < 0 || (pid = spawn(&options)) < 0)
		return error_sys(err, "cannot run %s", argv[0]);
	if (!await(pid, timeout_ms, &status))
		return error_set(err, "'%s' took more than %d s",
		                 buf_string(&line), timeout_ms / 1000);
	if (status != 0)
		return error_set(err, "'%s' failed", buf_string(&line));
	return (lseek(fd, 0, SEEK_SET) == 0 &&
	        io_read_all(fd, OUTPUT_MAX, output)) ||
	       error_sys(err, "cannot read the output of %s", argv[0]);
}
