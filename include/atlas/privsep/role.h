/* What a broker needs to know of its worker. Each worker's folder has one. */
#ifndef ATLAS_PRIVSEP_ROLE_H
#define ATLAS_PRIVSEP_ROLE_H

#include "atlas/base/buf.h"
#include "atlas/privsep/sandbox.h"
#include "atlas/project/project.h"

enum role_start {
	START_ON_CALL, /* the worker starts at its first call */
	START_AWAITED, /* with the server, which does not serve without it */
};

struct role {
	const char *name;   /* the worker's argv[0] is "atlas-NAME" */
	const char *helper; /* its executable in libexecdir; NULL for atlas */
	const struct policy *broker_policy;
	enum role_start start;
	const char *const *environment; /* all else is wiped; NULL ends them */

	const struct project *project; /* NULL if the role has none */
	bool awaits_roots; /* the client may name a better project */
	bool unmasked;
	void *data;

	/* What program_begin() gives the worker. NULL for worker_main(). */
	void (*write_settings)(const struct role *role, struct buf *out);

	/* In the broker, before it is confined. */
	bool (*prepare)(const struct role *role, struct reach *reach,
	                struct error *err);

	/* In the broker: the role's one privilege. Returns a descriptor. */
	int (*grant)(const struct role *role, uint32_t what, const char *name,
	             struct file_info *info, struct error *err);
	/* The same for a batch. NULL unless its worker asks for those. */
	void (*grant_many)(const struct role *role, struct opening *openings,
	                   size_t count);

	/* For tests of the broker: runs in place of the executable. */
	void (*run)(const struct role *role, int channel, int broker);
};

/* Lets a broker into the project, and to where .logs links just now. */
void role_reach_project(const struct role *role, struct reach *reach,
                        uint64_t access);

/* All that it takes to read the configuration, the status and the logs. */
void role_reach_reading(const struct role *role, struct reach *reach);

/* Also sets TZ, which keeps the C library to that zone. */
void reach_time_zone(struct reach *reach);

/*
 * Confines a command that shows logs to a person: it can read the project and
 * use its terminal, and cannot write, connect, execute or fork. Call it before
 * the first line is read. A second call does nothing.
 */
bool viewer_confine(const struct project *project, struct error *err);

#endif
