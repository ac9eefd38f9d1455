/* The ports that a service's processes really listen on. */
#ifndef ATLAS_RUNNER_LEARNED_PORTS_H
#define ATLAS_RUNNER_LEARNED_PORTS_H

#include "atlas/base/buf.h"
#include "atlas/config/model.h"

#include <sys/types.h>

#define LEARNED_PORTS_MAX 8

/* {0} has none. Debuggers' ports are left out. */
struct learned_ports {
	uint16_t ports[LEARNED_PORTS_MAX]; /* the likeliest main one first */
	size_t count;
	bool deliberate;  /* that one is none that the kernel has picked */
	uint16_t known;   /* the main one so far, also if it has closed */
	uint16_t earlier; /* the main one of the copy before */
	uint64_t sockets; /* of the machine's listeners, when it was searched */
};

/*
 * Searches the keeper's processes, unless the machine's listeners are as they
 * were. Their list may be so old. True if the ports have changed.
 */
bool learned_ports_look(struct learned_ports *learned,
                        const struct service_config *service, pid_t keeper,
                        int64_t max_age_ms);

/* For the next copy. */
void learned_ports_reset(struct learned_ports *learned);

/* Appends a URL for one of them. */
void learned_ports_url(const struct service_config *service, uint16_t port,
                       struct buf *out);

#endif
