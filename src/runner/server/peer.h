/* Who is at the other end of the control socket, by what the kernel says. */
#ifndef ATLAS_RUNNER_PEER_H
#define ATLAS_RUNNER_PEER_H

#include "runner/process/job.h"

enum peer_kind {
	PEER_SERVICE,  /* ours, and the sandbox keeps it from the socket */
	PEER_CONFINED, /* or unknown; it gets no more than an agent */
	PEER_FREE,     /* it could do by itself whatever it might ask */
};

/* For a connection from this same user. */
enum peer_kind peer_classify(int socket, const struct jobs *jobs);

#endif
