#include "atlas/privsep/policy.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

static const struct rule reader[] = {
	ALLOW(pread64),
	ALLOW(sysinfo),           /* qsort() asks how much memory there is */
	ALLOW(sched_getaffinity), /* how many threads a scan may use */
	ALLOW(getdents64),        /* the names in .logs */
	ALLOW(rt_sigreturn), /* from SIGBUS, if a mapped log is cut; Ctrl-C */
	ALLOW(sigreturn),
	ALLOW_IF(mmap, ARG_WITH(3, MAP_ANONYMOUS)), /* PCRE2's JIT */
	ALLOW_IF(mmap2, ARG_WITH(3, MAP_ANONYMOUS)),
};

static const struct rules reader_rules = RULES(reader);

const struct policy reader_policy = {
	.sets = {&worker_rules, &thread_rules, &pool_rules, &reader_rules},
};

static const struct rule reader_broker[] = {
	ALLOW(flock),         /* whether the runner lives */
	ALLOW(inotify_init1), /* for waits */
	ALLOW(inotify_add_watch),
};

static const struct rules reader_broker_rules = RULES(reader_broker);

const struct policy reader_broker_policy = {
	.sets = {&broker_rules, &loader_rules, &reader_broker_rules},
	.worker = &reader_policy,
};

/* A reader that opens its own files, and shows them on a terminal. */
static const struct rule viewer[] = {
	ALLOW_IF(openat, ARG_WITHOUT(2, O_ACCMODE | O_CREAT | O_TRUNC)),
	ALLOW(statx), ALLOW(fstat), ALLOW(fstat64), ALLOW(newfstatat),
	ALLOW(fstatat64), ALLOW(readlink), /* a linked configuration */
	ALLOW(readlinkat), ALLOW(lseek), ALLOW(_llseek),
	ALLOW(geteuid), /* whose files they are */
	ALLOW(geteuid32), ALLOW_IF(fcntl, ARG_EQ(1, F_DUPFD_CLOEXEC)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_DUPFD_CLOEXEC)),

	/* No TIOCSTI, which would type into the user's shell. */
	ALLOW_IF(ioctl, ARG_EQ(1, TCGETS)), ALLOW_IF(ioctl, ARG_EQ(1, TCSETS)),
	ALLOW_IF(ioctl, ARG_EQ(1, TCSETSW)), ALLOW_IF(ioctl, ARG_EQ(1, TCFLSH)),
	ALLOW_IF(ioctl, ARG_EQ(1, TIOCGWINSZ)),
	ALLOW_IF(ioctl, ARG_EQ(1, TIOCSWINSZ)), /* atlas attach */
#ifdef TCGETS2                                  /* glibc 2.42 */
	ALLOW_IF(ioctl, ARG_EQ(1, TCGETS2)),
	ALLOW_IF(ioctl, ARG_EQ(1, TCSETS2)),
	ALLOW_IF(ioctl, ARG_EQ(1, TCSETSW2)),
#endif

	/* The dashboard. */
	ALLOW(pselect6), ALLOW(pselect6_time64), ALLOW(select),
	ALLOW(clock_nanosleep), ALLOW(clock_nanosleep_time64),
	ALLOW(rt_sigtimedwait), ALLOW(rt_sigtimedwait_time64),
	ALLOW(wait4), /* its broker */
};

static const struct rules viewer_rules = RULES(viewer);

const struct policy viewer_policy = {
	.sets = {&thread_rules, &reader_rules, &reader_broker_rules,
                 &viewer_rules},
};
