/* The status of a whole stack, as any runner's status file gives it. */
#ifndef ATLAS_STATUS_STATUS_H
#define ATLAS_STATUS_STATUS_H

#include "atlas/project/project.h"
#include "atlas/status/service_status.h"

#define STATUS_MAX_BYTES (4 << 20)

#define STATUS_NO_OFFSET INT64_MIN

/* Numbers, texts and times are as in struct service_status. */
struct stack_status {
	int64_t pid;
	int64_t started_at;
	int64_t updated_at;
	int64_t utc_offset_s; /* of the logs' stamps; or STATUS_NO_OFFSET */
	int64_t clients;
	bool detachable; /* no terminal owns it */
	bool prompt;     /* the file shows a request before the reply does */
	const char *session;
	const char *problem;
	const char *sandbox;      /* the layers that confine its services */
	const char *sandbox_open; /* what a missing one leaves open */

	/* When it last caught up with edits, on CLOCK_MONOTONIC, or -1. */
	int64_t checked_us;
	int64_t edited_us; /* the start of the latest series of edits, or 0 */
	const char *edited_file;
	bool edits_partial; /* not every directory is watched */
	json_t *containers; /* the logs of those that are no service's, or NULL
	                     */

	/* The services, dependencies first; then the tunnel and the actions. */
	struct service_status *rows;
	size_t row_count;
	size_t service_count;
	json_t *source; /* owned, or NULL */
};

#define auto_status CLEANUP(status_free)

void status_free(struct stack_status *status);

/* Adds a row. Those of services have to come first. */
void status_add(struct stack_status *status, struct service_status row);

/* NULL if there is none. The tunnel is called STEM_TUNNEL. */
const struct service_status *status_find(const struct stack_status *status,
                                         enum status_kind kind,
                                         const char *name);

/* A service's row, or NULL with an error that lists the known ones. */
const struct service_status *status_service(const struct stack_status *status,
                                            const char *name,
                                            struct error *err);

/* Seconds since the runner wrote it. */
int64_t status_age(const struct stack_status *status);

/* Returns a new reference. */
json_t *status_encode(const struct stack_status *status, enum status_view view);

/* Takes over the reference to document. */
struct stack_status status_decode(json_t *document);

/*
 * Reads the status of the live runner. Otherwise status stays empty, and err
 * says only why atlas dev counts as not running.
 */
bool status_load(const struct project *project, struct stack_status *status,
                 struct error *err);

/* The same, with the whole sentence and ERROR_NOT_RUNNING. */
bool status_require(const struct project *project, struct stack_status *status,
                    struct error *err);

/* Reads the status file whether or not its runner lives. */
bool status_read(const struct project *project, struct stack_status *status,
                 struct error *err);

/*
 * A service's distinct current errors, read from its log. -1 if its runner does
 * not keep track of them, or if the log cannot be read.
 */
int64_t status_count_errors(const struct project *project,
                            const struct service_status *service);

/* Sets errors in the row of each service. */
void status_add_error_counts(const struct project *project,
                             struct stack_status *status);

#endif
