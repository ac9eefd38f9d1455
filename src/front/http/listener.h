/* The address of --listen, and the sockets that are bound to it. */
#ifndef ATLAS_FRONT_LISTENER_H
#define ATLAS_FRONT_LISTENER_H

#include "atlas/base/error.h"

#include <netdb.h>

#define LISTENER_SOCKETS_MAX 8

struct listener {
	const char *path; /* of a unix socket; else NULL, and host is set */
	char *host;       /* as a URL spells it */
	struct addrinfo *addresses;
	int sockets[LISTENER_SOCKETS_MAX];
	size_t count;
	char *url; /* for a person, once it is bound */
};

/* Reads [HOST:]PORT or unix:PATH, and looks the host up. text must last. */
bool listener_parse(struct listener *listener, const char *text,
                    struct error *err);

/* Whether only this machine can reach it. */
bool listener_is_local(const struct listener *listener);

/*
 * Binds every address that the host has, or another user could take the one
 * that a client tries first.
 */
bool listener_bind(struct listener *listener, struct error *err);

/*
 * Opens the directory that is to hold a socket or a token, unless another user
 * could replace what is put there. *name is the last part of path.
 */
int listener_open_dir(const char *path, const char **name, struct error *err);

#endif
