/*
 * The rules that several policies share. In all policies, a call such as mmap2
 * or getuid32 that follows its twin is that call on another architecture.
 */
#include "atlas/privsep/policy.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#ifdef __s390__
#define CLONE_FLAGS_ARG 1
#else
#define CLONE_FLAGS_ARG 0
#endif

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define FORK_FLAGS (CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | SIGCHLD)
#define VFORK_FLAGS (CLONE_VM | CLONE_VFORK | SIGCHLD)

/* Every process: memory, time, and the descriptors that it already has. */
static const struct rule common[] = {
	ALLOW(brk),
	ALLOW_IF(mmap, ARG_WITHOUT(2, PROT_EXEC)),
	ALLOW_IF(mmap2, ARG_WITHOUT(2, PROT_EXEC)),
	ALLOW(mremap),
	ALLOW(munmap),
	ALLOW(clock_gettime), /* where the vDSO has no clock */
	ALLOW(clock_gettime64),
	ALLOW(gettimeofday),
	ALLOW(read),
	ALLOW(write),
	ALLOW(close),
	ALLOW(poll),
	ALLOW(ppoll), /* poll() on newer architectures */
	ALLOW(ppoll_time64),
	ALLOW(recvmsg),
	/* An address, or a fast open with one, would be a new peer. */
	ALLOW_IF(sendto, {4, SCMP_CMP_EQ, 0, 0}),
	ALLOW(send),
	ALLOW(restart_syscall), /* after SIGSTOP and SIGCONT */
	ALLOW(exit_group),
};

const struct rules common_rules = RULES(common);

static const struct rule worker[] = {
	ALLOW(writev), /* a header and its body */
};

const struct rules worker_rules = RULES(worker);

/* The idle threads of a worker wait for its one channel. */
static const struct rule pool[] = {
	ALLOW_IF(epoll_ctl, ARG_EQ(1, EPOLL_CTL_MOD)),
	ALLOW(epoll_wait),
	ALLOW(epoll_pwait),
};

const struct rules pool_rules = RULES(pool);

static const struct rule thread[] = {
	REFUSE(clone3, ENOSYS), /* a filter cannot read its flags */
	ALLOW_IF(clone, ARG_WITH(CLONE_FLAGS_ARG, CLONE_THREAD)),
	ALLOW_IF(mprotect, ARG_WITHOUT(2, PROT_EXEC)), /* stack guards */
	ALLOW_IF(madvise, ARG_EQ(2, MADV_DONTNEED)),   /* a stack let go */
	ALLOW_IF(madvise,
                 ARG_EQ(2, MADV_GUARD_INSTALL)), /* glibc 2.42's guards */
	ALLOW(futex),
	ALLOW(futex_time64),
	ALLOW(rseq),            /* glibc, in each new thread */
	ALLOW(set_robust_list), /* likewise */
	ALLOW(rt_sigaction),    /* likewise, before the first */
	ALLOW(rt_sigprocmask),
	ALLOW(exit),
};

const struct rules thread_rules = RULES(thread);

static const struct rule broker[] = {
	ALLOW(sendmsg), /* descriptors */
	ALLOW_IF(socketpair, ARG_EQ(0, AF_UNIX),
                 ARG_EQ(1, SOCK_STREAM | SOCK_CLOEXEC)),
	ALLOW_IF(socketpair, ARG_EQ(0, AF_UNIX),
                 ARG_EQ(1, SOCK_SEQPACKET | SOCK_CLOEXEC)),
	ALLOW_IF(clone, ARG_EQ(CLONE_FLAGS_ARG, FORK_FLAGS)),
	ALLOW_IF(clone, ARG_EQ(CLONE_FLAGS_ARG, VFORK_FLAGS)),
	ALLOW(vfork),
	ALLOW_IF(kill, ARG_EQ(1, SIGKILL)), /* a worker to replace */
	ALLOW(wait4),

	/* A new worker, on its way to being confined. */
	ALLOW(set_robust_list), /* fork() */
	ALLOW(getpid),
	ALLOW(getppid),
	ALLOW(close_range),
	ALLOW_IF(fcntl, ARG_EQ(1, F_DUPFD_CLOEXEC)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_DUPFD_CLOEXEC)),
	ALLOW_IF(fcntl, ARG_EQ(1, F_GETFD)),
	ALLOW_IF(fcntl64, ARG_EQ(1, F_GETFD)),
	ALLOW(dup2),
	ALLOW(dup3),
	ALLOW(execveat),
	ALLOW(arch_prctl), /* the C library, as it starts */
	ALLOW(set_thread_area),
	ALLOW(set_tls),
	ALLOW(set_tid_address),
	ALLOW(rseq),
	ALLOW_IF(prlimit64, {2, SCMP_CMP_EQ, 0, 0}),
	ALLOW(ugetrlimit),
	ALLOW(getrandom),
	ALLOW_IF(prctl, ARG_EQ(0, PR_SET_PDEATHSIG)),
	ALLOW_IF(prctl, ARG_EQ(0, PR_SET_NAME)),
	ALLOW_IF(prctl, ARG_EQ(0, PR_SET_NO_NEW_PRIVS)),
	ALLOW(landlock_create_ruleset),
	ALLOW(landlock_restrict_self),
	ALLOW(seccomp),
	ALLOW(epoll_create1),
	ALLOW_IF(epoll_ctl, ARG_EQ(1, EPOLL_CTL_ADD)),
	ALLOW(geteuid), /* whose files they are */
	ALLOW(geteuid32),

#ifdef POLICY_INSTRUMENTED
	/* The sanitizer starts anew in the worker. */
	ALLOW_IF(open, ARG_WITHOUT(1, O_ACCMODE | O_CREAT | O_TRUNC)),
	REFUSE_IF(open, EACCES, ARG_WITH(1, O_CREAT)),
	ALLOW(prlimit64),
	ALLOW(getrlimit),
	ALLOW(setrlimit),
	ALLOW(personality),
#endif
};

const struct rules broker_rules = RULES(broker);

/* Opening files, never to write, and loading shared libraries. */
static const struct rule loader[] = {
	ALLOW_IF(openat, ARG_WITHOUT(2, O_ACCMODE | O_CREAT | O_TRUNC)),
	ALLOW(access),
	ALLOW(faccessat),
	ALLOW(fstat),
	ALLOW(fstat64),
	ALLOW(newfstatat),
	ALLOW(fstatat64),
	ALLOW(statx),
	ALLOW(readlink), /* $ORIGIN, and where a linked config leads */
	ALLOW(readlinkat),
	ALLOW(lseek),
	ALLOW(_llseek),
	ALLOW(pread64),
	ALLOW(mmap),
	ALLOW(mmap2),
	ALLOW(mprotect),
};

const struct rules loader_rules = RULES(loader);
