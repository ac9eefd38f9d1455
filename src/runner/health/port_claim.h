/* The ports on which only a service's own listener may answer for it. */
#ifndef ATLAS_RUNNER_PORT_CLAIM_H
#define ATLAS_RUNNER_PORT_CLAIM_H

#include "runner/health/port_owner.h"

struct check;
struct service;

/* {0} claims nothing. */
struct claim {
	struct claimed_port {
		uint16_t number; /* or 0 */
		bool contested;  /* it has been open ever since the spawn */
	} own, asked; /* the service's port; another that its URL names */
	struct port_holder stranger;
};

/* check is the one that has the URL, or NULL. */
void claim_init(struct service *service, const struct check *check);

/* Call just before the spawn, when nothing of the service's is listening. */
void claim_begin(struct service *service);

/* Ends the contest for a port that has closed. */
void claim_review(struct claim *claim);

/* Whether a stranger listens. Keeps who that is. */
bool claim_find_stranger(struct service *service);

#endif
