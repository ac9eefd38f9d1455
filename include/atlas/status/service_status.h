/*
 * What is true of one service, action or tunnel. The runner fills it in and
 * encodes it; everybody else decodes it, and asks these predicates.
 */
#ifndef ATLAS_STATUS_SERVICE_STATUS_H
#define ATLAS_STATUS_SERVICE_STATUS_H

#include "atlas/base/json.h"

/* Finer than the states that users see, which the comments give. */
enum phase {
	PHASE_IDLE,      /* stopped: lazy, or shut down */
	PHASE_GATED,     /* stopped: queued behind setup or a dependency */
	PHASE_BLOCKED,   /* failed: queued behind a dependency that failed */
	PHASE_CLEARING,  /* starting: its last copy is not gone yet */
	PHASE_BOOTING,   /* starting: spawned, and not ready */
	PHASE_UP,        /* running */
	PHASE_LOST,      /* failed: its probe misses, but goes on */
	PHASE_BACKOFF,   /* starting: waits to be restarted */
	PHASE_DONE,      /* stopped: exited 0, as it may */
	PHASE_FAILED,    /* failed */
	PHASE_DISABLED,  /* disabled */
	PHASE_SUSPENDED, /* suspended: by an action */
	PHASE_RELOADING, /* starting: it reacts to an edit by itself */
	PHASE_CRASHED,   /* failed: its program, while its watcher goes on */

	/* Only another make of runner has these. */
	PHASE_DEGRADED,
	PHASE_UNHEALTHY,
	PHASE_UNKNOWN,
};

/* One of the six states: "starting", "running" and so on. */
const char *phase_state(enum phase phase);

/* Whether it runs, or is on its way to. */
bool phase_is_active(enum phase phase);

/* Whether its present copy is wanted, and so probed. */
bool phase_is_probed(enum phase phase);

/* Whether its state is "failed". */
bool phase_has_failed(enum phase phase);

#define STATUS_KILLED \
	"was killed by SIGKILL, as it did not stop within stop_timeout (%us)"

enum status_kind {
	STATUS_OF_SERVICE,
	STATUS_OF_TUNNEL,
	STATUS_OF_ACTION,
};

/*
 * A number that is not known is -1, and a text NULL. Texts are borrowed, from
 * source if the status was decoded. Times are Unix seconds.
 */
struct service_status {
	enum status_kind kind;
	const char *name;
	enum phase phase;
	const char *note;       /* to show, never to read */
	bool exit_only;         /* the note says no more than exit_code does */
	const char *blocked_by; /* in PHASE_BLOCKED: the dependency */
	const char *paused_by;  /* in PHASE_SUSPENDED: the action's label */
	bool stopping;          /* its last copy is not gone yet */
	bool deselected;        /* it was left out of the run */
	int64_t killed_after_s; /* its last stop came to SIGKILL */
	bool waits_for_input;
	int64_t exit_code;
	int64_t restarts;
	int64_t started_at;
	int64_t finished_at; /* of an action */
	int64_t uptime_s;

	/* As configured. */
	int64_t port;
	const char *health;
	bool lazy;
	bool oneshot;
	const char *adhoc;  /* its command, if atlas.yaml does not have it */
	const char *remote; /* this and the next: of the tunnel */
	const char *ssh_host;

	/* As measured. */
	const char *url; /* where it listens; it also fills in a missing port */
	int64_t ready;   /* the ready probe's verdict, 0 or 1 */
	const char *probe_error;
	int64_t mem_mb;
	int64_t cpu;
	const char *memory_leak;
	bool port_taken; /* by another process, so that it cannot get ready */

	/* Of edits and errors. */
	bool pending;      /* its phase may be about to change */
	bool settling;     /* errors may still be on their way */
	bool probe_missed; /* when it was last checked afresh */
	const char
		*stale; /* a file of its code that changed after it started */
	int64_t reloaded_us;
	int64_t error_lines; /* that it has printed; it only grows */
	int64_t errors;      /* distinct current ones */

	/* An object, or NULL. Its keys that are no field above pass through. */
	json_t *source;
};

/* A status of which nothing else is known. */
struct service_status service_status_make(enum status_kind kind,
                                          const char *name);

/* "running" and so on; an action that is done is "ok". */
const char *status_state(const struct service_status *service);

/* Whether it is running, or has run to a good end. */
bool status_is_ready(const struct service_status *service);

/* Whether it is meant to run, so that a wait for the whole stack covers it. */
bool status_is_wanted(const struct service_status *service);

/* Whether it has failed, or cannot get ready. */
bool status_has_failed(const struct service_status *service);

/* Whether it has failed, also if the restart policy will try again. */
bool status_has_crashed(const struct service_status *service);

/* Whether nothing of it runs or is about to. */
bool status_is_at_rest(const struct service_status *service);

/* Until it is spawned, its log is that of an earlier runner. */
bool status_has_run(const struct service_status *service);

/* False if its log is known to hold no error and no crash. */
bool status_may_have_errors(const struct service_status *service);

/* Who a row is for. atlas-dev(1) has the keys. */
enum status_view {
	VIEW_FILE,
	VIEW_STREAM, /* subscribers */
	VIEW_TOOL,   /* atlas_status */
};

/* Returns a new reference. */
json_t *service_status_encode(const struct service_status *service,
                              enum status_view view);

/* Takes any value, from any runner. The result borrows row, which may gain
 * keys. */
struct service_status service_status_decode(enum status_kind kind,
                                            const char *name, json_t *row);

#endif
