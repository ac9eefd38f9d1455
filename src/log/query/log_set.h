/* The logs that one call of a tool reads. */
#ifndef ATLAS_READER_LOG_SET_H
#define ATLAS_READER_LOG_SET_H

#include "atlas/log/scan.h"
#include "atlas/tools/call.h"

/* By stem, a previous log before its current one. {0} is an empty set. */
struct log_set {
	struct scan_range *ranges; /* at first the whole of each log */
	size_t count;
};

#define auto_log_set CLEANUP(log_set_free)

/* The stem that a service argument names; the caller frees it. */
char *log_set_stem(const char *service, struct error *err);

/* Opens the log of a service or action, or with NULL all but the audit log. */
bool log_set_open(struct log_set *set, const struct project *project,
                  const char *service, bool previous_too, struct error *err);

void log_set_free(struct log_set *set);

/* Starts a scan that honours the call's since_minutes and its masking. */
struct scan *log_set_scan(const struct log_set *set, struct call *call,
                          enum level level, const char *query,
                          struct error *err);

/* Call it last: fails with ESTALE if a log changed other than by growing. */
bool log_set_check(const struct log_set *set, struct error *err);

/* Runs a reading, and a few times more for as long as it fails with ESTALE. */
bool log_set_retry(bool (*reading)(void *arg, struct error *err), void *arg,
                   struct error *err);

/* The same for a whole tool, which writes nothing when it fails. */
bool log_set_retry_tool(call_fn *tool, struct call *call, struct buf *out,
                        struct error *err);

/* The call's level argument; LEVEL_NONE if it has none. */
bool log_set_level(const struct call *call, enum level *level,
                   struct error *err);

#endif
