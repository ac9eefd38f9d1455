/*
 * The entry for atlas in the text of a client's settings. Edits are splices,
 * so every byte that is not part of the entry stays as it was.
 */
#ifndef ATLAS_SETUP_SETUP_ENTRY_H
#define ATLAS_SETUP_SETUP_ENTRY_H

#include "atlas/base/buf.h"
#include "atlas/base/error.h"

#define ENTRY_NAME "atlas"

/* {0} is none. */
struct server_entry {
	bool present;
	bool plain; /* it starts a program with the one argument "mcp" */
	struct span command_literal; /* within the text, with its quotes; or
	                                empty */
	struct buf command;
};

#define auto_entry CLEANUP(server_entry_free)

void server_entry_free(struct server_entry *entry);

/* Whether it is an entry that atlas setup could have written. */
bool server_entry_is_ours(const struct server_entry *entry);

/*
 * find() fails on text that does not parse, and quotes none of it. put() and
 * drop() take only text that it accepted, and append the new text to out.
 */
struct entry_format {
	bool (*find)(const struct entry_format *format, struct span text,
	             struct server_entry *entry, struct error *err);
	/* Adds the entry, or replaces it whole. */
	void (*put)(const struct entry_format *format, struct span text,
	            const char *command, struct buf *out);
	/* Returns false if what is left is not worth a file. */
	bool (*drop)(const struct entry_format *format, struct span text,
	             struct buf *out);
	const char *section; /* the JSON object of servers */
	const char *type;    /* what a new JSON entry spells out, or NULL */
	bool comments; /* JSON that may have comments and trailing commas */
	bool with_env;
	bool one_list;           /* "command" holds the arguments too */
	const char *hook_client; /* for a hook: the operand of atlas hook */
};

extern const struct entry_format format_claude;
extern const struct entry_format format_codex;
extern const struct entry_format
	format_cursor; /* and Gemini's and Windsurf's */
extern const struct entry_format format_omp;
extern const struct entry_format format_opencode;
extern const struct entry_format format_vscode;
extern const struct entry_format format_zed;
extern const struct entry_format format_claude_hook;
extern const struct entry_format format_codex_hook;

/* Appends text with part, which lies within it, replaced. */
void text_splice(struct buf *out, struct span text, struct span part,
                 struct span with);

/* The line end that the text uses. */
const char *text_newline(struct span text);

#endif
