#include "log/search/scan_parallel.h"
#include "atlas/base/alloc.h"
#include "atlas/base/thread.h"
#include "log/search/prefilter.h"
#include "log/store/block_index.h"

#include <sched.h>

#define TASK_BLOCKS ((size_t)64)
#define BLOCKS_PER_THREAD 16
#define THREADS_MAX 4

/* Between all calls, of which hundreds may wake at once. */
#define ALL_THREADS_MAX 8

struct scan_task {
	struct block_range job;
	struct block *blocks;
};

struct scan_queue {
	struct scan_task *tasks;
	size_t count, block_count;
	const struct filter *filter;
	atomic_size_t next;
};

struct scan_thread {
	struct scan_queue *queue;
	pthread_t thread;
	struct filter_state *state;
	struct log_view view;
	struct error err;
};

static size_t processors = 1;
static atomic_int running;

static void
count_processors(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		processors = (size_t)CPU_COUNT(&allowed);
}

static bool
lacks_verdict(const struct scan_task *task, size_t block)
{
	return task->job.verdicts != NULL &&
	       task->job.verdicts[block] == BLOCK_UNJUDGED;
}

static bool
is_scanned(const struct scan_task *task, size_t block)
{
	return task->blocks[block].known && !lacks_verdict(task, block);
}

static void
scan_block(struct scan_thread *self, const struct scan_task *task, size_t block)
{
	struct log_file *log = task->job.log;
	size_t from = block * LOG_BLOCK, to = from + LOG_BLOCK;
	struct span lines = log_read_lines(log, &self->view, from, to);

	if (!task->blocks[block].known)
		task->blocks[block] = index_summary(
			lines,
			count_newlines(log_read(log, &self->view, from, to)));
	if (!lacks_verdict(task, block))
		return;

	struct span rest = filter_skip(self->state, lines);
	size_t first =
		rest.len > 0 ? log_view_offset(&self->view, rest.data) : to;
	bool likely = first < to &&
	              filter_may_take(self->state, log, first, to, &self->err);
	if (self->err.text == NULL)
		task->job.verdicts[block] =
			likely ? (uint8_t)(BLOCK_LIKELY +
		                           (first - from) / BLOCK_PART)
			       : BLOCK_CLEAR;
}

static void
run_task(struct scan_thread *self, const struct scan_task *task)
{
	for (size_t i = task->job.first;
	     i < task->job.end && self->err.text == NULL; i++)
		if (!is_scanned(task, i))
			scan_block(self, task, i);
}

static void *
run_tasks(void *arg)
{
	struct scan_thread *self = arg;
	struct scan_queue *queue = self->queue;

	running++;
	if (queue->filter != NULL)
		self->state = filter_state_new(queue->filter);
	for (size_t i; (i = queue->next++) < queue->count;) {
		if (queue->filter == NULL ||
		    filter_in_time(queue->filter, &self->err))
			run_task(self, &queue->tasks[i]);
		if (self->err.text != NULL)
			queue->next = queue->count;
	}
	running--;
	filter_state_free(self->state);
	buf_free(&self->view.memory);
	return NULL;
}

static void
add_tasks(struct scan_queue *queue, const struct block_range *job)
{
	struct scan_task task = {.job = *job, .blocks = index_blocks(job->log)};

	for (size_t at = job->first; at < job->end; at++) {
		if (is_scanned(&task, at))
			continue;
		task.job.first = at;
		while (at + 1 < job->end && (at + 1) % TASK_BLOCKS != 0 &&
		       !is_scanned(&task, at + 1))
			at++;
		task.job.end = at + 1;
		queue->block_count += task.job.end - task.job.first;
		*array_push(queue->tasks, queue->count) = task;
	}
}

bool
scan_parallel(const struct block_range *jobs, size_t count,
              const struct filter *filter, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct scan_queue queue = {.filter = filter};
	struct scan_thread threads[THREADS_MAX] = {{.queue = &queue}};
	size_t started = 1;

	pthread_once(&once, count_processors);
	for (size_t i = 0; i < count; i++)
		add_tasks(&queue, &jobs[i]);
	for (; started < THREADS_MAX && started < processors &&
	       started < queue.count && running < ALL_THREADS_MAX &&
	       started <= queue.block_count / BLOCKS_PER_THREAD;
	     started++) {
		struct scan_thread *helper = &threads[started];

		helper->queue = &queue;
		if (!thread_start(&helper->thread, run_tasks, helper))
			break;
	}
	run_tasks(&threads[0]);

	bool ok = true;
	for (size_t i = 0; i < started; i++) {
		if (i > 0)
			pthread_join(threads[i].thread, NULL);
		if (ok && threads[i].err.text != NULL) {
			ok = error_set(err, "%s", threads[i].err.text);
			err->code = threads[i].err.code;
		}
		error_clear(&threads[i].err);
	}
	free(queue.tasks);
	return ok;
}
