/*
 * NAME.log is opened first, then the directory is listed, then NAME.prev.log is
 * opened. Text only ever moves in that direction and a times file never moves,
 * so no segment that is older than the first file can be missed.
 */
#include "log/store/history.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/project/names.h"
#include "log/index/indexer.h"

#include <inttypes.h>

#define LISTED_MAX 100000

/* At most this many segments are not yet in history, barring damage. */
#define CANDIDATES_MAX 8

char *
history_path(const char *stem, struct segment_id id, const char *suffix)
{
	return xasprintf("%s/%" PRIu32 ".%" PRIu32 "%s", stem, id.run, id.part,
	                 suffix);
}

static void
truncate_to(struct history *history, size_t count)
{
	while (history->count > count) {
		struct segment *last = &history->segments[--history->count];

		times_close(&last->times);
		cleanup_close(&last->fd);
	}
}

void
history_free(struct history *history)
{
	truncate_to(history, 0);
	free(steal(&history->segments));
	if (history->current.place == PLACE_CURRENT)
		cleanup_close(&history->current.fd);
}

static bool
take_number(struct span *name, uint32_t *number)
{
	struct span digits;
	uint64_t value;

	if (!span_split(name, '.', &digits) || !span_to_u64(digits, &value) ||
	    value >= INT32_MAX || (digits.len > 1 && digits.data[0] == '0'))
		return false;
	*number = (uint32_t)value;
	return true;
}

static bool
list_name(void *arg, const char *text)
{
	struct history *history = arg;
	struct span name = span_of(text);
	struct segment segment = {.fd = -1};

	if (take_number(&name, &segment.id.run) &&
	    take_number(&name, &segment.id.part)) {
		segment.archived = span_is(name, &SUFFIX_LOG[1]);
		segment.indexed = span_is(name, &SUFFIX_INDEX[1]);
		*array_push(history->segments, history->count) = segment;
	}
	return history->count < LISTED_MAX;
}

static int
compare_segments(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return segment_id_compare(a->id, b->id);
}

static bool
list(struct history *history, struct error *err)
{
	auto_close int fd = project_open(history->project, FILE_HISTORY,
	                                 history->stem, NULL, err);
	struct segment *segments;
	size_t kept = 0;

	if (fd < 0 && (err->code == EMFILE || err->code == ENFILE))
		return false;
	error_clear(err);
	history->stored = fd >= 0 && io_list(fd, list_name, history);
	if ((segments = history->segments) == NULL)
		return true;
	qsort(segments, history->count, sizeof(*segments), compare_segments);
	for (size_t i = 0; i < history->count; i++)
		if (kept > 0 &&
		    compare_segments(&segments[kept - 1], &segments[i]) == 0) {
			segments[kept - 1].archived |= segments[i].archived;
			segments[kept - 1].indexed |= segments[i].indexed;
		} else {
			segments[kept++] = segments[i];
		}
	history->count = kept;
	return true;
}

static bool
open_live(const struct history *history, struct live_file *file,
          struct error *err)
{
	auto_free char *name =
		names_log(history->stem, file->place == PLACE_PREVIOUS);

	file->fd = project_open(history->project, FILE_LOG, name, &file->info,
	                        err);
	if (file->fd < 0 && err->code != ENOENT)
		return false;
	error_clear(err);
	return true;
}

static void
close_live(struct live_file *file)
{
	cleanup_close(&file->fd);
}

static bool
is_file(const struct file_info *info, uint64_t inode, int64_t born_ns)
{
	return info->inode == inode && info->born_ns == born_ns;
}

static struct segment *
placed(const struct history *history, enum segment_place place)
{
	for (size_t i = history->count; i-- > 0;)
		if (history->segments[i].place == place)
			return &history->segments[i];
	return NULL;
}

/* Nothing is newer than NAME.log: what seems so is being made. */
static void
assign(struct history *history, struct segment *segment, struct live_file *file)
{
	segment->place = file->place;
	segment->fd = steal_fd(&file->fd);
	segment->info = file->info;
	if (file->place == PLACE_CURRENT)
		truncate_to(history, (size_t)(segment - history->segments) + 1);
}

/* The segment with that id, which is added if there is none. */
static struct segment *
find_or_add(struct history *history, struct segment_id id)
{
	size_t at = history->count;

	while (at > 0 &&
	       segment_id_compare(history->segments[at - 1].id, id) > 0)
		at--;
	if (at > 0 && segment_id_compare(history->segments[at - 1].id, id) == 0)
		return &history->segments[at - 1];
	array_push(history->segments, history->count);
	memmove(&history->segments[at + 1], &history->segments[at],
	        (history->count - 1 - at) * sizeof(struct segment));
	history->segments[at] =
		(struct segment){.id = id, .fd = -1, .probed = true};
	return &history->segments[at];
}

static bool
is_vacant(const struct segment *segment)
{
	return !segment->archived && segment->place == PLACE_HISTORY;
}

typedef bool match_fn(struct segment *segment, const struct live_file *file);

/* Gives the file to the newest segment that has no text and matches. */
static void
bind(struct history *history, struct live_file *file, match_fn *matches)
{
	size_t tried = 0;

	for (size_t i = history->count;
	     i-- > 0 && file->fd >= 0 && tried < CANDIDATES_MAX &&
	     history->segments[i].place != PLACE_PREVIOUS;) {
		struct segment *segment = &history->segments[i];

		if (!is_vacant(segment))
			continue;
		if (!segment->probed)
			segment->times = times_open(history->project,
			                            history->stem, segment->id);
		segment->probed = true;
		tried++;
		if (matches(segment, file))
			assign(history, segment, file);
	}
}

static bool
header_names(struct segment *segment, const struct live_file *file)
{
	const struct times_header *header =
		segment->times != NULL ? times_header(segment->times) : NULL;

	return segment->bound =
	               header != NULL &&
	               is_file(&file->info, header->inode, header->born_ns);
}

/* The directory was copied, or the segment's header is torn. */
static bool
may_be(struct segment *segment, const struct live_file *file)
{
	char start[LINE_PREFIX_LEN];
	ssize_t len = pread(file->fd, start, sizeof(start), 0);
	struct time_mark first;

	if (segment->times == NULL)
		return true;
	if (!times_after(segment->times, 0, &first))
		return len == 0;
	return len > 0 && times_agree(segment->times, first,
	                              (struct span){start, (size_t)len});
}

static void
bind_by_journal(struct history *history, struct live_file *file,
                const struct journal *journal)
{
	for (size_t i = journal->count; i-- > 0 && file->fd >= 0;) {
		const struct journal_event *event = &journal->events[i];

		if (!is_file(&file->info, event->inode, event->born_ns))
			continue;

		struct segment *segment =
			find_or_add(history, event->at.segment);
		if (is_vacant(segment))
			assign(history, segment, file);
		return;
	}
}

/* Another runner wrote it, so it is a run of its own, or its files are lost. */
static void
bind_foreign(struct history *history, struct live_file *file)
{
	struct segment *current = placed(history, PLACE_CURRENT);
	size_t count = history->count;
	struct segment_id id = {
		count > 0 ? history->segments[count - 1].id.run + 1 : 1, 1};

	if (file->fd < 0)
		return;
	if (current != NULL && current->id.part > 1)
		id = (struct segment_id){current->id.run, current->id.part - 1};
	else if (current != NULL && count > 1 &&
	         current[-1].id.run + 1 == current->id.run)
		id = (struct segment_id){current[-1].id.run,
		                         current[-1].id.part + 1};
	else if (current != NULL && current->id.run > 0)
		id = (struct segment_id){current->id.run - 1, 1};

	struct segment *segment = find_or_add(history, id);
	if (!is_vacant(segment))
		return;
	times_close(&segment->times);
	segment->foreign = segment->probed = true;
	assign(history, segment, file);
}

/* Whether NAME.log is still that file, or with NULL still missing. */
static bool
is_unrotated(const struct history *history, const struct file_info *was)
{
	auto_error struct error err = {0};
	CLEANUP(close_live) struct live_file now = {.place = PLACE_CURRENT};

	open_live(history, &now, &err);
	return was == NULL ? now.fd < 0
	                   : now.fd >= 0 && is_file(&now.info, was->inode,
	                                            was->born_ns);
}

static void
bind_unnamed(struct history *history, struct live_file *current,
             struct live_file *previous)
{
	auto_journal struct journal journal = {0};

	if (history->stored)
		journal = journal_read(history->project, history->stem);
	bind_by_journal(history, current, &journal);
	bind_by_journal(history, previous, &journal);
	bind(history, current, may_be);
	bind(history, previous, may_be);
	bind_foreign(history, previous);
	bind_foreign(history, current);
}

/* current is NAME.log if no segment has it yet. */
static bool
finish(struct history *history, struct live_file *current, struct error *err)
{
	CLEANUP(close_live)
	struct live_file previous = {.place = PLACE_PREVIOUS};
	const struct segment *known = placed(history, PLACE_CURRENT);
	const struct file_info *info = known != NULL      ? &known->info
	                               : current->fd >= 0 ? &current->info
	                                                  : NULL;
	bool opened = open_live(history, &previous, err);
	bool rotated = previous.fd >= 0 && info != NULL &&
	               is_file(&previous.info, info->inode, info->born_ns);

	history->complete = true;
	if (!rotated)
		bind(history, &previous, header_names);
	if (current->fd >= 0 || previous.fd >= 0) {
		rotated = rotated ||
		          (history->stored && !is_unrotated(history, info));
		if (!rotated)
			bind_unnamed(history, current, &previous);
	}
	/* What was NAME.prev.log then is in history by now. */
	if (rotated && known == NULL) {
		error_set(err,
		          "the log of '%s' was rotated while it was opened",
		          history->stem);
		err->code = ESTALE;
		return false;
	}
	if (history->count > 0) {
		const struct segment *last =
			&history->segments[history->count - 1];

		history->latest_run =
			last->id.run +
			(last->foreign && last->place != PLACE_CURRENT);
	}
	return opened;
}

bool
history_complete(struct history *history, struct error *err)
{
	return history->complete ||
	       finish(history, &(struct live_file){.fd = -1}, err);
}

bool
history_list(struct history *history, const struct project *project,
             const char *stem, struct error *err)
{
	*history =
		(struct history){.project = project,
	                         .stem = stem,
	                         .current = {.place = PLACE_CURRENT, .fd = -1}};
	if (!open_live(history, &history->current, err) || !list(history, err))
		return false;
	if (history->count > 0)
		project_expect(
			project, FILE_HISTORY,
			history_path(stem,
		                     history->segments[history->count - 1].id,
		                     SUFFIX_TIMES));
	return true;
}

/* By the hash of a stem. Two that collide only spoil each other's guesses. */
static _Atomic uint32_t guesses[8191];

static _Atomic uint32_t *
guess_slot(const char *stem)
{
	return &guesses[span_hash(span_of(stem)) % ARRAY_LEN(guesses)];
}

static void
remember(const char *stem, const struct segment *current)
{
	*guess_slot(stem) = current != NULL && current->id.part == 1
	                            ? current->id.run * 2 + current->indexed
	                            : 0;
}

struct history_guess
history_guess(const char *stem)
{
	uint32_t guess = *guess_slot(stem);

	return (struct history_guess){guess / 2, guess % 2};
}

bool
history_bind(struct history *history, struct error *err)
{
	bind(history, &history->current, header_names);

	const struct segment *current = placed(history, PLACE_CURRENT);

	remember(history->stem, current);
	if (current == NULL)
		return finish(history, &history->current, err);
	history->latest_run = current->id.run;
	return true;
}

bool
history_open_guessed(struct history *history, const struct project *project,
                     const char *stem, uint32_t run)
{
	CLEANUP(close_live) struct live_file current = {.place = PLACE_CURRENT};
	auto_error struct error err = {0};

	*history = (struct history){.project = project,
	                            .stem = stem,
	                            .latest_run = run,
	                            .stored = true,
	                            .complete = true};
	open_live(history, &current, &err);
	*array_push(history->segments, history->count) = (struct segment){
		.id = {run, 1},
		.indexed = current.info.size >= INDEX_MIN_BYTES,
		.fd = -1};
	bind(history, &current, header_names);
	remember(stem, placed(history, PLACE_CURRENT));
	if (placed(history, PLACE_CURRENT) != NULL)
		return true;
	history_free(history);
	return false;
}

bool
history_open(struct history *history, const struct project *project,
             const char *stem, struct error *err)
{
	auto_expecting size_t expecting = project_expect_begin();

	return history_list(history, project, stem, err) &&
	       history_bind(history, err);
}

bool
history_open_plain(struct history *history, const struct project *project,
                   const char *stem, bool latest_only, struct error *err)
{
	CLEANUP(close_live) struct live_file current = {.place = PLACE_CURRENT};

	*history = (struct history){.project = project, .stem = stem};
	if (!open_live(history, &current, err))
		return false;
	if (!latest_only || current.fd < 0)
		return finish(history, &current, err);
	bind_foreign(history, &current);
	history->latest_run = 1;
	return history->complete = true;
}
