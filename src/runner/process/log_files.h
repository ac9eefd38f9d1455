/*
 * A service's log_files. The runner finds the files, opens those that the
 * service may itself read, and hands them to the logger unread.
 */
#ifndef ATLAS_RUNNER_LOG_FILES_H
#define ATLAS_RUNNER_LOG_FILES_H

#include "atlas/config/model.h"
#include "atlas/confine/confine.h"
#include "runner/process/output.h"

struct log_files;

struct log_files *log_files_new(struct output *output);
/* Takes NULL too. */
void log_files_free(struct log_files *files);

/*
 * Call as each run begins; it takes the confinement. The patterns are relative
 * to dir. A file that is there already is followed from its end.
 */
void log_files_configure(struct log_files *files, struct text_list patterns,
                         const char *dir, struct confinement *confinement);

/* Looks for new files now, and not when the loop comes to it. Takes NULL too.
 */
void log_files_scan(struct log_files *files);

#endif
