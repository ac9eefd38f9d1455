#include "atlas/reader/log_set.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/logs/date.h"
#include "atlas/project/names.h"
#include "atlas/project/status.h"
#include "atlas/reader/log_audit.h"
#include "atlas/reader/log_tools.h"

#include <dirent.h>
#include <strings.h>

#define ACTION_PREFIX "action:"
#define LOGS_MAX 4096
#define SINCE_MAX_MINUTES (24 * 60)
#define OFFSET_MAX_S (24 * 60 * 60)
#define ATTEMPTS 5

struct listing {
	struct entry {
		char *stem;
		bool previous;
	} * entries;
	size_t count;
};

static void
listing_free(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->entries[i].stem);
	free(listing->entries);
}

static void
list_name(struct listing *listing, struct span name, bool previous_too)
{
	bool previous = span_ends(name, SUFFIX_PREVIOUS);

	if (span_starts(name, ".") || !span_ends(name, SUFFIX_LOG) ||
	    (previous && !previous_too))
		return;
	name.len -= strlen(previous ? SUFFIX_PREVIOUS : SUFFIX_LOG);

	auto_free char *stem = xstrndup(name.data, name.len);
	if (names_valid_stem(stem) && !span_is(name, STEM_AUDIT))
		*array_push(listing->entries, listing->count) = (struct entry){
			.stem = steal(&stem), .previous = previous};
}

static int
compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = strcmp(a->stem, b->stem);

	return order != 0 ? order : b->previous - a->previous;
}

/* A project that has never run has no directory, and so no logs. */
static bool
list_logs(struct listing *listing, const struct project *project,
          bool previous_too, struct error *err)
{
	auto_close int fd =
		project_open(project, FILE_LOGS_DIR, NULL, NULL, err);
	_Alignas(struct dirent64) char names[16384];
	ssize_t len;

	if (fd < 0 && err->code == ENOENT) {
		error_clear(err);
		return true;
	}
	if (fd < 0)
		return false;
	while ((len = getdents64(fd, names, sizeof(names))) > 0) {
		for (ssize_t at = 0; at < len;) {
			const struct dirent64 *entry = (const void *)&names[at];

			if (entry->d_type == DT_REG ||
			    entry->d_type == DT_UNKNOWN)
				list_name(listing, span_of(entry->d_name),
				          previous_too);
			at += entry->d_reclen;
		}
		if (listing->count > LOGS_MAX)
			return error_set(err,
			                 "there are more than %d logs: name a "
			                 "service",
			                 LOGS_MAX);
	}
	if (len < 0 && errno != ENOENT)
		return error_sys(err, "cannot list " NAME_LOGS);
	if (listing->count > 0)
		qsort(listing->entries, listing->count, sizeof(struct entry),
		      compare_entries);
	return true;
}

void
log_tools_stems(const struct project *project, json_t *stems)
{
	CLEANUP(listing_free) struct listing listing = {0};
	auto_error struct error err = {0};

	if (list_logs(&listing, project, false, &err))
		for (size_t i = 0; i < listing.count; i++)
			json_array_append_new(
				stems, json_from_text(listing.entries[i].stem));
}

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
        bool previous, struct error *err)
{
	struct log_file *log = log_file_open(project, stem, previous, err);

	if (log == NULL && err->code != ENOENT)
		return false;
	error_clear(err);
	if (log == NULL)
		return true;
	*array_push(set->ranges, set->count) =
		(struct scan_range){.log = log, .to = log->size};
	return true;
}

/*
 * The current log is opened first. A rotation in between then shows as one file
 * under both names, where the other order would silently skip a file.
 */
static bool
add_stem(struct log_set *set, const struct project *project, const char *stem,
         bool previous_too, struct error *err)
{
	size_t first = set->count;

	if (!add_log(set, project, stem, false, err) ||
	    (previous_too && !add_log(set, project, stem, true, err)))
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

static bool
open_all(struct log_set *set, const struct project *project, bool previous_too,
         struct error *err)
{
	CLEANUP(listing_free) struct listing listing = {0};

	if (!list_logs(&listing, project, previous_too, err))
		return false;
	for (size_t i = 0; i < listing.count; i++) {
		const char *stem = listing.entries[i].stem;

		if (i > 0 && strcmp(stem, listing.entries[i - 1].stem) == 0)
			continue;
		/* A file that is refused must not hide all the others. */
		if (!add_stem(set, project, stem, previous_too, err) &&
		    err->code != 0 && err->code != EACCES)
			return false;
		error_clear(err);
	}
	return true;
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
	if (stem == NULL || !add_stem(set, project, stem, previous_too, err))
		return false;
	/* A service may itself be called "action:x". */
	if (set->count == 0 && strcmp(stem, service) != 0 &&
	    names_valid_stem(service) &&
	    !add_stem(set, project, service, previous_too, err))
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
		set->ranges[i].log->skew_s = skew;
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
