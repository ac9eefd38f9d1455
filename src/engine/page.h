/* Gives the lists of older engines the shape and filters of newer ones. */
#ifndef ATLAS_ENGINE_PAGE_H
#define ATLAS_ENGINE_PAGE_H

#include "engine/engine_response.h"

/* Writes the list to out, or nothing if the body is right as it is. */
bool page_render(const struct engine_response *response,
                 const struct tool *tool, struct span args, struct buf *out,
                 struct error *err);

#endif
