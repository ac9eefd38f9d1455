#include "log/query/log_set.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/date.h"
#include "atlas/project/names.h"
#include "atlas/reader/log_audit.h"
#include "atlas/status/status.h"
#include "log/query/log_list.h"
#include "atlas/reader/log_tools.h"

#include <strings.h>
#include <sys/param.h>

#define ACTION_PREFIX "action:"
#define SINCE_MAX_MINUTES (24 * 60)
#define OFFSET_MAX_S (24 * 60 * 60)
#define ATTEMPTS 5

char *
log_set_stem(const char *service, struct error *err)
{
	if (span_starts(span_of(service), ACTION_PREFIX))
		return names_action_stem(service + strlen(ACTION_PREFIX));
	if (names_valid_stem(service))
		return xstrdup(log_audit_named(service) ? STEM_AUDIT : service);
	error_set(err, "invalid service name '%s'", service);
	return NULL;
}

/* A log that does not exist is no error. */
static bool
add_log(struct log_set *set, const struct project *project, const char *stem,
        bool previous, struct opening *opening, struct error *err)
{
	struct log_file *log =
		log_file_adopt(project, stem, previous, opening, err);

	if (log == NULL && err->code != ENOENT)
		return false;
	error_clear(err);
	if (log == NULL)
		return true;
	/* Or its lines would pass for the newest until that time came. */
	log->written_s = MIN(log->written_s, clock_wall_ms() / 1000);
	*array_push(set->ranges, set->count) =
		(struct scan_range){.log = log, .to = log->size};
	return true;
}

/*
 * The current log was opened first. A rotation in between then shows as one
 * file under both names, where the other order would silently skip a file.
 */
static bool
add_stem(struct log_set *set, const struct project *project, const char *stem,
         bool previous_too, struct opening *openings, struct error *err)
{
	size_t first = set->count;

	if (!add_log(set, project, stem, false, &openings[0], err) ||
	    (previous_too &&
	     !add_log(set, project, stem, true, &openings[1], err)))
		return false;
	if (set->count < first + 2)
		return true;

	struct scan_range *pair = &set->ranges[first], current = pair[0];
	pair[0] = pair[1];
	pair[1] = current;
	if (pair[0].log->info.inode != current.log->info.inode)
		return true;
	error_set(err, "the log of '%s' was rotated while it was opened", stem);
	err->code = ESTALE;
	return false;
}

/* Some stems, whose logs are opened at once. */
struct batch {
	const char *const *stems;
	size_t count;
	bool previous_too;
	bool of_all; /* a file that is refused must not hide the others */
};

static bool
add_batch(struct log_set *set, const struct project *project,
          struct batch batch, struct error *err)
{
	struct opening openings[OPENINGS_MAX] = {0};
	size_t each = batch.previous_too ? 2 : 1;
	bool ok = true;

	for (size_t i = 0; i < batch.count * each; i++)
		openings[i].name =
			names_log(batch.stems[i / each], i % each == 1);
	project->open(project, FILE_LOG, openings, batch.count * each);
	for (size_t i = 0; ok && i < batch.count; i++) {
		ok = add_stem(set, project, batch.stems[i], batch.previous_too,
		              &openings[i * each], err) ||
		     (batch.of_all && (err->code == 0 || err->code == EACCES));
		if (ok)
			error_clear(err);
	}
	for (size_t i = 0; i < batch.count * each; i++) {
		cleanup_close(&openings[i].fd);
		error_clear(&openings[i].err);
		free((char *)openings[i].name);
	}
	return ok;
}

static bool
open_one(struct log_set *set, const struct project *project, const char *stem,
         bool previous_too, struct error *err)
{
	return add_batch(set, project,
	                 (struct batch){.stems = &stem,
	                                .count = 1,
	                                .previous_too = previous_too},
	                 err);
}

static bool
open_all(struct log_set *set, const struct project *project, bool previous_too,
         struct error *err)
{
	auto_log_list struct log_list list = {0};
	size_t most = previous_too ? OPENINGS_MAX / 2 : OPENINGS_MAX;
	bool ok = log_list_read(&list, project, previous_too, err);

	for (size_t i = 0; ok && i < list.count; i += most)
		ok = add_batch(
			set, project,
			(struct batch){
				.stems = (const char *const *)list.stems + i,
				.count = MIN(most, list.count - i),
				.previous_too = previous_too,
				.of_all = true},
			err);
	return ok;
}

static bool
no_such_log(const struct project *project, const char *service,
            struct error *err)
{
	json_auto_t *stems = json_array();
	auto_buf struct buf known = {0};

	log_tools_stems(project, stems);
	for (size_t i = 0; i < json_array_size(stems); i++)
		buf_join(&known, ", ",
		         json_string_value(json_array_get(stems, i)));
	error_set(err, "no log file for service '%s'. Services with logs: %s",
	          service, known.len > 0 ? buf_string(&known) : "(none)");
	err->code = ENOENT;
	return false;
}

bool
log_set_open(struct log_set *set, const struct project *project,
             const char *service, bool previous_too, struct error *err)
{
	if (service == NULL)
		return open_all(set, project, previous_too, err);

	auto_free char *stem = log_set_stem(service, err);
	if (stem == NULL || !open_one(set, project, stem, previous_too, err))
		return false;
	/* A service may itself be called "action:x". */
	if (set->count == 0 && strcmp(stem, service) != 0 &&
	    names_valid_stem(service) &&
	    !open_one(set, project, service, previous_too, err))
		return false;
	return set->count > 0 || no_such_log(project, service, err);
}

void
log_set_free(struct log_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		log_file_close(set->ranges[i].log);
	free(set->ranges);
	*set = (struct log_set){0};
}

/* Some clients start a server without the TZ that the runner has. */
static int64_t
zone_skew(const struct project *project)
{
	auto_error struct error err = {0};
	json_auto_t *status = status_read(project, &err);
	int64_t ours = date_offset(json_get_int(status, "updated_at", 0));
	int64_t theirs = json_get_int(status, "utc_offset_s", ours);

	return theirs > -OFFSET_MAX_S && theirs < OFFSET_MAX_S ? theirs - ours
	                                                       : 0;
}

/* The time that many minutes ago, with the logs dated to match it. */
static int64_t
cutoff(const struct log_set *set, const struct project *project,
       int64_t minutes)
{
	int64_t skew = zone_skew(project);

	for (size_t i = 0; i < set->count; i++)
		set->ranges[i].log->written_s += skew;
	minutes = minutes < SINCE_MAX_MINUTES ? minutes : SINCE_MAX_MINUTES;
	return clock_wall_ms() / 1000 + skew - minutes * 60;
}

struct scan *
log_set_scan(const struct log_set *set, struct call *call, enum level level,
             const char *query, struct error *err)
{
	struct filter_terms terms = {.level = level,
	                             .query = query,
	                             .unmasked = call->unmasked,
	                             .cancelled = &call->cancelled};
	struct filter *filter = filter_new(&terms, err);
	int64_t minutes = json_get_int(call->args, "since_minutes", -1);

	if (filter == NULL)
		return NULL;
	return scan_new(set->ranges, set->count, filter,
	                minutes < 0 ? SCAN_ANY_TIME
	                            : cutoff(set, call->project, minutes));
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
log_set_retry(bool (*reading)(void *arg, struct error *err), void *arg,
              struct error *err)
{
	for (int attempt = 1; !reading(arg, err); attempt++) {
		if (err->code != ESTALE || attempt == ATTEMPTS)
			return false;
		error_clear(err);
	}
	return true;
}

struct attempt {
	call_fn *tool;
	struct call *call;
	struct buf *out;
};

static bool
attempt_tool(void *arg, struct error *err)
{
	const struct attempt *attempt = arg;

	return attempt->tool(attempt->call, attempt->out, err);
}

bool
log_set_retry_tool(call_fn *tool, struct call *call, struct buf *out,
                   struct error *err)
{
	struct attempt attempt = {.tool = tool, .call = call, .out = out};

	return log_set_retry(attempt_tool, &attempt, err);
}

bool
log_set_level(const struct call *call, enum level *level, struct error *err)
{
	const char *name = json_get_string(call->args, "level");

	if (name == NULL)
		*level = LEVEL_NONE;
	else if (strcasecmp(name, "error") == 0 || strcasecmp(name, "err") == 0)
		*level = LEVEL_ERROR;
	else if (strcasecmp(name, "warn") == 0 ||
	         strcasecmp(name, "warning") == 0)
		*level = LEVEL_WARN;
	else
		return error_set(err, "invalid level '%s' (use error or warn)",
		                 name);
	return true;
}
