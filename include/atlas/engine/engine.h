/* The role that turns tool calls into requests to a BPMN engine. */
#ifndef ATLAS_ENGINE_ENGINE_H
#define ATLAS_ENGINE_ENGINE_H

#include "atlas/engine/settings.h"
#include "atlas/privsep/role.h"

/* The engine must outlive the role. */
struct role engine_role(struct engine *engine);

/*
 * For the front and the worker. Large replies pass through several buffers,
 * whose pages malloc() would otherwise give back and fault in for each call.
 */
void engine_keep_memory(void);

/* Adds the system's libraries and configuration, to read. */
void engine_reach_system(struct reach *reach);

/* The process that looks up the server's name, and what it may reach. */
#define RESOLVER_NAME "atlas-resolver"
_Noreturn void resolver_main(void);
void resolver_reach(struct reach *reach);

/* Names the host's roots, as it does for OpenSSL. */
#define HOST_ROOTS_VARIABLE "SSL_CERT_FILE"

#endif
