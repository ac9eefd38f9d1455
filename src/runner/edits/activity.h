/* What a service's processes do from one look to the next, as /proc tells. */
#ifndef ATLAS_RUNNER_ACTIVITY_H
#define ATLAS_RUNNER_ACTIVITY_H

#include "atlas/base/buf.h"
#include "atlas/base/callback.h"
#include "runner/edits/source_file.h"

#include <sys/queue.h>
#include <sys/types.h>

/* The unit of a process's start time. */
#define ACTIVITY_TICK_MS 10

/* Between two looks this far apart, a whole program may come and go. */
#define ACTIVITY_BLIND_MS 40

enum departure_kind {
	ENDED_SOMEHOW, /* before Linux 6.15, only a zombie tells */
	ENDED_WELL,    /* with exit 0, or by a signal that asks it to */
	ENDED_BADLY,
};

/* Times are on clock_steady_ms(), and 0 for none. */
struct departure {
	int64_t started_ms;
	enum departure_kind how;
	int wait_status; /* if it ended badly */
	bool old;        /* it was there at activity_settle() */
	bool zombie; /* and no small helper, which a shell may leave unreaped */
	bool substantial; /* more than a small helper */
	/* A script of the project started it, or it is in no known language. */
	bool auxiliary;
};

/* Shells, and the helpers with which they wait and signal, count only for work.
 */
struct activity_change {
	int64_t cpu_us;
	bool runnable;
	uint64_t read_bytes;
	uint64_t written_bytes; /* 0 unless some of them went to a disk */
	bool new_wrote; /* a process that is not old has written something */
	size_t count;
	size_t zombies;
	size_t sleeps;         /* how many run sleep(1) */
	int64_t slept_ms;      /* the start of the youngest of those */
	int64_t newest_ms;     /* the start of the youngest process */
	int64_t born_ms;       /* the start of the first that is new */
	int64_t old_gone_ms;   /* when an old one ended */
	struct departure last; /* the youngest that ended */
};

struct activity {
	struct callback ended; /* a pattern for each process's own */
	LIST_HEAD(, observed_process) processes;
	int64_t sampled_ms;
	unsigned languages; /* of all that has run, as in source_file.h */
	enum lazy_server server;
};

/* ended is called when a process that has been seen ends. */
void activity_init(struct activity *activity, struct callback ended);

/* Forgets all processes. */
void activity_clear(struct activity *activity);

/* Looks at all that is below the keeper, and adds what it finds to change. */
void activity_sample(struct activity *activity, pid_t keeper, const char *root,
                     struct activity_change *change);

/* From now on the present processes are the old ones. */
void activity_settle(struct activity *activity);

/* Passes over what the known processes have done, and gives its processor time.
 */
int64_t activity_skip(struct activity *activity);

#define WATCHES_INOTIFY "anon_inode:inotify"
#define WATCHES_EPOLL "anon_inode:[eventpoll]"

/* Appends the kernel's list of the tree's watches. False if it has no such
 * descriptor. */
bool activity_read_watches(const struct activity *activity, const char *kind,
                           struct buf *watches);

/* Whether such a list has that file, directory or socket. */
bool activity_watches(struct span watches, ino_t inode);

#endif
