#include "log/query/log_set.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/audit.h"
#include "atlas/log/date.h"
#include "atlas/project/names.h"
#include "atlas/status/status.h"

#include <strings.h>

#define ACTION_PREFIX "action:"
#define ATTEMPTS 5

int64_t
log_query_since(uint64_t minutes)
{
	uint64_t now = (uint64_t)(clock_wall_us() / US_PER_S);

	return minutes < now / 60 ? (int64_t)(now - minutes * 60) * US_PER_S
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
	if (span_starts(span_of(service), ACTION_PREFIX))
		return names_action_stem(service + strlen(ACTION_PREFIX));
	if (names_valid_stem(service))
		return xstrdup(audit_is_named(service) ? STEM_AUDIT : service);
	error_set(err, "invalid service name '%s'", service);
	return NULL;
}

/* A log that does not exist is no error. */
static bool
add_log(struct log_set *set, const struct project *project, const char *stem,
        bool previous, struct error *err)
{
	struct log_file *log = log_file_open(project, stem, previous, err);

	if (log == NULL && err->code != ENOENT)
		return false;
	error_clear(err);
	if (log != NULL)
		*array_push(set->ranges, set->count) =
			(struct scan_range){.log = log, .to = log->size};
	return true;
}

/*
 * The current log is opened first. A rotation in between then shows as one
 * file under both names, where the other order would silently skip a file.
 */
static bool
add_stem(struct log_set *set, const struct log_query *query, const char *stem,
         struct error *err)
{
	size_t first = set->count;

	if (!add_log(set, query->project, stem, false, err))
		return false;
	/* A log that has only its previous file is known all the same. */
	if ((query->runs > 1 || set->count == first) &&
	    !add_log(set, query->project, stem, true, err))
		return false;
	if (set->count > first && set->ranges[first].log->previous &&
	    query->runs <= 1)
		set->ranges[first].to = 0;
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

/* A file that is refused must not hide the others. */
static bool
open_all(struct log_set *set, const struct log_query *query, struct error *err)
{
	auto_log_names struct log_names names = {0};

	if (!log_names_read(&names, query->project, query->runs > 1, err))
		return false;
	for (size_t i = 0; i < names.count; i++) {
		if (!add_stem(set, query, names.stems[i], err) &&
		    err->code != 0 && err->code != EACCES)
			return false;
		error_clear(err);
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

static bool
open_one(struct log_set *set, const struct log_query *query, struct error *err)
{
	const char *service = query->service;
	auto_free char *stem = log_set_stem(service, err);

	if (stem == NULL || !add_stem(set, query, stem, err))
		return false;
	/* A service may itself be called "action:x". */
	if (set->count == 0 && strcmp(stem, service) != 0 &&
	    names_valid_stem(service) && !add_stem(set, query, service, err))
		return false;
	return set->count > 0 || no_such_log(query, err);
}

/* Some clients start a server without the TZ that the runner has. */
static int32_t
zone_skew(const struct project *project)
{
	auto_error struct error err = {0};
	auto_status struct stack_status status = {.utc_offset_s =
	                                                  STATUS_NO_OFFSET};

	status_read(project, &status, &err);

	int64_t ours = date_offset(status.updated_at);
	int64_t theirs = status.utc_offset_s;

	return theirs > -DAY_S && theirs < DAY_S ? (int32_t)(theirs - ours) : 0;
}

bool
log_set_open(struct log_set *set, const struct log_query *query,
             struct error *err)
{
	if (!(query->service != NULL ? open_one : open_all)(set, query, err))
		return false;

	int32_t skew_s = query->own_zone ? 0 : zone_skew(query->project);
	for (size_t i = 0; i < set->count; i++)
		set->ranges[i].log->skew_s = skew_s;
	return true;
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
