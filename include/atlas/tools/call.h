/* One call of a tool, as the code that carries it out sees it. */
#ifndef ATLAS_TOOLS_CALL_H
#define ATLAS_TOOLS_CALL_H

#include "atlas/base/json.h"
#include "atlas/project/project.h"

#include <stdatomic.h>

struct call {
	const char *name;
	json_t *args; /* as params_check() leaves them */
	const struct project *project;
	bool unmasked; /* --no-mask */
	atomic_bool cancelled;
	/* Tells whoever waits how far a wait has come. May be NULL. */
	void (*progress)(struct call *call, const char *message);
};

/*
 * Appends the reply's text, or fails with the text of a tool error. Several
 * may run at once, each in a thread with a small stack (THREAD_STACK_BYTES).
 */
typedef bool call_fn(struct call *call, struct buf *out, struct error *err);

#endif
