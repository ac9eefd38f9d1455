/* The confined half of a role: it takes calls from the front and answers. */
#ifndef ATLAS_PRIVSEP_WORKER_H
#define ATLAS_PRIVSEP_WORKER_H

#include "atlas/privsep/message.h"
#include "atlas/privsep/program.h"
#include "atlas/privsep/role.h"
#include "atlas/tools/call.h"

#include <sys/queue.h>

struct event_base;

/* A call in flight. It lives until job_finish(). */
struct job {
	struct call call;
	struct call_body body;
	/* In the loop's thread, for a job that only that thread finishes. */
	void (*on_cancel)(struct job *job);
	void *data;

	uint32_t id;
	call_fn *run;
	LIST_ENTRY(job) all;
	STAILQ_ENTRY(job) queue;
	char bytes[];
};

struct worker {
	const struct policy *policy;
	struct event_base *base; /* NULL for one that polls */
	/* In the loop's thread. It must finish the job, sooner or later. */
	void (*start)(struct job *job);
};

/* Confines the process and serves until the front hangs up. */
_Noreturn void worker_serve(const struct worker *worker);

/*
 * A whole worker for a project, whose files come from the broker. That writes
 * the settings which it reads.
 */
_Noreturn void worker_main(const struct policy *policy,
                           void (*start)(struct job *job));
void worker_write_settings(const struct role *role, struct buf *out);

/* Tells the front why the worker cannot start. */
_Noreturn void worker_refuse(const char *why);

/* Parses the job's arguments, calls run and finishes the job with its answer.
 */
void job_run(struct job *job, call_fn *run);

/* The same in a thread of its own. The front limits how many there are. */
void job_spawn(struct job *job, call_fn *run);

/* Each answers the call and frees the job, from any thread. */
void job_finish(struct job *job, struct span text);
void job_fail(struct job *job, const struct error *err);

/* The job that a call_fn was given the call of. */
struct job *job_of(struct call *call);

#endif
