/* The MCP methods. Each is responsible for ending its request. */
#ifndef ATLAS_FRONT_METHODS_H
#define ATLAS_FRONT_METHODS_H

#include "front/request.h"

/* They last only until the method returns. */
struct params {
	json_t *value; /* an object, or NULL. Its numbers are not to be used. */
	struct span raw;
};

typedef void method_fn(struct request *request, struct params params);

void method_dispatch(struct request *request, const char *name,
                     struct params params);

method_fn method_call_tool;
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

/* Takes the client's response to a question of ours. */
void toolcall_response(struct session *session, struct span id,
                       const json_t *result);

#endif
