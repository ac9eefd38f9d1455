#include "runner/runner.h"

/* A URL that goes through another service does not claim its port. */
static uint16_t
asked_port(const struct config *config, const struct check *check)
{
	if (check == NULL || !check->address.loopback)
		return 0;
	for (size_t i = 0; i < config->service_count; i++)
		if (config->services[i].port == check->address.port)
			return 0;
	return check->address.port;
}

void
claim_init(struct service *service, const struct check *check)
{
	service->probe.claim = (struct claim){
		.own.number = service->config->port,
		.asked.number = asked_port(service->runner->config, check),
	};
}

static bool
is_open(const struct claimed_port *port)
{
	return port->number != 0 && port_in_use(port->number);
}

void
claim_begin(struct service *service)
{
	struct claim *claim = &service->probe.claim;

	claim->own.contested = is_open(&claim->own);
	claim->asked.contested = is_open(&claim->asked);
	if (claim->own.contested || claim->asked.contested)
		claim_find_stranger(service);
	else
		port_holder_clear(&claim->stranger);
}

void
claim_review(struct claim *claim)
{
	claim->own.contested = claim->own.contested && is_open(&claim->own);
	claim->asked.contested =
		claim->asked.contested && is_open(&claim->asked);
}

/*
 * While the service's own port is closed, an answer from another port is not
 * a proxy's on its behalf, and so that port must be the service's.
 */
static const struct claimed_port *
port_at_stake(const struct claim *claim)
{
	return claim->asked.number != 0 && !is_open(&claim->own) ? &claim->asked
	                                                         : &claim->own;
}

bool
claim_find_stranger(struct service *service)
{
	struct claim *claim = &service->probe.claim;
	const struct claimed_port *port = port_at_stake(claim);
	const struct port_query query = {
		.port = port->number,
		.keeper = service->job.keeper,
		.contested = port->contested,
		.launched = service->probe.launched,
		.command = service->config->command,
		.secrets = service->runner->secrets,
	};
	uint64_t known = claim->stranger.socket;
	bool found = port->number != 0 &&
	             port_find_stranger(&query, &claim->stranger);

	if (claim->stranger.socket != known)
		runner_changed(service->runner);
	return found;
}
