/* Where a probe connects, as far as that is known without asking DNS. */
#ifndef ATLAS_RUNNER_ADDRESS_H
#define ATLAS_RUNNER_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

union endpoint {
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;
	struct sockaddr any;
};

struct address {
	union endpoint endpoints[2];
	size_t count; /* 0 if the host is a name to look up */
	uint16_t port;
	bool loopback;
	char *request; /* the GET to send, or NULL if that takes libcurl */
};

/* On loopback, by IPv4 and by IPv6. */
struct address address_of_port(uint16_t port);

/* The caller frees request. */
struct address address_of_url(const char *url);

#endif
