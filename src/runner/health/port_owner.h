/* Who listens on a TCP port that loopback reaches. */
#ifndef ATLAS_RUNNER_PORT_OWNER_H
#define ATLAS_RUNNER_PORT_OWNER_H

#include "atlas/base/proc_tree.h"
#include "atlas/config/model.h"
#include "atlas/log/mask_by_value.h"
#include "runner/health/address.h"
#include "runner/health/port_listeners.h"

struct port_holder {
	uint64_t socket; /* its inode; 0 if there is no holder */
	uint16_t port;
	uid_t uid;
	pid_t pid; /* 0 if the process is hidden from this user */
	bool forwarder;
	char *command;
	char *cwd;
};

/* What tells a service's own listener from another process's. */
struct port_query {
	uint16_t port;
	pid_t keeper;        /* 0 if the service has no process */
	bool contested;      /* the port has been open since before the spawn */
	bool launched;       /* its command has handed over to something else */
	const char *command; /* or NULL */
	const struct secret_set
		*secrets; /* to mask in another process's command */
};

void port_holder_clear(struct port_holder *holder);

/* Whether anything listens. */
bool port_in_use(uint16_t port);

/* Marks the sockets that the tree has open. True if that is all of them. */
bool port_sockets_held(struct listeners *sockets, const struct tree *tree);

/* Whether another process listens. holder keeps who, from one call to the next.
 */
bool port_find_conflict(const struct port_query *query,
                        struct port_holder *holder);

/* A process of the keeper's that holds the port, if all that do are stopped. */
pid_t port_stopped_holder(uint16_t port, pid_t keeper);

/* Whether a user other than this one and root listens. */
bool port_of_other_user(uint16_t port);

/* Whether a command, which may be NULL, seems to run containers. */
bool port_names_container_client(const char *command);

/* The ports on which only a service's own listener may answer. {0} is none. */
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
