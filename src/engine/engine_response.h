/* The engine's HTTP response, and the text for one that is no plain result. */
#ifndef ATLAS_ENGINE_ENGINE_RESPONSE_H
#define ATLAS_ENGINE_ENGINE_RESPONSE_H

#include "atlas/tools/tool.h"

struct engine_response {
	long status;
	bool truncated;    /* the list in the body is */
	struct buf cursor; /* leads to its next page */
	struct buf type;
	struct buf location;
	struct buf body;
};

/* Takes note of one header line. */
void engine_response_header(struct engine_response *response, struct span line);

/* Fails with the engine's own words unless it carried the request out. */
bool engine_response_check(const struct engine_response *response,
                           const struct tool *tool, struct error *err);

/* Appends a confirmation and returns true, if that is to be the reply. */
bool engine_response_confirm(const struct engine_response *response,
                             const struct tool *tool, struct span args,
                             struct buf *out);

void engine_response_free(struct engine_response *response);

#endif
