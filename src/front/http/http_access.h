/* What the head of a request must show before its body is looked at. */
#ifndef ATLAS_FRONT_HTTP_ACCESS_H
#define ATLAS_FRONT_HTTP_ACCESS_H

#include "atlas/base/http_parse.h"

struct http_access {
	const char *own_host; /* the one listened on, or NULL */
	/* Beyond the names of loopback. Each passes http_is_host(). */
	const char **hosts;
	size_t host_count;
	const char **origins; /* each passes http_is_origin() */
	size_t origin_count;
	bool any_address;  /* a Host that is an IP address will do */
	const char *token; /* or NULL */
	bool engine_authenticates;
};

/* NAME or NAME:PORT. The port is never compared. */
bool http_is_host(struct span text);

/* SCHEME://NAME or SCHEME://NAME:PORT. */
bool http_is_origin(struct span text);

/* Host, Origin, path and token: the faults that anyone may be told of. */
struct http_fault http_access_check(const struct http_access *access,
                                    const struct http_head *head);

/* Whether it posts a JSON message, and would take a JSON reply. */
struct http_fault http_check_post(const struct http_head *head);

#endif
