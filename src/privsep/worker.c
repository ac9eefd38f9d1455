#include "atlas/privsep/worker.h"
#include "atlas/base/alloc.h"
#include "atlas/base/thread.h"
#include "atlas/privsep/grants.h"
#include "atlas/privsep/message_io.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#define IDLE_THREADS_MAX 4

/* A process is one worker. */
static struct {
	task_fn *start;
	struct project project;
	bool unmasked;
	int epoll;
	atomic_size_t idle_threads;
	pthread_mutex_t writing;

	pthread_mutex_t lock; /* of the tasks */
	LIST_HEAD(, task) tasks;
} self = {
	.writing = PTHREAD_MUTEX_INITIALIZER,
	.lock = PTHREAD_MUTEX_INITIALIZER,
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

static void
report_progress(struct call *call, const char *message)
{
	tell_front(MSG_PROGRESS, task_of(call)->id, span_of(message));
}

static struct task *
new_task(struct message message)
{
	struct task *task = xcalloc(1, sizeof(*task) + message.body.len + 1);

	memcpy(task->bytes, message.body.data, message.body.len);
	if (!call_body_parse((struct span){task->bytes, message.body.len},
	                     &task->body))
		_exit(EXIT_FAILURE);
	task->id = message.id;
	task->call.name = task->body.name;
	task->call.project = &self.project;
	task->call.unmasked = self.unmasked;
	task->call.progress = report_progress;
	pthread_mutex_lock(&self.lock);
	LIST_INSERT_HEAD(&self.tasks, task, all);
	pthread_mutex_unlock(&self.lock);
	return task;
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

/* The task that the message starts, if it does. */
static struct task *
take_message(struct message message)
{
	if (message.type == MSG_CALL)
		return new_task(message);
	if (message.type != MSG_CANCEL)
		_exit(EXIT_FAILURE);
	cancel_task(message.id);
	return NULL;
}

static void
exit_unless_open(enum peer_state state)
{
	if (state != PEER_OPEN)
		_exit(state == PEER_BREACH ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool
on_message(void *arg, struct message message)
{
	struct task *task = take_message(message);

	(void)arg;
	if (task != NULL)
		self.start(task);
	return true;
}

void
worker_receive(void)
{
	static struct buf in;

	exit_unless_open(
		message_receive(PROGRAM_CHANNEL, &in, on_message, NULL));
}

static void
check_epoll(long result)
{
	if (result < 0)
		fatal("cannot wait for calls: %s", strerror(errno));
}

/* The next message wakes one idle thread, and no other until it is rearmed. */
static void
arm_channel(int operation)
{
	struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT};

	check_epoll(epoll_ctl(self.epoll, operation, PROGRAM_CHANNEL, &event));
}

/* Leader/followers: the thread that reads a call runs it too. */
static void
serve_call(void)
{
	struct task *task = NULL;

	while (task == NULL) {
		auto_buf struct buf in = {0};
		struct message message;

		check_epoll(TEMP_FAILURE_RETRY(epoll_wait(
			self.epoll, &(struct epoll_event){0}, 1, -1)));
		exit_unless_open(message_read(PROGRAM_CHANNEL, &in, &message));
		task = take_message(message);
		self.idle_threads -= task != NULL;
		arm_channel(EPOLL_CTL_MOD);
	}
	self.start(task);
}

static void *
serve_while_needed(void *arg)
{
	for (serve_call(); self.idle_threads < IDLE_THREADS_MAX; serve_call())
		self.idle_threads++;
	return arg;
}

void
task_run_long(struct task *task, call_fn *run)
{
	if (atomic_compare_exchange_strong(&self.idle_threads, &(size_t){0},
	                                   1) &&
	    !thread_start(NULL, serve_while_needed, NULL)) {
		self.idle_threads--;
		task_fail(task, &(struct error){
					.text = "the system allows no more "
						"threads; try again "
						"when other calls have ended"});
		return;
	}
	task_run(task, run);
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
	self.epoll = epoll_create1(EPOLL_CLOEXEC);
	arm_channel(EPOLL_CTL_ADD);
	worker_begin(policy, start);
	for (;;) {
		self.idle_threads++;
		serve_call();
	}
}
