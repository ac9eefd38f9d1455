/* How the ports written in atlas.yaml become the ports of one checkout. */
#ifndef ATLAS_CONFIG_PORTS_H
#define ATLAS_CONFIG_PORTS_H

#include "atlas/base/json.h"
#include "atlas/base/span.h"
#include "atlas/config/model.h"
#include "atlas/project/project.h"

/* {0} leaves the ports where they are written. */
struct port_plan {
	uint16_t offset;
	uint64_t checkout; /* a hash of its path: where "auto" starts to look */
	json_t *chosen;    /* from a service to its "auto" port so far */
	bool (*is_taken)(uint16_t port); /* or NULL */
	bool may_move; /* a chosen port that is taken cannot be the service's */
};

#define auto_port_plan CLEANUP(port_plan_free)

void port_plan_free(struct port_plan *plan);

/* ATLAS_PORT_OFFSET, or 0 if that is unset or not within 1..65535. */
uint16_t port_offset_from_environment(void);

/* What the runner has recorded. With none running, the offset is this
 * process's. */
struct port_plan port_plan_load(const struct project *project);

/* The record, for NAME_PORTS. */
void port_plan_write(const struct config *config, bool running,
                     struct buf *out);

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
