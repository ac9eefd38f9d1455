/*
 * The state machine of one service. It does no I/O and reads no clock: it takes
 * an event and the time, and returns what service.c is to do about it.
 */
#ifndef ATLAS_RUNNER_LIFECYCLE_H
#define ATLAS_RUNNER_LIFECYCLE_H

#include "atlas/config/model.h"
#include "atlas/status/service_status.h"

/* What has become of its last copy. */
enum copy_state {
	COPY_NONE,
	COPY_KEPT,
	COPY_DOOMED, /* to be stopped, after what depends on it */
	COPY_STOPPING,
};

/* Times are on clock_steady_ms(). */
struct lifecycle {
	const struct service_config *config;
	enum phase phase;
	char *note;       /* why it is in this phase, or NULL */
	bool exit_only;   /* the note says no more than exit_code does */
	char *blocked_by; /* in PHASE_BLOCKED, the dependency that failed */
	int64_t entered_ms;
	int64_t due_ms; /* the end of PHASE_BACKOFF */
	int exit_code;  /* or -1 */
	uint32_t spawns;
	uint32_t restarts;        /* automatic ones, in the present streak */
	uint32_t memory_restarts; /* those of them that max_memory caused */
	enum copy_state copy;
	uint32_t killed_after_s; /* its last stop came to SIGKILL; or 0 */
	bool ended;  /* this copy has, by itself, and left no result running */
	bool needed; /* by a service that is being stopped. The schedule sets
	                it. */
	bool unsettled;   /* done, with a dependency that is starting. Likewise.
	                   */
	bool tree_live;   /* a process of its last copy may be left */
	bool launched;    /* its command exited 0, and left a daemon to probe */
	bool log_matched; /* this copy has printed its ready_log */
	bool was_up;      /* this copy has been ready */
	bool overdue;     /* past start_timeout */
	bool follows; /* its next copy waits for dependencies that are starting
	               */
	bool deselected; /* left out of the run */
	bool retired;    /* shut down: it never starts again */
	/* The label of a running action that pauses it. The runner sets it. */
	const char *paused_by;
};

enum life_event_kind {
	LIFE_NOTHING,
	LIFE_TICK, /* each second, and at due_ms */
	/* Requests. */
	LIFE_START,
	LIFE_RESTART,
	LIFE_STOP,
	LIFE_QUEUE, /* start it when its dependencies allow */
	LIFE_SUSPEND,
	LIFE_RETIRE,
	LIFE_FILES_CHANGED,
	/* From the schedule. */
	LIFE_ADMIT,
	LIFE_MAY_STOP,
	LIFE_WAIT,             /* text says for what */
	LIFE_BLOCK,            /* text names the dependency that failed */
	LIFE_INFRA_FAILED,     /* text says why */
	LIFE_CONTAINER_FAILED, /* likewise; an open port proves nothing now */
	/* From its processes. */
	LIFE_CLEARED, /* nothing stands in the way of a new copy */
	LIFE_EXITED,  /* text is the cause, unless that is the exit code */
	LIFE_TREE_GONE,
	LIFE_STOPPED, /* and so has its stop_command */
	LIFE_LOG_MATCHED,
	LIFE_OVER_MEMORY, /* text says by how much */
	/* From its probe. */
	LIFE_READY,
	LIFE_UNREADY,
	LIFE_LOST,
	LIFE_NO_DAEMON, /* the exit 0 was its end after all */
	/* From its tracker. */
	LIFE_RELOADING,     /* text names the file that changed */
	LIFE_RELOADED,      /* its program runs, and answers */
	LIFE_RELOAD_FAILED, /* text says how, as for the next */
	LIFE_PROGRAM_DIED,
};

struct life_event {
	enum life_event_kind kind;
	const char *text;
	int exit_code;           /* LIFE_EXITED: -1 after a signal */
	uint32_t killed_after_s; /* LIFE_STOPPED */
	bool answering; /* LIFE_TICK: only its "ready" probe holds it back */
};

/* To be carried out in this order. */
struct life_decisions {
	bool log_unhealthy; /* say in its log why it is being restarted */
	bool end_probe;
	bool stop_tree;
	bool spawn;        /* which begins the probe */
	bool probe_daemon; /* the probe is now the only sign of life */
	bool probe_slowly; /* nobody waits for it to start any more */
	bool report;       /* its status has changed */
	bool alert;        /* for the worse */
};

/* A service that is stopped, and waits for nothing. */
struct lifecycle lifecycle_make(const struct service_config *config);
void lifecycle_free(struct lifecycle *life);

struct life_decisions lifecycle_step(struct lifecycle *life,
                                     struct life_event event, int64_t now_ms);

/* Whether a copy is left that is no longer wanted. */
bool lifecycle_is_stopping(const struct lifecycle *life);

/* Whether LIFE_FILES_CHANGED would restart it. */
bool lifecycle_follows_files(const struct lifecycle *life);

#endif
