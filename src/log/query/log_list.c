#include "log/query/log_list.h"
#include "atlas/base/alloc.h"
#include "atlas/project/names.h"
#include "atlas/reader/log_tools.h"

#include <dirent.h>

#define LOGS_MAX 4096

void
log_list_free(struct log_list *list)
{
	while (list->count > 0)
		free(list->stems[--list->count]);
	free(steal(&list->stems));
}

static void
list_name(struct log_list *list, struct span name, bool previous_too)
{
	bool previous = span_ends(name, SUFFIX_PREVIOUS);

	if (span_starts(name, ".") || !span_ends(name, SUFFIX_LOG) ||
	    (previous && !previous_too))
		return;
	name.len -= strlen(previous ? SUFFIX_PREVIOUS : SUFFIX_LOG);

	auto_free char *stem = xstrndup(name.data, name.len);
	if (names_valid_stem(stem) && !span_is(name, STEM_AUDIT))
		*array_push(list->stems, list->count) = steal(&stem);
}

static int
compare_stems(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void
sort_and_merge(struct log_list *list)
{
	size_t kept = 1;

	if (list->count == 0)
		return;
	qsort(list->stems, list->count, sizeof(*list->stems), compare_stems);
	for (size_t i = 1; i < list->count; i++)
		if (strcmp(list->stems[i], list->stems[kept - 1]) == 0)
			free(list->stems[i]);
		else
			list->stems[kept++] = list->stems[i];
	list->count = kept;
}

/* A project that has never run has no directory, and so no logs. */
bool
log_list_read(struct log_list *list, const struct project *project,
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
				list_name(list, span_of(entry->d_name),
				          previous_too);
			at += entry->d_reclen;
		}
		if (list->count > LOGS_MAX)
			return error_set(err,
			                 "there are more than %d logs: name a "
			                 "service",
			                 LOGS_MAX);
	}
	if (len < 0 && errno != ENOENT)
		return error_sys(err, "cannot list " NAME_LOGS);
	sort_and_merge(list);
	return true;
}

void
log_tools_stems(const struct project *project, json_t *stems)
{
	auto_log_list struct log_list list = {0};
	auto_error struct error err = {0};

	if (log_list_read(&list, project, false, &err))
		for (size_t i = 0; i < list.count; i++)
			json_array_append_new(stems,
			                      json_from_text(list.stems[i]));
}
