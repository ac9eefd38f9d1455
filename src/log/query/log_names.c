#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/log/query.h"
#include "atlas/project/names.h"

#define LOGS_MAX 4096

void
log_names_free(struct log_names *names)
{
	while (names->count > 0)
		free(names->stems[--names->count]);
	free(steal(&names->stems));
}

static bool
list_name(void *arg, const char *text)
{
	struct log_names *names = arg;
	struct span name = span_of(text);
	bool previous = span_ends(name, SUFFIX_PREVIOUS);

	names->stored |= span_is(name, NAME_HISTORY);
	if (span_starts(name, ".") || !span_ends(name, SUFFIX_LOG) ||
	    (previous && !names->previous_too))
		return true;
	name.len -= strlen(previous ? SUFFIX_PREVIOUS : SUFFIX_LOG);

	auto_free char *stem = xstrndup(name.data, name.len);
	if (names_valid_stem(stem) && !span_is(name, STEM_AUDIT))
		*array_push(names->stems, names->count) = steal(&stem);
	return names->count <= 2 * LOGS_MAX;
}

static void
sort_and_merge(struct log_names *names)
{
	size_t kept = 1;

	if (names->count == 0)
		return;
	qsort(names->stems, names->count, sizeof(*names->stems),
	      compare_strings);
	for (size_t i = 1; i < names->count; i++)
		if (strcmp(names->stems[i], names->stems[kept - 1]) == 0)
			free(names->stems[i]);
		else
			names->stems[kept++] = names->stems[i];
	names->count = kept;
}

/* A project that has never run has no directory, and so no logs. The status
 * file tells whether it is a project at all. */
bool
log_names_read(struct log_names *names, const struct project *project,
               bool previous_too, struct error *err)
{
	auto_close int fd =
		project_open(project, FILE_LOGS_DIR, NULL, NULL, err);

	names->previous_too = previous_too;
	if (fd < 0 && err->code == ENOENT) {
		fd = project_open(project, FILE_STATUS, NULL, NULL, err);
		if (err->code == PROJECT_UNKNOWN)
			return false;
		error_clear(err);
		return true;
	}
	if (fd < 0)
		return false;
	if (!io_list(fd, list_name, names) && errno != ENOENT)
		return error_sys(err, "cannot list " NAME_LOGS);
	sort_and_merge(names);
	return names->count <= LOGS_MAX ||
	       error_set(err, "there are more than %d logs: name a service",
	                 LOGS_MAX);
}
