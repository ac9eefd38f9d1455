#include "atlas/base/proc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

/* Field numbers, as in proc(5). */
enum {
	STATE = 3,
	PPID = 4,
	UTIME = 14,
	STIME = 15,
	CUTIME = 16,
	CSTIME = 17,
	THREADS = 20,
	STARTTIME = 22,
	RSS = 24,
	STARTSTACK = 28,
	EXIT_CODE = 52,
	SIGIGNORE = 33,
};

static int64_t
ticks_to_ms(uint64_t ticks)
{
	return (int64_t)ticks * 1000 / sysconf(_SC_CLK_TCK);
}

bool
proc_stat_read(int fd, struct proc_stat *stat)
{
	char text[1024];
	ssize_t len = read(fd, text, sizeof(text));

	/* The command's name may hold anything, parentheses too. */
	const char *name_end = len > 0 ? memrchr(text, ')', (size_t)len) : NULL;
	if (name_end == NULL)
		return false;

	struct span rest = span_skip(span_between(name_end, text + len), 2);
	const char *state = rest.data;
	uint64_t fields[EXIT_CODE + 1] = {0};

	for (int i = STATE; i <= EXIT_CODE; i++) {
		struct span field;

		if (span_split(&rest, ' ', &field))
			span_to_u64(span_trim(field), &fields[i]);
		else if (i <= SIGIGNORE)
			return false;
	}
	*stat = (struct proc_stat){
		.zombie = (*state == 'Z' || *state == 'X') &&
	                  fields[THREADS] <= 1,
		.stopped = *state == 'T' || *state == 't',
		.working = *state == 'R' || *state == 'D',
		.ignored = (uint32_t)fields[SIGIGNORE],
		.wait_status = (int)fields[EXIT_CODE],
		.stack = fields[STARTSTACK],
		.parent = (pid_t)fields[PPID],
		.threads = (uint32_t)fields[THREADS],
		.cpu_ms = ticks_to_ms(fields[UTIME] + fields[STIME] +
	                              fields[CUTIME] + fields[CSTIME]),
		.reaped_ms = ticks_to_ms(fields[CUTIME] + fields[CSTIME]),
		.started_ms = ticks_to_ms(fields[STARTTIME]),
		.rss_bytes = fields[RSS] * (uint64_t)sysconf(_SC_PAGESIZE),
	};

	const char *name = memchr(text, '(', (size_t)(name_end - text));

	if (name != NULL)
		snprintf(stat->name, sizeof(stat->name), "%.*s",
		         SPAN_ARGS(span_between(name + 1, name_end)));
	return true;
}

bool
proc_stat_of(pid_t pid, struct proc_stat *stat)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && proc_stat_read(fd, stat);
}

int64_t
proc_started_wall_ms(const struct proc_stat *stat)
{
	return clock_wall_ms() - (clock_boot_ms() - stat->started_ms);
}

int64_t
proc_cpu_ns(pid_t pid)
{
	struct timespec used;
	/* What clock_getcpuclockid() gives, without its system call. */
	clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | 2);

	if (clock_gettime(clock, &used) < 0)
		return -1;
	return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}
