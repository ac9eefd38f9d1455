/* Gives the lists of older engines the shape and filters of newer ones. */
#ifndef ATLAS_ENGINE_PAGE_H
#define ATLAS_ENGINE_PAGE_H

#include "engine/engine_response.h"

/* The most rows that an older engine's search returns. */
#define PAGE_MATCHES_MAX 200

/* The given argument that engines before 0.5 would ignore, or NULL. */
const char *page_newer_argument(const struct tool *tool, struct span args);

/* The rows of a body that is in an older engine's shape; else nothing. */
struct span page_older_rows(const struct engine_response *response,
                            const struct tool *tool);

/*
 * Rewrites the body, with the filters applied and with what the headers say of
 * further rows. Returns how many rows the filters removed.
 */
size_t page_rewrite(struct engine_response *response, const struct tool *tool,
                    struct span args);

#endif
