/* A line from the control socket: what it asks, and whether it may. */
#ifndef ATLAS_RUNNER_SOCKET_REQUEST_H
#define ATLAS_RUNNER_SOCKET_REQUEST_H

#include "atlas/base/json.h"
#include "atlas/config/model.h"
#include "atlas/log/mask_by_value.h"

enum request_kind {
	REQUEST_START,
	REQUEST_RESTART,
	REQUEST_STOP,
	REQUEST_ACTION,
	REQUEST_HTTP,
	REQUEST_SESSION,
	REQUEST_RELOAD,
	REQUEST_ADD,
	REQUEST_INFO,
	REQUEST_SHUTDOWN,
	REQUEST_INPUT,
	REQUEST_ATTACH,
	REQUEST_SUBSCRIBE,
};

struct socket_request {
	const struct request_type *type;
	enum request_kind kind;
	json_t *json;
	bool agent;   /* if set before parsing, it stays */
	bool awaited; /* its sender wants it done only while it waits */
	json_t *args; /* in json; or NULL */
	json_t *list; /* its "args" or "services", if that has any; or NULL */
	char *target; /* the service, action or command; or NULL */
};

#define auto_socket_request CLEANUP(socket_request_free)

void socket_request_free(struct socket_request *request);
bool socket_request_parse(struct socket_request *request, struct span line,
                          struct error *err);

/* Applies the agents policy. */
bool socket_request_permitted(const struct socket_request *request,
                              const struct config *config, struct error *err);

/* Sets the refusal by that policy. Returns false. */
bool socket_request_deny(const struct socket_request *request,
                         struct error *err);

/* The action that it names, if a runner may run that now. */
const struct action_config *
socket_request_action(const struct socket_request *request,
                      const struct config *config, struct error *err);

/* Appends its line of the audit log, if it is of a kind that has one. */
void socket_request_audit(const struct socket_request *request,
                          const struct secret_set *secrets, const char *result,
                          const char *detail, struct buf *out);

#endif
