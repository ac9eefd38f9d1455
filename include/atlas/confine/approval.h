/*
 * A person's approval of wider rights. It is kept in the user's state
 * directory, which no confined command can reach, as digests of what was shown.
 */
#ifndef ATLAS_CONFINE_APPROVAL_H
#define ATLAS_CONFINE_APPROVAL_H

#include "atlas/confine/confine.h"

/* Whether what the subject now asks for, runs and is given has been approved.
 */
bool approval_holds(const struct confine_subject *subject);

/*
 * Compose runs outside the sandbox, and a mount cannot protect a file that does
 * not exist. So a runner notes which of the files that could steer Compose are
 * absent before it starts anything, and one that appears needs approval.
 */
void approval_note_absent(const struct confine_subject *project);
bool approval_check_infra(const struct confine_subject *project,
                          struct error *err);

/* All that a project asks for. */
struct approval_request {
	json_t *digests;
	json_t *appeared; /* files, as keys */
	size_t count;   /* of the subjects that ask for more than the default */
	size_t pending; /* of those that are not approved */
	struct buf text; /* shows the latter to a person */
};

#define auto_approval_request CLEANUP(approval_request_free)

/* The subject's service and action are ignored. */
struct approval_request
approval_request_of(const struct confine_subject *project);
void approval_request_free(struct approval_request *request);

/* Replaces the project's approvals. With request NULL, it withdraws them. */
bool approval_record(const struct project *project,
                     const struct approval_request *request, struct error *err);

#endif
