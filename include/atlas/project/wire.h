/*
 * The control socket: one JSON object a line, each way.
 *
 *	{"cmd":"stop_service","args":{"service":"api"},"caller":{...}}
 *	{"ok":true,"data":...}
 *	{"ok":false,"error":"...","kind":"...","subject":"...","detail":"..."}
 */
#ifndef ATLAS_PROJECT_WIRE_H
#define ATLAS_PROJECT_WIRE_H

#include "atlas/base/json.h"
#include "atlas/project/project.h"

#define WIRE_LINE_MAX 65536

/* Some MCP clients give up on a call after 30 s, and would miss the reason. */
#define WIRE_CLIENT_WAIT_MS 29000

/*
 * The control broker sends this before it hands a connection to its worker.
 * The runner takes all that follows for an agent's, whatever it claims. It is
 * JSON white space, so any other runner passes over it.
 */
#define WIRE_AGENT_MARK "\t \t"

#define WIRE_NOT_RUNNING PROGRAM " dev is not running; start it in a terminal"
#define WIRE_BUSY PROGRAM " dev is busy; try again"
#define WIRE_TIMED_OUT "timed out waiting for " PROGRAM " dev"
#define WIRE_NO_ARGS \
	"action '%s' takes no arguments; it would with `args: true`"
#define WIRE_UNKNOWN_SERVICE "unknown service '%s'. Known services: %s"

/* Appends a confirm text, and the arguments that it is to cover, if any. */
void wire_add_question(struct buf *out, const char *confirm,
                       const json_t *args);

/* Sets the refusal of an action that needs the user's yes. Returns false. */
bool wire_unconfirmed(struct error *err, const char *label,
                      const char *question);

/* Appends the reply line that refuses a request. */
void wire_write_refusal(struct buf *out, const struct error *err);

/*
 * A non-blocking connection to the project's runner. If nothing of the user's
 * listens, -1 with ERROR_NOT_RUNNING.
 */
int wire_connect(const struct project *project, struct error *err);

/*
 * Sends a request, which is void if the connection closes before the runner
 * comes to it. args and caller are borrowed, and may be NULL.
 */
bool wire_send(int fd, const char *cmd, json_t *args, json_t *caller,
               struct error *err);

/* The data of a reply line as a new reference, or NULL with its error. */
json_t *wire_parse_reply(struct span line, struct error *err);

/* Sends one request on a connection, and waits for its data. */
json_t *wire_exchange(int fd, const char *cmd, json_t *args, json_t *caller,
                      struct error *err);

/* Connects, sends one request and waits for its data. */
json_t *wire_call(const struct project *project, const char *cmd, json_t *args,
                  json_t *caller, struct error *err);

#endif
