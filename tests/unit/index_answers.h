/* For comparing the scanner's answers with an index and without. */
#ifndef ATLAS_TESTS_INDEX_ANSWERS_H
#define ATLAS_TESTS_INDEX_ANSWERS_H

#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "log/index/index_file.h"
#include "log/index/indexer.h"
#include "log/search/scan.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define WRITTEN_S 1800000000

/* Replaces what a file holds. Each version has a time of its own. */
static inline void
write_version(int fd, struct span text, long version)
{
	const struct timespec time = {WRITTEN_S, version};

	if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    !io_write_all(fd, text) ||
	    futimens(fd, (struct timespec[]){time, time}) < 0)
		fatal("cannot write a file in memory");
}

static inline void
read_whole(int fd, struct buf *out)
{
	out->len = 0;
	lseek(fd, 0, SEEK_SET);
	io_read_all(fd, SIZE_MAX, out);
}

static inline void
index_fully(int text, int index, bool closed)
{
	while (indexer_step(text, index, closed))
		continue;
}

/* With index -1 it has none. Free it with close_log(). */
static inline struct log_file
open_log(int text, int index)
{
	struct stat stat;

	fstat(text, &stat);

	struct log_file log = {.stem = "a",
	                       .times_checked = true,
	                       .fd = text,
	                       .size = (size_t)stat.st_size,
	                       .written_s = WRITTEN_S,
	                       .info.modified_ns = stat.st_mtim.tv_sec *
	                                                   INT64_C(1000000000) +
	                                           stat.st_mtim.tv_nsec};
	index_attach(&log, index >= 0 ? dup(index) : -1);
	return log;
}

static inline void
close_log(struct log_file *log)
{
	/* These logs have no identity, so nothing of them may be cached. */
	log->changed = true;
	index_close(log);
	buf_free(&log->view.memory);
}

struct question {
	struct filter_terms terms;
	size_t from, to; /* to is from the end */
	int64_t since;
};

struct tally {
	uint64_t signature;
	size_t count, oldest;
};

static inline void
add_to_tally(struct tally *tally, const struct scan_hit *hit)
{
	tally->signature = hit->signature;
	tally->count += hit->count;
	tally->oldest = hit->trace.head;
}

/* All that a caller can learn of a scan. False if the scan failed. */
static inline bool
answer(int text, int index, const struct question *question, struct buf *out)
{
	CLEANUP(close_log) struct log_file log = open_log(text, index);
	auto_error struct error err = {0};
	struct scan_range range = {
		.log = &log,
		.from = question->from,
		.to = log.size > question->to ? log.size - question->to : 0};
	struct filter *filter = filter_new(&question->terms, &err);
	auto_scan struct scan *scan =
		filter != NULL ? scan_new(&range, 1, filter, question->since)
			       : NULL;
	auto_free struct tally *tallies = NULL;
	size_t count = 0;

	for (struct scan_hit hit;
	     scan != NULL && scan_next(scan, &hit, &err);) {
		const struct trace *trace = &hit.trace;
		size_t at = 0;

		hit.signature *= question->terms.signatures;
		while (at < count && tallies[at].signature != hit.signature)
			at++;
		if (at == count || !question->terms.signatures)
			buf_printf(out,
			           "%zu: %zu %zu %zu %zu %zu %d %d %" PRId64
			           "\n",
			           index_lines_before(&log, trace->head),
			           trace->start, trace->head, trace->end,
			           trace->cause, trace->origin, trace->level,
			           trace->stream, hit.time);
		add_to_tally(at < count ? &tallies[at]
		                        : array_push(tallies, count),
		             &hit);
	}
	for (size_t i = 0; i < count; i++)
		buf_printf(out, "%" PRIx64 " x%zu from %zu\n",
		           tallies[i].signature, tallies[i].count,
		           tallies[i].oldest);
	return err.text == NULL;
}

/* The reference has no index and merges nothing. */
static inline bool
answers_alike(int text, int index, struct question question)
{
	auto_buf struct buf with = {0};
	auto_buf struct buf without = {0};
	bool answered = answer(text, index, &question, &with);

	question.terms.merged = false;
	if (!answer(text, -1, &question, &without))
		return true;
	return answered && strcmp(buf_string(&with), buf_string(&without)) == 0;
}

#endif
