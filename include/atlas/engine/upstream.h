/* The one server that the engine worker may reach. */
#ifndef ATLAS_ENGINE_UPSTREAM_H
#define ATLAS_ENGINE_UPSTREAM_H

#include "atlas/base/error.h"

#include <stdint.h>

struct upstream {
	char *url;  /* with no slash at its end */
	char *host; /* an IPv6 address without its brackets */
	uint16_t port;
	bool tls;
};

/* The error does not quote the URL, which may hold a password. */
bool upstream_parse(const char *url, struct upstream *upstream,
                    struct error *err);
void upstream_free(struct upstream *upstream);

/* Whether its name is localhost or ends in .localhost (RFC 6761). */
bool upstream_is_localhost(const struct upstream *upstream);

bool upstream_is_loopback(const struct upstream *upstream);

#endif
