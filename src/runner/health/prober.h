/* Runs a service's checks as its probe decides, and vets who answers them. */
#ifndef ATLAS_RUNNER_PROBER_H
#define ATLAS_RUNNER_PROBER_H

#include "runner/health/check.h"
#include "runner/health/learned_ports.h"
#include "runner/health/port_owner.h"
#include "runner/runtime.h"

struct prober_owner {
	void *context;
	const struct job *job; /* whose listeners are the service's own */
	void (*verdict)(void *context, enum probe_verdict verdict);
	void (*rechecked)(void *context, enum check_result result);
	json_t *(*environment)(void *context); /* of a check's command */
	struct confine_subject (*subject)(void *context);
};

struct prober {
	struct runtime *runtime;
	struct prober_owner owner;
	struct probe state;
	struct check live;
	struct check ready;
	struct callback timer;
	struct port_claim claim;
	bool verified;    /* the listener is known to be the service's own */
	uint16_t port;    /* whose listeners are looked at; or 0 */
	uint64_t sockets; /* the sum of their inodes, as last seen */
	int64_t dialled_ms;
	bool listened; /* the present copy has had a listener */
	bool rechecking;
	struct learned_ports learned;
	int64_t learned_ms; /* when it last looked */
	bool served;      /* the present copy has shown itself to be a server */
	bool expected;    /* the last copy that got ready was one */
	uint64_t command; /* a hash of the one that this was learned of */
};

void prober_init(struct prober *prober, struct runtime *runtime,
                 struct prober_owner owner);
void prober_free(struct prober *prober);

/* Call before the first event. While it is active, its checks may not change.
 */
void prober_configure(struct prober *prober, const struct config *stack,
                      const struct service_config *service);

/* Send PROBE_BEGIN just before the spawn, while nothing of it listens. */
void prober_send(struct prober *prober, enum probe_event_kind kind);

/* Runs a round now. owner.rechecked() hears of it, perhaps before this returns.
 */
void prober_recheck(struct prober *prober);

/* Call each second. With afresh, it looks for new ports at once. */
void prober_learn(struct prober *prober, bool afresh);

/* The port to send a request to: its own, or else a learned one; or 0. */
uint16_t prober_port(const struct prober *prober);

/* Whether a check's process is left, which prober_free() cannot wait for. */
bool prober_has_processes(const struct prober *prober);

/* Appends what a starting service waits for, such as ":3001". */
void prober_awaited(const struct prober *prober, struct buf *out);

#endif
