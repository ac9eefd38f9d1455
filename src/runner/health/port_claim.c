#include "runner/health/port_claim.h"

/* A URL that goes through another service does not claim its port. */
struct port_claim
port_claim_make(const struct config *stack, uint16_t port,
                const struct address *url)
{
	struct port_claim claim = {.own.number = port,
	                           .url.number = url->loopback ? url->port : 0};

	for (size_t i = 0; i < stack->service_count; i++)
		if (stack->services[i].port == url->port)
			claim.url.number = 0;
	return claim;
}

static bool
is_open(const struct claimed_port *port)
{
	return port->number != 0 && port_in_use(port->number);
}

bool
port_claim_begin(struct port_claim *claim)
{
	claim->own.contested = is_open(&claim->own);
	claim->url.contested = is_open(&claim->url);
	if (claim->own.contested || claim->url.contested)
		return true;
	port_holder_clear(&claim->conflict);
	return false;
}

void
port_claim_review(struct port_claim *claim)
{
	claim->own.contested = claim->own.contested && is_open(&claim->own);
	claim->url.contested = claim->url.contested && is_open(&claim->url);
}

/*
 * While the service's own port is closed, an answer from another port is not
 * a proxy's on its behalf, and so that port must be the service's.
 */
bool
port_claim_find_conflict(struct port_claim *claim, struct port_query query)
{
	const struct claimed_port *port =
		claim->url.number != 0 && !is_open(&claim->own) ? &claim->url
								: &claim->own;

	query.port = port->number;
	query.contested = port->contested;
	return port->number != 0 &&
	       port_find_conflict(&query, &claim->conflict);
}
