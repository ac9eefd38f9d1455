/*
 * One call of the front, as the requests that it takes. Most take one. Before
 * it, a call may ask what the engine is and has; after it, for a list again in
 * a form that gives a truer answer. This does no I/O.
 */
#ifndef ATLAS_ENGINE_ENGINE_CALL_H
#define ATLAS_ENGINE_ENGINE_CALL_H

#include "engine/engine_response.h"

enum engine_step {
	STEP_INFO,
	STEP_ROUTES,
	STEP_TOOL,
	STEP_SHORTER_PAGE,
	STEP_ALL_INSTANCES,
	STEP_DONE,
};

struct engine_call {
	enum engine_step step;
	/* The request to make, until the step is STEP_DONE. */
	const struct tool *asked;
	struct span asked_args;
	int limit_s;
	/* Then the reply, unless err has a text. */
	struct buf reply;
	struct error err;

	const struct tool *tool; /* NULL for CALL_DISCOVER */
	struct span args;
	struct buf *offer;
	struct buf other_args;
	char version[32];
	bool has_catalogue;
	size_t rows_beyond;
};

/*
 * args must outlive the call. offer is what the worker last learnt of the
 * engine's tools; it starts empty, and all calls share it.
 */
void engine_call_begin(struct engine_call *call, const char *name,
                       struct span args, struct buf *offer);

/* Takes the answer to the request, and may take its body. */
void engine_call_answered(struct engine_call *call,
                          struct engine_response *response);

/* Ends a call whose request got no answer. */
void engine_call_lost(struct engine_call *call, const char *why);

void engine_call_free(struct engine_call *call);

#endif
