#include "atlas/privsep/worker.h"
#include "atlas/base/alloc.h"
#include "atlas/base/thread.h"
#include "atlas/privsep/grants.h"
#include "atlas/privsep/message_io.h"

#include <malloc.h>

#define IDLE_THREADS_MAX 4

/* A process is one worker. */
static struct {
	task_fn *start;
	struct buf in;
	struct project project;
	bool unmasked;
	pthread_mutex_t writing;

	pthread_mutex_t lock; /* of all that follows */
	LIST_HEAD(, task) tasks;
	STAILQ_HEAD(, task) queue;
	pthread_cond_t queued;
	size_t idle_threads; /* that no queued task counts on */
} self = {
	.writing = PTHREAD_MUTEX_INITIALIZER,
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.queue = STAILQ_HEAD_INITIALIZER(self.queue),
	.queued = PTHREAD_COND_INITIALIZER,
};

static void
tell_front(enum message_type type, uint32_t id, struct span text)
{
	pthread_mutex_lock(&self.writing);
	if (!message_write(PROGRAM_CHANNEL, (struct message){type, id, text}))
		_exit(EXIT_SUCCESS);
	pthread_mutex_unlock(&self.writing);
}

struct task *
task_of(struct call *call)
{
	return (struct task *)((char *)call - offsetof(struct task, call));
}

static void
answer_task(struct task *task, enum message_type type, struct span body)
{
	auto_buf struct buf refusal = {0};

	if (body.len > MESSAGE_MAX) {
		answer_write(&refusal,
		             &(struct error){.text = "the reply is too large"});
		type = MSG_FAILED;
		body = buf_span(&refusal);
	}
	tell_front(type, task->id, body);
	pthread_mutex_lock(&self.lock);
	LIST_REMOVE(task, all);
	pthread_mutex_unlock(&self.lock);
	json_decref(task->call.args);
	free(task);
}

void
task_finish(struct task *task, struct span text)
{
	answer_task(task, MSG_RESULT, text);
}

void
task_fail(struct task *task, const struct error *err)
{
	auto_buf struct buf body = {0};

	answer_write(&body, err);
	answer_task(task, MSG_FAILED, buf_span(&body));
}

void
task_run(struct task *task, call_fn *run)
{
	auto_buf struct buf out = {0};
	auto_error struct error err = {0};

	task->call.args =
		json_loadb(task->body.args.data, task->body.args.len, 0, NULL);
	if (!json_is_object(task->call.args))
		task_fail(task, &(struct error){.text = "invalid arguments"});
	else if (run(&task->call, &out, &err))
		task_finish(task, buf_span(&out));
	else
		task_fail(task, err.text != NULL
		                        ? &err
		                        : &(struct error){.text = "cancelled"});
}

/* NULL if enough threads are idle already. */
static struct task *
await_task(void)
{
	struct task *task = NULL;

	pthread_mutex_lock(&self.lock);
	if (self.idle_threads < IDLE_THREADS_MAX) {
		self.idle_threads++;
		while ((task = STAILQ_FIRST(&self.queue)) == NULL)
			pthread_cond_wait(&self.queued, &self.lock);
		STAILQ_REMOVE_HEAD(&self.queue, queue);
	}
	pthread_mutex_unlock(&self.lock);
	return task;
}

static void *
run_tasks(void *first)
{
	for (struct task *task = first; task != NULL; task = await_task())
		task_run(task, task->run);
	return NULL;
}

void
task_spawn(struct task *task, call_fn *run)
{
	task->run = run;
	pthread_mutex_lock(&self.lock);
	bool taken = self.idle_threads > 0;
	if (taken) {
		self.idle_threads--;
		STAILQ_INSERT_TAIL(&self.queue, task, queue);
	}
	pthread_mutex_unlock(&self.lock);

	if (taken)
		pthread_cond_signal(&self.queued);
	else if (!thread_start(NULL, run_tasks, task))
		task_fail(task, &(struct error){
					.text = "the system allows no more "
						"threads; try again "
						"when other calls have ended"});
}

static void
report_progress(struct call *call, const char *message)
{
	tell_front(MSG_PROGRESS, task_of(call)->id, span_of(message));
}

static bool
start_task(struct message message)
{
	struct task *task = xcalloc(1, sizeof(*task) + message.body.len + 1);

	memcpy(task->bytes, message.body.data, message.body.len);
	if (!call_body_parse((struct span){task->bytes, message.body.len},
	                     &task->body)) {
		free(task);
		return false;
	}
	task->id = message.id;
	task->call.name = task->body.name;
	task->call.project = &self.project;
	task->call.unmasked = self.unmasked;
	task->call.progress = report_progress;
	pthread_mutex_lock(&self.lock);
	LIST_INSERT_HEAD(&self.tasks, task, all);
	pthread_mutex_unlock(&self.lock);
	self.start(task);
	return true;
}

static void
cancel_task(uint32_t id)
{
	struct task *task, *told = NULL;

	pthread_mutex_lock(&self.lock);
	LIST_FOREACH(task, &self.tasks, all) {
		if (task->id != id)
			continue;
		task->call.cancelled = true;
		told = task->on_cancel != NULL ? task : NULL;
	}
	pthread_mutex_unlock(&self.lock);
	if (told != NULL)
		told->on_cancel(told);
}

static bool
on_message(void *arg, struct message message)
{
	(void)arg;
	if (message.type == MSG_CALL)
		return start_task(message);
	cancel_task(message.id);
	return message.type == MSG_CANCEL;
}

void
worker_receive(void)
{
	enum peer_state state =
		message_receive(PROGRAM_CHANNEL, &self.in, on_message, NULL);

	if (state != PEER_OPEN)
		_exit(state == PEER_BREACH ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int
open_by_broker(const struct project *project, enum project_file file,
               const char *name, struct file_info *info, struct error *err)
{
	(void)project;
	return broker_open(PROGRAM_BROKER, file, name, info, err);
}

static void
open_many_by_broker(struct opening *openings, size_t count)
{
	broker_open_many(PROGRAM_BROKER, openings, count);
}

void
worker_refuse(const char *why)
{
	message_write(PROGRAM_CHANNEL, (struct message){.type = MSG_ERROR,
	                                                .body = span_of(why)});
	_exit(EXIT_FAILURE);
}

void
worker_begin(const struct policy *policy, task_fn *start)
{
	struct error err = {0};

	self.start = start;
	/* Each further arena would reserve 64 MiB of address space. */
	mallopt(M_ARENA_MAX, 1);
	if (!sandbox_enter(policy, NULL, &err))
		worker_refuse(err.text);
	tell_front(MSG_READY, 0, SPAN(""));
}

void
worker_write_settings(const struct role *role, struct buf *out)
{
	buf_printf(out, "%d%s", role->unmasked, role->project->root);
}

void
worker_main(const struct policy *policy, task_fn *start)
{
	struct span settings = program_begin();

	self.unmasked = span_starts(settings, "1");
	self.project =
		(struct project){.root = xstrdup(span_skip(settings, 1).data),
	                         .fd = -1,
	                         .open = open_by_broker,
	                         .open_many = open_many_by_broker};
	worker_begin(policy, start);
	for (;;)
		worker_receive();
}
