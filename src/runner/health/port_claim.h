/* The ports on which only a service's own listener may answer for it. */
#ifndef ATLAS_RUNNER_PORT_CLAIM_H
#define ATLAS_RUNNER_PORT_CLAIM_H

#include "atlas/config/model.h"
#include "runner/health/address.h"
#include "runner/health/port_owner.h"

/* {0} claims nothing. */
struct port_claim {
	struct claimed_port {
		uint16_t number; /* or 0 */
		bool contested;  /* it has been open ever since the spawn */
	} own, url; /* the service's port; another that its probe's URL names */
	struct port_holder conflict;
};

struct port_claim port_claim_make(const struct config *stack, uint16_t port,
                                  const struct address *url);

/* Call just before the spawn. True if a claimed port is open already. */
bool port_claim_begin(struct port_claim *claim);

/* Ends the contest for a port that has closed. */
void port_claim_review(struct port_claim *claim);

/* Whether another process listens. It fills in the query's port. */
bool port_claim_find_conflict(struct port_claim *claim,
                              struct port_query query);

#endif
