/*
 * The HTTP headers that repeat part of a message, for proxies to route and
 * filter by. One that differs from the message would bypass such a filter.
 */
#ifndef ATLAS_FRONT_MCP_HEADERS_H
#define ATLAS_FRONT_MCP_HEADERS_H

#include "atlas/base/json.h"

/* data is NULL for one that is absent. */
struct mcp_headers {
	struct span version;
	struct span method;
	struct span name;
};

/* For a request of the newest revision: the header at fault, or NULL. */
const char *mcp_headers_mismatch(const struct mcp_headers *headers,
                                 const char *version, const char *method,
                                 const json_t *params);

/* Whether there is a version, and it is none that we know. */
bool mcp_headers_version_unknown(const struct mcp_headers *headers);

#define MCP_VERSION_UNKNOWN "this MCP-Protocol-Version is not supported"

#endif
