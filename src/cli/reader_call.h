/* Calling the agent's tools in this process, for the person who runs atlas. */
#ifndef ATLAS_CLI_READER_CALL_H
#define ATLAS_CLI_READER_CALL_H

#include "atlas/tools/call.h"
#include "cli/command.h"

#define FLAG_NO_MASK                                                       \
	{                                                                  \
		.name = "no-mask", .help = "show what looks like a secret" \
	}

/*
 * Fills in the project and the masking. The project is never freed, since the
 * thread behind a wait keeps using it.
 */
bool local_begin(struct call *call, const struct invocation *invocation,
                 struct error *err);

/* Reads a flag's number, leaving *value alone if it was not given. */
bool local_bounded(const struct invocation *invocation, const char *flag,
                   uint64_t max, uint64_t *value, struct error *err);

/* Copies a flag that was given into args. A number may be at most max. */
bool local_number(const struct invocation *invocation, const char *flag,
                  uint64_t max, json_t *args, const char *key,
                  struct error *err);
bool local_text(const char *text, json_t *args, const char *key,
                struct error *err);

/* Makes a call of the reader, with arguments that the command has checked. */
bool local_call(struct call *call, const char *name, json_t *args,
                struct buf *out, struct error *err);

/* Sends the runner a request from a human. The refusal is masked. */
json_t *local_request(const struct call *call, const char *cmd, json_t *args,
                      struct error *err);

#endif
