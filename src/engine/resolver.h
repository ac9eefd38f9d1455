/*
 * Name lookup for the engine's broker, in a process of its own: getaddrinfo()
 * loads modules, talks on unix sockets and parses what the network sends.
 */
#ifndef ATLAS_ENGINE_RESOLVER_H
#define ATLAS_ENGINE_RESOLVER_H

#include "atlas/base/error.h"

#include <netinet/in.h>

#define ADDRESSES_MAX 16

struct ip_addresses {
	union ip_address {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} items[ADDRESSES_MAX];
	size_t count;
};

/*
 * In the broker, before it is confined. Starts the resolver, unless host is a
 * numeric address.
 */
bool resolver_start(const char *host, struct error *err);

/*
 * From any thread: the host's addresses just now. They are untrusted, and
 * their ports mean nothing. It gives up if the descriptor cancel hangs up, and
 * ends the process if the resolver has died.
 */
bool resolver_lookup(struct ip_addresses *found, int cancel, int timeout_ms,
                     struct error *err);

#endif
