/*
 * The state machine that tells how a service reacts to an edit. It does no I/O
 * and reads no clock, and it knows no watcher: it goes by processes, processor
 * use, output and the probe. tracker.c feeds it and carries it out.
 *
 * An edit opens a window in which a reload is expected. A start, a reload or
 * the end of a process opens an episode, which lasts until the service is quiet
 * and has been probed.
 */
#ifndef ATLAS_RUNNER_REACTION_H
#define ATLAS_RUNNER_REACTION_H

#include "runner/edits/activity.h"
#include "runner/health/probe.h"

/* How an edit could reach the service. */
enum edit_reach {
	REACH_NONE,
	REACH_UNLIKELY, /* not worth more than a moment's wait */
	REACH_POLLED,   /* only if it polls */
	REACH_NOTIFIED, /* it watches the file with inotify */
};

/* Times are on clock_steady_ms(). */
struct reaction_edit {
	int64_t at_ms;
	uint64_t size;
	enum edit_reach reach;
	bool is_its_code; /* without a reload, the service is out of date */
	bool is_loaded;   /* the same, even if the service has a watcher */
	bool is_data; /* it may read the file, and log that, without reloading
	               */
	bool needs_work; /* output shows a reload only with processor use */
	bool elsewhere;  /* its program is not in its tree */
	bool on_request; /* it may compile the file when it is next asked */
	bool requested;  /* the probe asks for this very file */
};

enum probe_kind {
	PROBED_BY_NOTHING,
	PROBED_BY_PORT, /* which a watcher may hold open for its program */
	PROBED_BY_ANSWER,
};

/* What has been seen since the last step. */
struct reaction_signs {
	struct activity_change tree;
	int64_t output_ms; /* the latest, as the next */
	int64_t error_ms;
	int64_t read_ms;   /* when an edited file was first read again, or 0 */
	int64_t parted_ms; /* all output until then is not a new program's; or 0
	                    */
	uint64_t open_line; /* a hash of its last line if that trails off, or 0
	                     */
	bool up;            /* the service counts as ready */
	bool accepting;     /* a process is known to wait on its port */
	bool answering;     /* its probe stands passed */
	bool uses_inotify;
	bool probe_ended;
	enum check_result probe;
};

enum reaction_outcome {
	OUTCOME_NONE,
	OUTCOME_RELOADING,
	OUTCOME_ALIVE,
	OUTCOME_DIED,       /* its program has gone, and the watcher stays */
	OUTCOME_UNANSWERED, /* it does not answer after a reload */
};

struct reaction_decisions {
	/* For the journal, or 0: all before reload_ms is of the old code. */
	int64_t stop_ms;
	int64_t reload_ms;
	enum reaction_outcome outcome;
	struct departure departure; /* if it died */
	bool probe;
	bool settled;    /* the present processes are the ones to expect */
	int64_t next_ms; /* the pause before the next step; 0 for none */
};

struct reaction_state {
	enum probe_kind probed_by;
	int64_t patience_ms; /* for a reload to end */
	bool noisy;          /* some of its errors mean nothing */

	/* What it has learnt. */
	int64_t latency_ms;   /* the longest from an edit to a reload, or 0 */
	size_t process_count; /* when it was last well, or 0 */
	size_t sleep_count;   /* likewise, as the next */
	uint64_t resting_line;
	int64_t settled_ms; /* when the last episode ended */
	bool speaks;        /* its program prints as it starts */
	bool dead;
	bool looping;         /* its watcher starts it again and again */
	bool died_unanswered; /* so an answer shows that it lives */
	int64_t idle_load[2]; /* microseconds a millisecond, while calm */
	int64_t worked_ms;    /* when it last used the processor at all */
	int64_t stepped_ms;
	bool was_runnable;

	struct reaction_edit edit; /* at_ms is 0 once it has reloaded */
	int64_t last_edit_ms;
	int64_t expect_until_ms;
	int64_t hold_until_ms; /* those who wait do so until then */
	uint64_t read_bytes;   /* since the edit, as the next two */
	int64_t edit_work_us;
	bool worked; /* for longer than a moment */
	bool nudged;
	bool overlapped; /* it came during an episode */
	bool stale;

	struct episode {
		int64_t begun_ms; /* 0 if there is none */
		bool boot;
		bool warming; /* its open port may not mean much yet */
		bool rested;  /* it has been ready and idle */
		bool reload;
		bool chatty;   /* it printed all the time before */
		bool built;    /* something ran beside the old program */
		bool replaced; /* the journal has the new program */
		bool pausing;
		bool probing; /* for the verdict */
		bool refused;
		unsigned crashes; /* of programs that began in it */
		int64_t edit_ms;
		int64_t errors_from_ms;
		int64_t news_ms;   /* the last output or change of the tree */
		int64_t strong_ms; /* the last sign that chatter cannot give */
		int64_t active_ms; /* the last sign of any kind */
		int64_t work_us;   /* since then */
		int64_t old_gone_ms;
		int64_t parted_ms;
		int64_t probe_due_ms;
		int64_t answered_ms;   /* the last bad answer to a probe */
		struct departure last; /* of the process that began last */
	} episode;

	bool probe_wanted;
	int64_t probing_ms; /* since when a probe runs, or 0 */
	bool probe_was_slow;
	int64_t probed_ms; /* when the last one ended */
	bool probe_missed;
};

/* A new copy of the service has been spawned. What was learnt of it stays. */
void reaction_boot(struct reaction_state *reaction, int64_t now_ms);

/* Nothing of the service runs any more. */
void reaction_end(struct reaction_state *reaction);

/* Each is to be followed by a step. output_ms is the latest output. */
void reaction_edited(struct reaction_state *reaction, struct reaction_edit edit,
                     int64_t output_ms);
void reaction_want_probe(struct reaction_state *reaction, int64_t now_ms);

/* Whether it prints of its own accord, so that output is no sign of a reload.
 */
bool reaction_is_talkative(const struct reaction_state *reaction,
                           int64_t output_ms, int64_t now_ms);

/* Notes the processor time that a calm service has used in that period. */
void reaction_idle(struct reaction_state *reaction, int64_t cpu_us,
                   int64_t period_ms, int64_t now_ms);

struct reaction_decisions reaction_step(struct reaction_state *reaction,
                                        const struct reaction_signs *signs,
                                        int64_t now_ms);

/* Whether its state may be about to change, so that a wait has to go on. */
bool reaction_is_pending(const struct reaction_state *reaction);

/* Whether errors may still be on their way. */
bool reaction_is_settling(const struct reaction_state *reaction);

#endif
