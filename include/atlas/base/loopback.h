/* Addresses that only this machine can reach. */
#ifndef ATLAS_BASE_LOOPBACK_H
#define ATLAS_BASE_LOOPBACK_H

#include <netinet/in.h>
#include <stdbool.h>

/* host is a struct in_addr or a struct in6_addr, as family says. */
static inline bool
is_loopback(int family, const void *host)
{
	if (family == AF_INET)
		return *(const unsigned char *)host == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK((const struct in6_addr *)host);
}

#endif
