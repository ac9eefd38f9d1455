/* The confined half of a role: it takes calls from the front and answers. */
#ifndef ATLAS_PRIVSEP_WORKER_H
#define ATLAS_PRIVSEP_WORKER_H

#include "atlas/privsep/message.h"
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
	int channel;
	int broker;
	const struct project *project; /* its files then come from the broker */
	bool unmasked;
	/* In the loop's thread. It sees to it that the job is finished. */
	void (*start)(struct job *job);
};

/* Confines the process and serves until the front hangs up. */
_Noreturn void worker_serve(const struct worker *worker);

/* Tells the front why the worker cannot start. */
_Noreturn void worker_refuse(int channel, const char *why);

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
