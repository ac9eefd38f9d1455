/* The confined half of a role: it takes calls from the front and answers. */
#ifndef ATLAS_PRIVSEP_WORKER_H
#define ATLAS_PRIVSEP_WORKER_H

#include "atlas/privsep/message.h"
#include "atlas/privsep/program.h"
#include "atlas/privsep/role.h"
#include "atlas/tools/call.h"

#include <sys/queue.h>

/* A call in flight. It lives until task_finish(). */
struct task {
	struct call call;
	struct call_body body;
	/* In the main thread, for a task that only that thread finishes. */
	void (*on_cancel)(struct task *task);
	void *data;

	uint32_t id;
	LIST_ENTRY(task) all;
	char bytes[];
};

/* In the thread that read the call. It must see the task finished. */
typedef void task_fn(struct task *task);

/* Confines the process, and tells the front that it is ready. */
void worker_begin(const struct policy *policy, task_fn *start);

/*
 * Waits for what the front sends next, and acts on it. The process ends when
 * the front hangs up.
 */
void worker_receive(void);

/*
 * A whole worker for a project, whose files come from the broker. That writes
 * the settings which it reads.
 */
_Noreturn void worker_main(const struct policy *policy, task_fn *start);
void worker_write_settings(const struct role *role, struct buf *out);

/* Tells the front why the worker cannot start. */
_Noreturn void worker_refuse(const char *why);

/* Parses the task's arguments, calls run and finishes the task with its answer.
 */
void task_run(struct task *task, call_fn *run);

/*
 * As task_run(), while another thread takes the calls that follow. The front
 * limits how many there are.
 */
void task_run_long(struct task *task, call_fn *run);

/* Each answers the call and frees the task, from any thread. */
void task_finish(struct task *task, struct span text);
void task_fail(struct task *task, const struct error *err);

/* The task that a call_fn was given the call of. */
struct task *task_of(struct call *call);

#endif
