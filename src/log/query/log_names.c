#include "atlas/base/alloc.h"
#include "atlas/log/query.h"
#include "atlas/project/names.h"

#include <dirent.h>

#define LOGS_MAX 4096

void
log_names_free(struct log_names *names)
{
	while (names->count > 0)
		free(names->stems[--names->count]);
	free(steal(&names->stems));
}

static void
list_name(struct log_names *names, struct span name, bool previous_too)
{
	bool previous = span_ends(name, SUFFIX_PREVIOUS);

	if (span_starts(name, ".") || !span_ends(name, SUFFIX_LOG) ||
	    (previous && !previous_too))
		return;
	name.len -= strlen(previous ? SUFFIX_PREVIOUS : SUFFIX_LOG);

	auto_free char *stem = xstrndup(name.data, name.len);
	if (names_valid_stem(stem) && !span_is(name, STEM_AUDIT))
		*array_push(names->stems, names->count) = steal(&stem);
}

static int
compare_stems(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void
sort_and_merge(struct log_names *names)
{
	size_t kept = 1;

	if (names->count == 0)
		return;
	qsort(names->stems, names->count, sizeof(*names->stems), compare_stems);
	for (size_t i = 1; i < names->count; i++)
		if (strcmp(names->stems[i], names->stems[kept - 1]) == 0)
			free(names->stems[i]);
		else
			names->stems[kept++] = names->stems[i];
	names->count = kept;
}

/* A project that has never run has no directory, and so no logs. */
bool
log_names_read(struct log_names *names, const struct project *project,
               bool previous_too, struct error *err)
{
	auto_close int fd =
		project_open(project, FILE_LOGS_DIR, NULL, NULL, err);
	_Alignas(struct dirent64) char entries[16384];
	ssize_t len;

	if (fd < 0 && err->code == ENOENT) {
		error_clear(err);
		return true;
	}
	if (fd < 0)
		return false;
	while ((len = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < len;) {
			const struct dirent64 *entry =
				(const void *)&entries[at];

			if (entry->d_type == DT_REG ||
			    entry->d_type == DT_UNKNOWN)
				list_name(names, span_of(entry->d_name),
				          previous_too);
			at += entry->d_reclen;
		}
		if (names->count > LOGS_MAX)
			return error_set(err,
			                 "there are more than %d logs: name a "
			                 "service",
			                 LOGS_MAX);
	}
	if (len < 0 && errno != ENOENT)
		return error_sys(err, "cannot list " NAME_LOGS);
	sort_and_merge(names);
	return true;
}
