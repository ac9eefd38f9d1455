#include "log/query/log_set.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/audit.h"
#include "atlas/log/date.h"
#include "atlas/project/names.h"
#include "log/store/block_index.h"
#include "log/store/timeline.h"

#include <strings.h>
#include <sys/param.h>

/* So many logs, or segments of one, are opened side by side. */
#define BATCH ((size_t)PROJECT_EXPECTED_MAX / 4)

#define ATTEMPTS 10

void
log_query_reach(struct log_query *query, int64_t runs, int64_t minutes)
{
	int64_t now = clock_wall_us() / US_PER_S;
	bool days = minutes > DAY_S / 60;

	query->runs = runs > 0 ? (size_t)runs : days ? SIZE_MAX : 0;
	query->dated = runs > 1 || days;
	query->since_us = minutes >= 0 && minutes < now / 60
	                          ? (now - minutes * 60) * US_PER_S
	                          : 0;
}

bool
log_query_set_level(struct log_query *query, const char *name,
                    struct error *err)
{
	if (name == NULL)
		query->terms.level = LEVEL_NONE;
	else if (strcasecmp(name, "error") == 0 || strcasecmp(name, "err") == 0)
		query->terms.level = LEVEL_ERROR;
	else if (strcasecmp(name, "warn") == 0 ||
	         strcasecmp(name, "warning") == 0)
		query->terms.level = LEVEL_WARN;
	else
		return error_set(err, "invalid level '%s' (use error or warn)",
		                 name);
	return true;
}

char *
log_set_stem(const char *service, struct error *err)
{
	if (span_starts(span_of(service), NAME_ACTION_PREFIX))
		return names_action_stem(service + strlen(NAME_ACTION_PREFIX));
	if (names_valid_stem(service))
		return xstrdup(audit_is_named(service) ? STEM_AUDIT : service);
	error_set(err, "invalid service name '%s'", service);
	return NULL;
}

static bool
follows(struct segment_id id, struct segment_id before)
{
	return id.run == before.run ? id.part == before.part + 1
	                            : id.run == before.run + 1 && id.part == 1;
}

static size_t
batch_size(void)
{
	return log_descriptors_plenty() ? BATCH : 1;
}

static void
expect_segment(const struct history *history, const struct segment *segment)
{
	if (segment->place == PLACE_HISTORY && segment->archived)
		project_expect(
			history->project, FILE_HISTORY,
			history_path(history->stem, segment->id, SUFFIX_LOG));
	if (segment->indexed)
		project_expect(
			history->project, FILE_HISTORY,
			history_path(history->stem, segment->id, SUFFIX_INDEX));
}

bool
log_set_add(struct log_set *set, struct history *history,
            struct segment_id from, struct error *err)
{
	const struct log_file *before = NULL;

	if (from.run == 0)
		from = (struct segment_id){0, 1};
	if (segment_id_compare(from, history->segments[history->count - 1].id) <
	            0 &&
	    !history_complete(history, err))
		return false;
	for (size_t i = 0, expected = 0; i < history->count; i++) {
		struct segment_id id = history->segments[i].id;

		if (segment_id_compare(id, from) < 0)
			continue;
		/* The last was expected as soon as it was listed. */
		for (size_t end = MIN(i + batch_size(), history->count - 1),
		            at = i;
		     expected <= i && at < end; at++)
			expect_segment(history, &history->segments[at]);
		if (expected <= i)
			expected = i + batch_size();

		struct log_file *log = log_file_open(history, i, err);
		if (log == NULL && err->code != ENOENT)
			return false;
		error_clear(err);
		if (log == NULL)
			continue;
		if (history->segments[i].indexed)
			index_of(log);
		else
			index_attach(log, -1);
		log->zone = &set->zone;
		log->after_gap = before != NULL
		                         ? !follows(id, before->run.id)
		                         : segment_id_compare(id, from) > 0 &&
		                                   (id.run > 1 || id.part > 1);
		*array_push(set->ranges, set->count) =
			(struct scan_range){.log = log, .to = log->size};
		before = log;
	}
	return true;
}

/* Runs that retention has taken do not count. */
bool
log_set_choose_runs(struct log_set *set, struct history *history, void *arg,
                    struct error *err)
{
	const struct log_query *query = arg;
	uint32_t run = history->latest_run;
	size_t runs = 1;

	if (query->runs > 1 && !history_complete(history, err))
		return false;
	for (size_t i = history->count; i-- > 0 && runs < query->runs;)
		if (history->segments[i].id.run < run) {
			run = history->segments[i].id.run;
			runs++;
		}
	return log_set_add(set, history,
	                   (struct segment_id){runs < query->runs ? 0 : run, 1},
	                   err);
}

struct opener {
	struct log_set *set;
	const struct log_query *query;
	struct deadline deadline;
	log_chooser *choose;
	void *arg;
	bool plain; /* the project has no history */
	bool found;
};

/* Returns the run that the log is taken to be, if it need not be listed. */
static uint32_t
expect_stem(const struct opener *opener, const char *stem)
{
	const struct project *project = opener->query->project;
	struct history_guess guess = opener->set->latest_only && !opener->plain
	                                     ? history_guess(stem)
	                                     : (struct history_guess){0};
	struct segment_id id = {guess.run, 1};

	project_expect(project, FILE_LOG, names_log(stem, false));
	if (guess.run > 0)
		project_expect(project, FILE_HISTORY,
		               history_path(stem, id, SUFFIX_TIMES));
	else if (!opener->plain)
		project_expect(project, FILE_HISTORY, xstrdup(stem));
	if (guess.indexed)
		project_expect(project, FILE_HISTORY,
		               history_path(stem, id, SUFFIX_INDEX));
	return guess.run;
}

static bool
list_stem(const struct opener *opener, struct history *history,
          const char *stem, uint32_t guess, struct error *err)
{
	const struct project *project = opener->query->project;

	if (guess > 0 && history_open_guessed(history, project, stem, guess))
		return true;
	if (opener->plain)
		return history_open_plain(history, project, stem,
		                          opener->set->latest_only, err);
	if (!history_list(history, project, stem, err))
		return false;
	if (history->count > 0)
		expect_segment(history, &history->segments[history->count - 1]);
	/* Errors are judged by the journal. */
	if (history->stored && opener->query->terms.signatures)
		project_expect(project, FILE_HISTORY,
		               xasprintf("%s/" NAME_JOURNAL, stem));
	if (opener->query->runs > 1 ||
	    (opener->query->terms.signatures && !opener->query->current_only))
		project_expect(project, FILE_LOG, names_log(stem, true));
	return true;
}

/* A log that does not exist is no error. */
static bool
add_stem(struct opener *opener, struct history *history, struct error *err)
{
	if (!history->complete && !history_bind(history, err))
		return false;
	opener->found = history->count > 0;
	return !opener->found ||
	       opener->choose(opener->set, history, opener->arg, err);
}

/* Of all logs, one that is refused must not hide the others. */
static bool
is_passed_over(const struct opener *opener, struct error *err)
{
	if (opener->query->service != NULL ||
	    (err->code != 0 && err->code != EACCES && err->code != ENXIO))
		return false;
	error_clear(err);
	return true;
}

/* Each step is taken for all of them, so that their files open together. */
static bool
add_stems(struct opener *opener, const char *const *stems, size_t count,
          struct error *err)
{
	struct history histories[BATCH] = {0};
	uint32_t guesses[BATCH];
	bool listed[BATCH] = {0};
	auto_expecting size_t expecting = project_expect_begin();
	bool ok = deadline_check(&opener->deadline, err);

	for (size_t i = 0; i < count; i++)
		guesses[i] = expect_stem(opener, stems[i]);
	for (size_t i = 0; ok && i < count; i++) {
		listed[i] = list_stem(opener, &histories[i], stems[i],
		                      guesses[i], err);
		ok = listed[i] || is_passed_over(opener, err);
	}
	for (size_t i = 0; i < count; i++) {
		if (ok && listed[i])
			ok = add_stem(opener, &histories[i], err) ||
			     is_passed_over(opener, err);
		history_free(&histories[i]);
	}
	return ok;
}

static bool
open_all(struct opener *opener, struct error *err)
{
	auto_log_names struct log_names names = {0};

	if (!log_names_read(&names, opener->query->project, true, err))
		return false;
	opener->plain = !names.stored;
	for (size_t i = 0, count; i < names.count; i += count) {
		count = MIN(batch_size(), names.count - i);
		if (!add_stems(opener, (const char *const *)names.stems + i,
		               count, err))
			return false;
	}
	return true;
}

static bool
no_such_log(const struct log_query *query, struct error *err)
{
	auto_log_names struct log_names names = {0};
	auto_buf struct buf known = {0};

	log_names_read(&names, query->project, false, err);
	for (size_t i = 0; i < names.count; i++)
		buf_join(&known, ", ", names.stems[i]);
	error_set(err, "no log file for service '%s'. Services with logs: %s",
	          query->service,
	          known.len > 0 ? buf_string(&known) : "(none)");
	err->code = ENOENT;
	return false;
}

bool
log_set_open(struct log_set *set, const struct log_query *query,
             log_chooser *choose, void *arg, struct error *err)
{
	struct opener opener = {.set = set,
	                        .query = query,
	                        .deadline = filter_deadline(&query->terms),
	                        .choose = choose,
	                        .arg = arg};
	const char *service = query->service;

	set->zone.known = query->own_zone;
	if (service == NULL)
		return open_all(&opener, err);

	auto_free char *stem = log_set_stem(service, err);
	if (stem == NULL || !add_stems(&opener, (const char *[]){stem}, 1, err))
		return false;
	/* A service may itself be called "action:x". */
	if (!opener.found && strcmp(stem, service) != 0 &&
	    names_valid_stem(service) && !add_stems(&opener, &service, 1, err))
		return false;
	return opener.found || no_such_log(query, err);
}

size_t
log_set_stem_end(const struct log_set *set, size_t first)
{
	size_t end = first + 1;

	while (end < set->count && strcmp(set->ranges[end].log->stem,
	                                  set->ranges[first].log->stem) == 0)
		end++;
	return end;
}

const char *
log_set_pruned(const struct log_set *set, int64_t since_us)
{
	for (size_t i = 0; i < set->count; i++) {
		struct log_file *log = set->ranges[i].log;

		if (log->after_gap && timeline_start(log) >= since_us)
			return log->stem;
	}
	return NULL;
}

void
log_set_free(struct log_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		log_file_close(set->ranges[i].log);
	free(set->ranges);
	*set = (struct log_set){0};
}

struct scan *
log_set_scan(const struct log_set *set, const struct log_query *query,
             struct error *err)
{
	struct filter *filter = filter_new(&query->terms, err);

	if (filter == NULL)
		return NULL;
	return scan_new(set->ranges, set->count, filter,
	                query->since_us > 0 ? query->since_us : SCAN_ANY_TIME);
}

bool
log_set_check(const struct log_set *set, struct error *err)
{
	for (size_t i = 0; i < set->count; i++)
		if (!log_file_check(set->ranges[i].log, err))
			return false;
	return true;
}

bool
log_set_retry(int *attempts, struct error *err)
{
	if (err->code != ESTALE || ++*attempts == ATTEMPTS)
		return false;
	error_clear(err);
	return true;
}
