/* Which logs a project has. */
#ifndef ATLAS_READER_LOG_LIST_H
#define ATLAS_READER_LOG_LIST_H

#include "atlas/base/cleanup.h"
#include "atlas/project/project.h"

/* Sorted, each stem once, without the audit log. {0} is an empty list. */
struct log_list {
	char **stems;
	size_t count;
};

#define auto_log_list CLEANUP(log_list_free)

/* With previous_too, also the stems that have only a previous log. */
bool log_list_read(struct log_list *list, const struct project *project,
                   bool previous_too, struct error *err);
void log_list_free(struct log_list *list);

#endif
