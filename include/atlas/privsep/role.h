/* What a broker needs to know of its worker. Each worker's folder has one. */
#ifndef ATLAS_PRIVSEP_ROLE_H
#define ATLAS_PRIVSEP_ROLE_H

#include "atlas/privsep/sandbox.h"
#include "atlas/project/project.h"

struct role {
	const char *name;
	const struct policy *broker_policy; /* its worker is the worker's */
	bool eager; /* the worker starts with the server, not at its first call
	             */
	const char *const *environment; /* all else is wiped; NULL ends them */

	const struct project *project; /* NULL if the role has none */
	bool unmasked;
	void *data;
	const int *inherited; /* a descriptor from prepare(), for run() */

	/* In the broker, before it is confined. */
	bool (*prepare)(const struct role *role, struct reach *reach,
	                struct error *err);

	/* In the broker: the role's one privilege. Returns a descriptor. */
	int (*grant)(const struct role *role, uint32_t what, const char *name,
	             struct file_info *info, struct error *err);

	/*
	 * In the new worker, which has no other descriptors than these two
	 * and the inherited one, all close-on-exec. It does not return.
	 */
	void (*run)(const struct role *role, int channel, int broker);
};

/* Lets a broker into the project, and to where its links lead just now. */
void role_reach_project(const struct role *role, struct reach *reach,
                        uint64_t access);

#endif
