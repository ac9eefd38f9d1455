/* The runner's audit log: a line of JSON for each request to change the stack.
 */
#ifndef ATLAS_LOG_AUDIT_H
#define ATLAS_LOG_AUDIT_H

#include "atlas/base/json.h"
#include "atlas/log/record.h"

/* Each text is NULL if the line lacks it. */
struct audit_entry {
	json_t *json; /* owns the texts */
	struct log_time time;
	const char *caller; /* "human" or "agent" */
	const char *client; /* "name/version" */
	const char *tool;
	const char *target;
	const char *method; /* this and the next, of an HTTP request */
	const char *path;
	const char *result; /* "allowed", "denied" or "error" */
	const char *detail;
};

#define auto_audit_entry CLEANUP(audit_entry_free)

void audit_entry_free(struct audit_entry *entry);

/* False if the line is not an entry. Free it either way. */
bool audit_decode(struct span line, struct audit_entry *entry);

/* Appends "HH:MM:SS caller [client] tool target -> result: detail". */
void audit_write(struct buf *out, const struct audit_entry *entry);

/* Whether a service argument, which may be NULL, names the audit log. */
bool audit_is_named(const char *service);

#endif
