#include "log/search/scan_parallel.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/thread.h"
#include "log/search/log_map.h"

#include <sched.h>
#include <sys/param.h>
#include <time.h>

/* Only reading shows how much an index leaves, so helpers start this late. */
#define ALONE_US 200
#define WORTH_US 800 /* of work left, at the pace so far */
#define HELPERS_MAX 7
#define PROCESSORS_MAX 4

/* Fewer bytes are quicker to read than to map. */
#define MAP_MIN_BYTES (6 * LOG_BLOCK)

/* Between all calls, of which hundreds may wake at once. */
#define ALL_THREADS_MAX 8

struct scan_queue {
	struct scan_task *tasks;
	size_t count;
	const struct filter *filter;
	atomic_size_t next;
	struct scan_thread *helpers;
	size_t started;
	int64_t began_us, began_cpu_us;
};

struct scan_thread {
	struct scan_queue *queue;
	pthread_t thread;
	struct filter_state *state;
	struct log_view view, map;
	bool alone; /* it has yet to start the helpers */
	struct error err;
};

/* What the index says of the chunk that a task is in. */
struct chunk_facts {
	uint64_t
		wanted; /* the blocks that the filter may take something from */
	uint64_t masked;
	size_t listed; /* so many of its blocks have their errors listed */
	struct buf errors;
};

static atomic_int running;

static void *run_tasks(void *arg);

/* More threads than processors help if they mostly wait for the disk. */
static size_t
helpers_wanted(const struct scan_queue *queue, int64_t elapsed_us)
{
	cpu_set_t allowed;

	if (clock_read_us(CLOCK_THREAD_CPUTIME_ID) - queue->began_cpu_us <
	    elapsed_us / 2)
		return HELPERS_MAX;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return 0;
	return (size_t)MIN(CPU_COUNT(&allowed), PROCESSORS_MAX) - 1;
}

static void
consider_helpers(struct scan_thread *self)
{
	struct scan_queue *queue = self->queue;
	int64_t elapsed_us =
		self->alone ? clock_read_us(CLOCK_MONOTONIC) - queue->began_us
			    : 0;

	size_t begun = queue->next;

	if (elapsed_us < ALONE_US || begun >= queue->count ||
	    (size_t)elapsed_us * (queue->count - begun) < WORTH_US * begun)
		return;
	self->alone = false;
	for (size_t wanted = helpers_wanted(queue, elapsed_us);
	     queue->started < wanted &&
	     queue->next + queue->started < queue->count &&
	     running < ALL_THREADS_MAX;
	     queue->started++) {
		struct scan_thread *helper = &queue->helpers[queue->started];

		helper->queue = queue;
		if (!thread_start(&helper->thread, run_tasks, helper))
			break;
	}
}

static struct chunk_facts
consult_index(const struct scan_task *task, const struct filter *filter)
{
	struct chunk_facts facts = {.wanted = UINT64_MAX, .masked = UINT64_MAX};

	if (task->index == NULL)
		return facts;

	const struct filter_terms *terms = filter_terms_of(filter);
	CLEANUP(chunk_close)
	struct chunk_reader chunk =
		chunk_open(task->index, task->from / CHUNK_BYTES);
	size_t first = task->from % CHUNK_BYTES / LOG_BLOCK;
	size_t last = (task->to - 1) % CHUNK_BYTES / LOG_BLOCK;
	uint64_t indexed =
		chunk.blocks > 0 ? UINT64_MAX >> (64 - chunk.blocks) : 0;

	if (terms->level == LEVEL_ERROR) {
		if (chunk_errors(&chunk, &facts.errors))
			facts.listed = chunk.blocks;
	} else if (terms->level != LEVEL_NONE) {
		facts.wanted = chunk_row(ROW_WARNING, &chunk);
	} else {
		uint64_t asked = indexed & UINT64_MAX << first &
		                 UINT64_MAX >> (63 - last);

		facts.wanted = ~asked | gram_query_run(filter_grams(filter),
		                                       asked, chunk.number,
		                                       chunk_row, &chunk);
		if (terms->unmasked || (facts.wanted & asked) != 0)
			facts.masked = chunk_row(ROW_MASKED, &chunk);
		/* The filters say nothing of text that masking would hide. */
		facts.wanted |= terms->unmasked ? facts.masked : 0;
	}
	return facts;
}

/*
 * Takes the listed errors of the input's block off the end of the list. If all
 * of them are wanted they may be the answer; else they narrow the input.
 */
static void
use_errors(struct scan_task *task, struct buf *errors,
           struct filter_input *input, bool all_wanted)
{
	const struct index_error *list = (const void *)errors->data;
	size_t chunk = input->from / CHUNK_BYTES;
	size_t column = input->from % CHUNK_BYTES / LOG_BLOCK;
	size_t end = errors->len / sizeof(*list), from = input->to, to = 0;

	while (end > 0 && list[end - 1].head / LOG_BLOCK > column)
		end--;

	size_t first = end;
	for (; first > 0 && list[first - 1].head / LOG_BLOCK == column;
	     first--) {
		struct log_finding finding =
			index_error_finding(&list[first - 1], chunk);

		all_wanted &= (task->found.merging || finding.count == 1) &&
		              finding.trace.end <= task->log->size;
		from = MIN(from, finding.first);
		to = MAX(to, finding.trace.head + 1);
	}
	for (size_t i = first; all_wanted && i < end; i++) {
		struct log_finding finding =
			index_error_finding(&list[i], chunk);

		findings_add(&task->found, &finding);
	}
	errors->len = first * sizeof(*list);
	input->from = MAX(input->from, from);
	input->to = all_wanted ? 0 : MIN(input->to, to);
}

/* Scans the part of the task that lies in its last block. */
static void
scan_block(struct scan_thread *self, struct scan_task *task,
           struct chunk_facts *facts)
{
	const struct filter *filter = self->queue->filter;
	size_t block = (task->to - 1) / LOG_BLOCK,
	       column = block % CHUNK_BLOCKS;
	struct filter_input input = {
		.log = task->log,
		.view = &self->view,
		.from = MAX(task->from, block * LOG_BLOCK),
		.to = task->to,
		.floor = task->floor,
		.no_secrets = (facts->masked >> column & 1) == 0};
	bool whole = input.from == block * LOG_BLOCK &&
	             input.to == MIN(input.from + LOG_BLOCK, task->log->size);

	task->to = input.from;
	/* The index knows of no floor. */
	if (column < facts->listed &&
	    (task->floor == 0 || input.from >= task->floor + TRACE_MARGIN))
		use_errors(task, &facts->errors, &input,
		           whole && filter_is_plain(filter));
	if ((facts->wanted >> column & 1) == 0 || input.from >= input.to)
		return;

	bool unknown = whole && task->summaries != NULL &&
	               !task->summaries[block].known;
	struct log_view *first =
		self->map.log != NULL ? &self->map : &self->view;

	consider_helpers(self);
	if (filter != NULL && !filter_in_time(filter, &self->err))
		return;
	if (filter != NULL && first == &self->map) {
		struct span rest = filter_skip(
			self->state,
			log_read_lines(task->log, first, input.from, input.to));

		input.from = rest.len > 0 ? log_view_offset(first, rest.data)
		                          : input.to;
	}
	if (unknown)
		task->summaries[block] = index_summary(task->log, first, block);
	if (filter != NULL && input.from < input.to)
		filter_run(self->state, &input, &task->found, &self->err);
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
		struct scan_task *task = &queue->tasks[i];
		struct chunk_facts facts = consult_index(task, queue->filter);

		consider_helpers(self);
		if (task->summaries != NULL &&
		    task->to - task->from >= MAP_MIN_BYTES)
			log_map(task->log, &self->map,
			        task->from - (task->from > 0),
			        task->to + LOG_BLOCK);
		while (task->to > task->from && self->err.text == NULL &&
		       task->found.count < task->enough)
			scan_block(self, task, &facts);
		log_unmap(&self->map);
		buf_free(&facts.errors);
		if (self->err.text != NULL)
			queue->next = queue->count;
	}
	running--;
	filter_state_free(self->state);
	buf_free(&self->view.memory);
	return NULL;
}

bool
scan_parallel(struct scan_task *tasks, size_t count,
              const struct filter *filter, struct error *err)
{
	struct scan_thread threads[1 + HELPERS_MAX] = {0};
	struct scan_queue queue = {.tasks = tasks,
	                           .count = count,
	                           .filter = filter,
	                           .helpers = threads + 1};
	bool ok = true;

	threads[0].queue = &queue;
	threads[0].alone = count > 1;
	if (count > 1) {
		queue.began_us = clock_read_us(CLOCK_MONOTONIC);
		queue.began_cpu_us = clock_read_us(CLOCK_THREAD_CPUTIME_ID);
	}
	run_tasks(&threads[0]);
	for (size_t i = 0; i <= queue.started; i++) {
		if (i > 0)
			pthread_join(threads[i].thread, NULL);
		if (ok && threads[i].err.text != NULL) {
			error_clear(err);
			*err = threads[i].err;
			ok = false;
		} else {
			error_clear(&threads[i].err);
		}
	}
	return ok;
}
