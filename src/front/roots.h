/*
 * MCP roots, for a client that starts its servers in the home directory or in
 * "/". The brokers then wait, once, to be told where the project is.
 */
#ifndef ATLAS_FRONT_ROOTS_H
#define ATLAS_FRONT_ROOTS_H

#include "front/session.h"

/* Asks the client, if the brokers wait and it can tell; else lets them go on.
 */
void roots_ask(struct session *session);

/* Takes a response, if it is the one to that question. */
void roots_response(struct span id, const json_t *result);

#endif
