/* The engine broker's privilege: to connect to the configured server. */
#ifndef ATLAS_ENGINE_DIAL_H
#define ATLAS_ENGINE_DIAL_H

#include "atlas/engine/upstream.h"

/* What the worker asks its broker for. It is no enum project_file. */
#define OPEN_CONNECTION 100

/*
 * Starts to resolve and connect, and returns at once a socket on which one
 * packet will come: MSG_OPENED with the connection, or MSG_REFUSED. The
 * upstream must outlive the process.
 */
int dial_start(const struct upstream *upstream, struct error *err);

#endif
