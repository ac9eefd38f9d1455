/* The stack's ports where text names them: as ${api.port}, or by number. */
#ifndef ATLAS_CONFIG_PORT_TEXT_H
#define ATLAS_CONFIG_PORT_TEXT_H

#include "atlas/base/span.h"
#include "atlas/config/model.h"

/* A warning, with the reference as its argument. */
#define PORT_TEXT_UNKNOWN \
	"%.*s names no service with a port, so it stays as it is"

/*
 * The length of the ${SERVICE.port} that text starts with, or 0. *port is 0 if
 * there is no such service, or it has no port.
 */
size_t port_text_reference(const struct config *config, struct span text,
                           uint16_t *port);

/* Where ATLAS_PORT_OFFSET has moved one of the stack's ports; otherwise 0. */
uint16_t port_text_moved(const struct config *config, struct span digits);

/* Whether text ends in a name or an address of this machine. */
bool port_text_ends_in_loopback(struct span text);

/* Whether a number that follows text is a port there, as after "localhost:". */
bool port_text_is_local(struct span before);

#endif
