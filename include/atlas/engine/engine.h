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

extern const struct policy engine_policy;
extern const struct policy engine_broker_policy;

/* The helper, atlas-engine, starts with these descriptors. */
enum {
	HELPER_CHANNEL = 3,
	HELPER_BROKER,
	HELPER_SETTINGS, /* a file: url NUL token NUL roots */
};

/* Names the host's roots, as it does for OpenSSL. */
#define HOST_ROOTS_VARIABLE "SSL_CERT_FILE"

#endif
