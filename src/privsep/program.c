#include "atlas/privsep/program.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/privsep/policy.h"

#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Above the numbers that program_exec() assigns. */
static int
move_up(int fd)
{
	auto_close int low = fd;

	return low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, PROGRAM_SETTINGS + 1);
}

bool
program_open(struct program *program, const char *helper, struct span settings,
             struct error *err)
{
	auto_free char *path = helper != NULL ? libexec_path(helper, err)
	                                      : xstrdup("/proc/self/exe");

	if (path == NULL)
		return false;
	program->executable = move_up(open(path, O_PATH));
	if (program->executable < 0)
		return error_sys(err, "cannot open %s", path);
	program->settings = move_up(memfd_create("settings", 0));
	return (program->settings >= 0 &&
	        io_write_all(program->settings, settings)) ||
	       error_sys(err, "cannot store a worker's settings");
}

/* The whole directory: rules bind to inodes, and upgrades replace libraries. */
static int
reach_library(struct dl_phdr_info *library, size_t size, void *reach)
{
	auto_free char *path = strchr(library->dlpi_name, '/') != NULL
	                               ? realpath(library->dlpi_name, NULL)
	                               : NULL;

	(void)size;
	if (path != NULL)
		reach_path(reach, dirname(path), ACCESS_READ | ACCESS_EXECUTE);
	return 0;
}

void
program_reach(const struct program *program, struct reach *reach)
{
	reach_path(reach, io_fd_path(program->executable).text,
	           ACCESS_READ | ACCESS_EXECUTE);
	reach_path(reach, "/etc/ld.so.cache", ACCESS_READ);
	dl_iterate_phdr(reach_library, reach);
#ifdef POLICY_INSTRUMENTED
	reach_path(reach, "/proc", ACCESS_READ); /* to find its own stack */
#endif
}

static void
follow_parent(pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
}

pid_t
program_fork(const char *name)
{
	pid_t parent = getpid();
	pid_t pid = fork();

	if (pid != 0)
		return pid;
	follow_parent(parent);
	prctl(PR_SET_NAME, name);
	return 0;
}

void
program_exec(const struct program *program, const char *name, int channel,
             int broker)
{
	channel = move_up(channel);
	broker = move_up(broker);
	if (dup2(channel, PROGRAM_CHANNEL) >= 0 &&
	    (broker < 0 || dup2(broker, PROGRAM_BROKER) >= 0) &&
	    dup2(program->settings, PROGRAM_SETTINGS) >= 0)
		fexecve(program->executable, (char *[]){(char *)name, NULL},
		        environ);
}

/*
 * The child makes nothing but system calls. posix_spawn() would need a wider
 * filter, and cannot tie the child to its parent.
 */
/* NOLINTBEGIN(clang-analyzer-*fork) */
pid_t
program_spawn(const struct program *program, const char *name, int channel,
              int broker)
{
	volatile int failure = 0;
	pid_t parent = getpid();
	pid_t pid = vfork();

	if (pid == 0) {
		follow_parent(parent);
		program_exec(program, name, channel, broker);
		failure = errno;
		_exit(EXIT_FAILURE);
	}
	if (failure == 0)
		return pid;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	errno = failure;
	return -1;
}
/* NOLINTEND(clang-analyzer-*fork) */

struct span
program_begin(void)
{
	static struct buf settings;
	auto_close int fd = PROGRAM_SETTINGS;

	if (lseek(fd, 0, SEEK_SET) < 0 ||
	    !io_read_all(fd, SIZE_MAX, &settings)) {
		fprintf(stderr, "%s is run by '" PROGRAM " mcp'\n",
		        program_invocation_short_name);
		_exit(EXIT_FAILURE);
	}
	prctl(PR_SET_NAME, program_invocation_short_name);
	return (struct span){buf_string(&settings), settings.len};
}
