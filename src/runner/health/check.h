/* One attempt to see whether something answers. It never blocks. */
#ifndef ATLAS_RUNNER_CHECK_H
#define ATLAS_RUNNER_CHECK_H

#include "runner/health/address.h"
#include "runner/health/probe.h"
#include "runner/process/job.h"

/* why is for people. May be called before the check_*() function returns. */
typedef void check_fn(void *context, enum check_result result, const char *why);

struct check_target {
	const char *url;     /* GET this; or else */
	const char *command; /* run this; or else */
	uint16_t port;       /* connect to this */
	bool proxied;        /* and see that the connection is kept */
	bool to_end; /* pass once the whole reply has come, whatever it is */
	int min_status;
	int max_status;
	uint32_t timeout_s;
	const char *dir;
	json_t *(*environment)(void *context); /* of the command */
	struct confine_subject (*subject)(void *context);
};

struct check {
	struct check_target target;
	check_fn *done;
	void *context;
	bool busy;
	int status; /* of a command, or of a reply that is read to its end; or
	               -1 */
	struct address address;
	size_t current; /* the endpoint that answered last is tried first */
	size_t tried;
	int fd;
	bool connected;
	struct buf reply;
	size_t drained;
	struct callback ready;
	struct callback deadline;
	struct job job;
};

void check_init(struct check *check, struct jobs *jobs, check_fn *done,
                void *context);
void check_free(struct check *check);

/* Its texts must outlast their use. The check must not be busy. */
void check_set_target(struct check *check, struct check_target target);

/* Whether it takes a process. */
bool check_is_costly(const struct check *check);

void check_cancel(struct check *check);
void check_run(struct check *check);

/* The final status in the start of a reply; 0 if more is needed, -1 if bad. */
int check_http_status(struct span reply);

#endif
