#include "atlas/privsep/worker.h"
#include "atlas/base/alloc.h"
#include "atlas/base/loop.h"
#include "atlas/base/thread.h"
#include "atlas/privsep/broker.h"
#include "atlas/privsep/channel.h"

#include <malloc.h>

#define IDLE_THREADS_MAX 4

/* A process is one worker. */
static struct {
	struct worker worker;
	struct project project;
	bool unmasked;
	pthread_mutex_t writing;

	pthread_mutex_t lock; /* of all that follows */
	LIST_HEAD(, job) jobs;
	STAILQ_HEAD(, job) queue;
	pthread_cond_t queued;
	size_t idle_threads; /* that no queued job counts on */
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
	if (!channel_write(PROGRAM_CHANNEL,
	                   (struct message){type, id, text}))
		_exit(EXIT_SUCCESS);
	pthread_mutex_unlock(&self.writing);
}

struct job *
job_of(struct call *call)
{
	return (struct job *)((char *)call - offsetof(struct job, call));
}

static void
answer_job(struct job *job, enum message_type type, struct span body)
{
	auto_buf struct buf refusal = {0};

	if (body.len > MESSAGE_MAX) {
		answer_write(&refusal,
		             &(struct error){.text = "the reply is too large"});
		type = MSG_FAILED;
		body = buf_span(&refusal);
	}
	tell_front(type, job->id, body);
	pthread_mutex_lock(&self.lock);
	LIST_REMOVE(job, all);
	pthread_mutex_unlock(&self.lock);
	json_decref(job->call.args);
	free(job);
}

void
job_finish(struct job *job, struct span text)
{
	answer_job(job, MSG_RESULT, text);
}

void
job_fail(struct job *job, const struct error *err)
{
	auto_buf struct buf body = {0};

	answer_write(&body, err);
	answer_job(job, MSG_FAILED, buf_span(&body));
}

void
job_run(struct job *job, call_fn *run)
{
	auto_buf struct buf out = {0};
	auto_error struct error err = {0};

	job->call.args =
		json_loadb(job->body.args.data, job->body.args.len, 0, NULL);
	if (!json_is_object(job->call.args))
		job_fail(job, &(struct error){.text = "invalid arguments"});
	else if (run(&job->call, &out, &err))
		job_finish(job, buf_span(&out));
	else
		job_fail(job, err.text != NULL
		                      ? &err
		                      : &(struct error){.text = "cancelled"});
}

/* NULL if enough threads are idle already. */
static struct job *
await_job(void)
{
	struct job *job = NULL;

	pthread_mutex_lock(&self.lock);
	if (self.idle_threads < IDLE_THREADS_MAX) {
		self.idle_threads++;
		while ((job = STAILQ_FIRST(&self.queue)) == NULL)
			pthread_cond_wait(&self.queued, &self.lock);
		STAILQ_REMOVE_HEAD(&self.queue, queue);
	}
	pthread_mutex_unlock(&self.lock);
	return job;
}

static void *
run_jobs(void *first)
{
	for (struct job *job = first; job != NULL; job = await_job())
		job_run(job, job->run);
	return NULL;
}

void
job_spawn(struct job *job, call_fn *run)
{
	job->run = run;
	pthread_mutex_lock(&self.lock);
	bool taken = self.idle_threads > 0;
	if (taken) {
		self.idle_threads--;
		STAILQ_INSERT_TAIL(&self.queue, job, queue);
	}
	pthread_mutex_unlock(&self.lock);

	if (taken)
		pthread_cond_signal(&self.queued);
	else if (!thread_start(NULL, run_jobs, job))
		job_fail(job, &(struct error){
				      .text = "the system allows no more "
					      "threads; try again "
					      "when other calls have ended"});
}

static void
report_progress(struct call *call, const char *message)
{
	tell_front(MSG_PROGRESS, job_of(call)->id, span_of(message));
}

static bool
start_job(struct message message)
{
	struct job *job = xcalloc(1, sizeof(*job) + message.body.len + 1);

	memcpy(job->bytes, message.body.data, message.body.len);
	if (!call_body_parse((struct span){job->bytes, message.body.len},
	                     &job->body)) {
		free(job);
		return false;
	}
	job->id = message.id;
	job->call.name = job->body.name;
	job->call.project = &self.project;
	job->call.unmasked = self.unmasked;
	job->call.progress = report_progress;
	pthread_mutex_lock(&self.lock);
	LIST_INSERT_HEAD(&self.jobs, job, all);
	pthread_mutex_unlock(&self.lock);
	self.worker.start(job);
	return true;
}

static void
cancel_job(uint32_t id)
{
	struct job *job, *told = NULL;

	pthread_mutex_lock(&self.lock);
	LIST_FOREACH(job, &self.jobs, all) {
		if (job->id != id)
			continue;
		job->call.cancelled = true;
		told = job->on_cancel != NULL ? job : NULL;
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
		return start_job(message);
	cancel_job(message.id);
	return message.type == MSG_CANCEL;
}

static void
on_ended(void *arg, bool breach)
{
	(void)arg;
	_exit(breach ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void
open_by_broker(const struct project *project, enum project_file file,
               struct opening *openings, size_t count)
{
	(void)project;
	broker_open_many(PROGRAM_BROKER, file, openings, count);
}

void
worker_refuse(const char *why)
{
	channel_write(PROGRAM_CHANNEL, (struct message){.type = MSG_ERROR,
	                                        .body = span_of(why)});
	_exit(EXIT_FAILURE);
}

void
worker_serve(const struct worker *worker)
{
	static const struct channel_handlers handlers = {.message = on_message,
	                                                 .ended = on_ended};
	struct event_base *base =
		worker->base != NULL ? worker->base : loop_new_polling();
	struct error err = {0};

	self.worker = *worker;
	/* Each further arena would reserve 64 MiB of address space. */
	mallopt(M_ARENA_MAX, 1);
	channel_new(base, PROGRAM_CHANNEL, &handlers, NULL);
	if (!sandbox_enter(worker->policy, NULL, &err))
		worker_refuse(err.text);
	tell_front(MSG_READY, 0, SPAN(""));
	event_base_dispatch(base);
	_exit(EXIT_FAILURE);
}

void
worker_write_settings(const struct role *role, struct buf *out)
{
	buf_printf(out, "%d%s", role->unmasked, role->project->root);
}

void
worker_main(const struct policy *policy, void (*start)(struct job *job))
{
	struct span settings = program_begin();

	self.unmasked = span_starts(settings, "1");
	self.project =
		(struct project){.root = xstrdup(span_skip(settings, 1).data),
	                         .fd = -1,
	                         .open = open_by_broker};
	worker_serve(&(struct worker){.policy = policy, .start = start});
}
