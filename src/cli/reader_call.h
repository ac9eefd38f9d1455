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
bool cli_call_begin(struct call *call, const struct invocation *invocation,
                    struct error *err);

/* Reads a flag's number, leaving *value alone if it was not given. */
bool cli_bounded_number(const struct invocation *invocation, const char *flag,
                        uint64_t max, uint64_t *value, struct error *err);

/* Puts a text, unless it is NULL, in args. It must be UTF-8. */
bool cli_text_arg(const char *text, json_t *args, const char *key,
                  struct error *err);

/* Makes a call of the reader, with arguments that the command has checked. */
bool cli_call_reader(struct call *call, const char *name, json_t *args,
                     struct buf *out, struct error *err);

/* Sends the runner a request from a human. The refusal is masked. */
json_t *cli_call_runner(const struct call *call, const char *cmd, json_t *args,
                        struct error *err);

/* Appends operands to an array. */
bool cli_text_list(char *const *texts, size_t count, json_t *list,
                   struct error *err);

#endif
