/*
 * Long stretches are mapped rather than read, so that the sieve works while it
 * waits for memory instead of after a copy. Nothing but skimming and summing up
 * touches a mapping: it changes with its log, and faults if the log is cut.
 */
#include "log/search/scan_parallel.h"
#include "atlas/base/alloc.h"
#include "atlas/base/thread.h"
#include "atlas/log/block_index.h"
#include "log/search/prefilter.h"

#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#define TASK_BLOCKS ((size_t)64)
#define MAP_FROM_BLOCKS 6 /* fewer are quicker to read */
#define BLOCKS_PER_THREAD 16
#define THREADS_MAX 4

/* Between all calls, of which hundreds may wake at once. */
#define SURVEYORS_MAX 8

struct task {
	struct survey_job job;
	struct block *blocks;
};

struct team {
	struct task *tasks;
	size_t count, block_count;
	const struct filter *filter;
	atomic_size_t next;
};

struct surveyor {
	struct team *team;
	pthread_t thread;
	struct sifter *sifter;
	struct log_view view;
	struct span mapping;
	sigjmp_buf cut;
	struct error err;
};

static __thread struct surveyor *this_surveyor;
static size_t processors = 1;
static atomic_int surveying;

static void
on_bus_error(int number, siginfo_t *info, void *context)
{
	struct surveyor *self = this_surveyor;

	(void)context;
	if (self != NULL && info->si_code > 0 &&
	    (uintptr_t)info->si_addr - (uintptr_t)self->mapping.data <
	            self->mapping.len)
		siglongjmp(self->cut, 1);
	fatal("signal %d", number);
}

static void
prepare_process(void)
{
	struct sigaction action = {.sa_sigaction = on_bus_error,
	                           .sa_flags = SA_SIGINFO | SA_NODEFER};
	cpu_set_t allowed;

	sigaction(SIGBUS, &action, NULL);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		processors = (size_t)CPU_COUNT(&allowed);
}

static bool
lacks_verdict(const struct task *task, size_t block)
{
	return task->job.verdicts != NULL &&
	       task->job.verdicts[block] == BLOCK_UNJUDGED;
}

static bool
is_surveyed(const struct task *task, size_t block)
{
	return task->blocks[block].known && !lacks_verdict(task, block);
}

static void
survey_block(struct surveyor *self, const struct task *task, size_t block)
{
	struct log_file *log = task->job.log;
	size_t from = block * LOG_BLOCK, to = from + LOG_BLOCK;
	struct span lines = log_read_lines(log, &self->view, from, to);
	struct span bytes = log_read(log, &self->view, from, to);
	/* A line that ends past the block is swept, but not its newline. */
	bool overhangs = lines.len > 0 && span_end(lines) > span_end(bytes);
	size_t newlines;

	if (overhangs)
		bytes = span_between(bytes.data,
		                     span_end(lines) - span_ends(lines, "\n"));
	if (!lacks_verdict(task, block)) {
		task->blocks[block] =
			index_summary(lines, sieve_count_newlines(bytes));
		return;
	}

	struct span rest = sifter_skim(self->sifter, lines, bytes, &newlines);
	if (!task->blocks[block].known)
		task->blocks[block] = index_summary(lines, newlines);

	size_t first =
		rest.len > 0 ? log_view_offset(&self->view, rest.data) : to;
	bool likely = first < to &&
	              sifter_may_take(self->sifter, log, first, to, &self->err);
	if (self->err.text == NULL)
		task->job.verdicts[block] =
			likely ? (uint8_t)(BLOCK_LIKELY +
		                           (first - from) / BLOCK_PART)
			       : BLOCK_CLEAR;
}

/* If this fails, the view reads the blocks as it would any others. */
static void
map_task(struct surveyor *self, const struct survey_job *job)
{
	struct log_file *log = job->log;
	size_t from = (job->first > 0 ? job->first - 1 : 0) * LOG_BLOCK;
	size_t to = (job->end + 1) * LOG_BLOCK;
	size_t len = (to < log->size ? to : log->size) - from;
	int fd = log_file_borrow(log);
	void *data = mmap(NULL, len, PROT_READ, MAP_PRIVATE, fd, (off_t)from);

	log_file_release(log, fd);
	if (data == MAP_FAILED)
		return;
	self->mapping = self->view.bytes = (struct span){data, len};
	self->view.log = log;
	self->view.offset = from;
}

static void
survey_blocks(struct surveyor *self, const struct task *task)
{
	for (size_t i = task->job.first;
	     i < task->job.end && self->err.text == NULL; i++)
		if (!is_surveyed(task, i))
			survey_block(self, task, i);
}

static void
run_task(struct surveyor *self, const struct task *task)
{
	if (task->job.end - task->job.first >= MAP_FROM_BLOCKS &&
	    surveying <= SURVEYORS_MAX)
		map_task(self, &task->job);
	if (sigsetjmp(self->cut, 0) == 0)
		survey_blocks(self, task);
	else
		task->job.log->changed = true;
	if (self->mapping.len > 0)
		munmap((void *)self->mapping.data, self->mapping.len);
	self->mapping.len = 0;
	self->view.log = NULL;
}

static void *
run_tasks(void *arg)
{
	struct surveyor *self = this_surveyor = arg;
	struct team *team = self->team;

	surveying++;
	if (team->filter != NULL)
		self->sifter = sifter_new(team->filter);
	for (size_t i; (i = team->next++) < team->count;) {
		if (team->filter == NULL ||
		    filter_in_time(team->filter, &self->err))
			run_task(self, &team->tasks[i]);
		if (self->err.text != NULL)
			team->next = team->count;
	}
	surveying--;
	sifter_free(self->sifter);
	buf_free(&self->view.memory);
	return this_surveyor = NULL;
}

/* Tasks end at round offsets, where the kernel can map large pages. */
static void
add_tasks(struct team *team, const struct survey_job *job)
{
	struct task task = {.job = *job, .blocks = index_blocks(job->log)};

	for (size_t at = job->first; at < job->end; at++) {
		if (is_surveyed(&task, at))
			continue;
		task.job.first = at;
		while (at + 1 < job->end && (at + 1) % TASK_BLOCKS != 0 &&
		       !is_surveyed(&task, at + 1))
			at++;
		task.job.end = at + 1;
		team->block_count += task.job.end - task.job.first;
		*array_push(team->tasks, team->count) = task;
	}
}

bool
survey(const struct survey_job *jobs, size_t count, const struct filter *filter,
       struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct team team = {.filter = filter};
	struct surveyor surveyors[THREADS_MAX] = {{.team = &team}};
	size_t started = 1;

	pthread_once(&once, prepare_process);
	for (size_t i = 0; i < count; i++)
		add_tasks(&team, &jobs[i]);
	for (; started < THREADS_MAX && started < processors &&
	       started < team.count && surveying < SURVEYORS_MAX &&
	       started <= team.block_count / BLOCKS_PER_THREAD;
	     started++) {
		struct surveyor *helper = &surveyors[started];

		helper->team = &team;
		if (!thread_start(&helper->thread, run_tasks, helper))
			break;
	}
	run_tasks(&surveyors[0]);

	bool ok = true;
	for (size_t i = 0; i < started; i++) {
		if (i > 0)
			pthread_join(surveyors[i].thread, NULL);
		if (ok && surveyors[i].err.text != NULL) {
			ok = error_set(err, "%s", surveyors[i].err.text);
			err->code = surveyors[i].err.code;
		}
		error_clear(&surveyors[i].err);
	}
	free(team.tasks);
	return ok;
}
