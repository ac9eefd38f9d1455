/*
 * Who is calling an engine listener. Only the engine can say, and a tool call
 * that it answers has said so already.
 */
#ifndef ATLAS_FRONT_ENGINE_AUTH_H
#define ATLAS_FRONT_ENGINE_AUTH_H

#include "atlas/base/http_parse.h"
#include "front/dispatch.h"

/* Appends the context of its calls: the three headers, as a JSON object. */
struct http_fault engine_auth_context(const struct http_head *head,
                                      struct buf *out);

/*
 * Asks the engine to judge a context. answered hears a result for a yes.
 * NULL if it cannot be asked.
 */
struct ticket *engine_auth_verify(struct span context, answer_fn *answered,
                                  void *arg, struct error *err);

/* Takes note of such a yes. */
void engine_auth_note_verified(struct span text);

/* Whether the engine said a moment ago that it asks nobody for a credential. */
bool engine_auth_is_off(void);

/* Whether a message, not yet checked, looks set to have its caller judged. */
bool engine_auth_will_check(const struct toolset *toolset, struct span message);

/* Whether a tool's answer shows that the engine accepted the credential. */
bool engine_auth_is_proven(const struct tool *tool, struct answer answer);

#endif
