/* The engine's HTTP response as the text of a tool's reply. */
#ifndef ATLAS_ENGINE_ENGINE_RESPONSE_H
#define ATLAS_ENGINE_ENGINE_RESPONSE_H

#include "atlas/tools/tool.h"

struct engine_response {
	long status;
	bool is_html;
	bool truncated; /* the list in the body is */
	uint64_t next_cursor;
	struct buf location;
	struct buf body;
};

/* Takes note of one header line. */
void engine_response_header(struct engine_response *response, struct span line);

/*
 * Turns the body into the reply's text, in place, so that most are never
 * copied. False if that text is an error's.
 */
bool engine_response_render(struct engine_response *response,
                            const struct tool *tool, struct span args);

void engine_response_free(struct engine_response *response);

#endif
