#include "atlas/privsep/policy.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* Landlock keeps the calls that take a path inside .logs. */
static const struct rule logger[] = {
	ALLOW(epoll_ctl),
	ALLOW(epoll_wait),
	ALLOW(epoll_pwait),  /* epoll_wait() on newer architectures */
	ALLOW(epoll_pwait2), /* libevent 2.2 */

	/* The store. */
	ALLOW(openat),
	ALLOW(mkdirat),
	ALLOW(renameat),
	ALLOW_IF(renameat2, ARG_EQ(4, 0)),
	ALLOW(unlinkat),
	ALLOW(getdents64),
	ALLOW(statx),
	ALLOW(fstat),
	ALLOW(fstat64),
	ALLOW(newfstatat),
	ALLOW(fstatat64),
	REFUSE(sched_getaffinity, EPERM), /* so a scan starts no thread */
	ALLOW(lseek),
	ALLOW(_llseek),
	ALLOW(pread64),
	ALLOW(pwrite64),
	ALLOW(ftruncate),
	ALLOW(ftruncate64),
	ALLOW(fallocate),
	/* futimens(), to copy a log where Landlock lets none be moved. */
	ALLOW_IF(utimensat, {1, SCMP_CMP_EQ, 0, 0}),
	ALLOW_IF(utimensat_time64, {1, SCMP_CMP_EQ, 0, 0}),
	ALLOW(geteuid), /* whose .logs it is */
	ALLOW(geteuid32),
	ALLOW(sysinfo), /* qsort() asks how much memory there is */
	ALLOW_IF(fcntl, ARG_EQ(1, F_DUPFD_CLOEXEC)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_DUPFD_CLOEXEC)),

	ALLOW_IF(ioctl, ARG_EQ(1, TIOCGWINSZ)), /* of a service's terminal */

	/* A busy pipe is widened. */
	ALLOW_IF(fcntl, ARG_EQ(1, F_SETPIPE_SZ)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_SETPIPE_SZ)),
	ALLOW_IF(madvise, ARG_EQ(2, MADV_DONTNEED)), /* malloc_trim() */
	ALLOW(futex),                                /* pthread_once() */
	ALLOW(futex_time64),
};

static const struct rules logger_rules = RULES(logger);

const struct policy logger_policy = {.sets = {&logger_rules}};
