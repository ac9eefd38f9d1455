/* Which tools an engine has, by the routes in its OpenAPI document. */
#ifndef ATLAS_ENGINE_OPENAPI_H
#define ATLAS_ENGINE_OPENAPI_H

#include "atlas/base/buf.h"

/*
 * Writes the flags of a struct tool_offer. A document without the route of
 * any tool is taken for none, which gives the tools of engine 0.3.
 */
void openapi_offer(struct span document, bool has_catalogue, struct buf *flags);

#endif
