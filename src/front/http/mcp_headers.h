/*
 * The HTTP headers that repeat part of a message, for proxies to route and
 * filter by. One that is unlike the message would slip it past them.
 */
#ifndef ATLAS_FRONT_MCP_HEADERS_H
#define ATLAS_FRONT_MCP_HEADERS_H

#include "atlas/base/json.h"

/* data is NULL for one that is absent. */
struct labels {
	struct span version;
	struct span method;
	struct span name;
};

/* For a request of the newest revision: the header at fault, or NULL. */
const char *labels_mismatch(const struct labels *labels, const char *version,
                            const char *method, const json_t *params);

/* Whether there is a version, and it is none that we know. */
bool labels_version_unknown(const struct labels *labels);

#define LABELS_VERSION_UNKNOWN "this MCP-Protocol-Version is not supported"

#endif
