/* The MCP methods. Each is responsible for ending its request. */
#ifndef ATLAS_FRONT_METHODS_H
#define ATLAS_FRONT_METHODS_H

#include "front/request.h"

#define TOOLS_CHANGED "notifications/tools/list_changed"

/* They last only until the method returns. */
struct params {
	json_t *value; /* an object, or NULL. Its numbers are not to be used. */
	struct span raw;
};

typedef void method_fn(struct request *request, struct params params);

void method_dispatch(struct request *request, const char *name,
                     struct params params);

method_fn method_call_tool;
method_fn method_list_tools;
method_fn method_list_resources;
method_fn method_list_templates;
method_fn method_read_resource;
method_fn method_list_prompts;
method_fn method_get_prompt;
method_fn method_complete;
method_fn method_subscribe;
method_fn method_unsubscribe;
method_fn method_listen;

/* Fails the request as its revision has it for a resource that is not there. */
void resource_not_found(struct request *request, const char *uri,
                        struct span why);

/*
 * The tools to list, of those that CALL_DISCOVER gave; with no such answer, of
 * those that need none. The offer points into flags.
 */
struct tool_offer tool_list_offer(const struct server *server,
                                  struct span discovered, struct buf *flags);

/* A call has succeeded, so a list that was made without the engine is checked.
 */
void tool_list_engine_is_up(struct session *session);

/* Sends TOOLS_CHANGED to each subscriptions/listen that asked for it. */
void subscriptions_tell_of_tools(const struct session *session);

/* Takes the client's response to a question of ours. */
void toolcall_response(struct session *session, struct span id,
                       const json_t *result);

#endif
