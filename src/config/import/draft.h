/* The configuration that the importers build up together. */
#ifndef ATLAS_CONFIG_DRAFT_H
#define ATLAS_CONFIG_DRAFT_H

#include "atlas/base/arena.h"
#include "atlas/base/json.h"
#include "atlas/project/project.h"

/* Directories are relative to the root, which is "". */
struct draft_service {
	const char *name;
	const char *origin;  /* its name in the file that it came from */
	const char *command; /* NULL for a container */
	const char *runs;    /* the command, and the scripts that it calls */
	const char *dir;
	const char *server; /* the known server that it runs, or NULL */
	uint16_t port;
	bool auto_port;
	bool follows_port; /* it listens wherever PORT says */
	bool listens;      /* on a port that we do not know */
	bool lazy;
	bool oneshot;
	bool is_store; /* a container that the programs wait for */
	json_t *more;  /* any other keys */
};

enum action_trait {
	ACTION_TAKES_ARGS = 1 << 0,
	ACTION_TESTS = 1 << 1,
	ACTION_DESTROYS = 1 << 2,
};

struct draft_action {
	const char *label;
	const char *command;
	const char *runs;
	const char *dir;
	unsigned traits;
};

enum remark_kind {
	REMARK_FOUND,
	REMARK_SKIPPED,
	REMARK_GUESSED,
};

struct draft {
	const struct project *project;
	struct draft_service **services;
	size_t service_count;
	struct draft_action *actions;
	size_t action_count;
	json_t *top; /* keys other than name, services and actions */
	const char *process_list; /* the file that names all the services */
	bool list_reads_env;      /* as its own runner would read .env */
	bool backend_is_run;      /* by a script of package.json */
	struct buf installs;      /* commands for packages that it would miss */
	struct buf remarks[REMARK_GUESSED + 1]; /* a line each */
	const char *doubt;
	struct error failure; /* of the first file that is at fault */
	json_t *packages; /* by directory: true if it runs, false if a member */
	json_t *inputs;
	json_t *kept; /* values that last as long as the draft */
	struct arena *arena;
};

#define auto_draft CLEANUP(draft_free)

struct draft draft_make(const struct project *project);
void draft_free(struct draft *draft);

/* These results last as long as the draft. */
#define draft_printf(draft, ...) arena_printf(&(draft)->arena, __VA_ARGS__)
const char *draft_text(struct draft *draft, struct span text);
const char *draft_quote(struct draft *draft, const char *word);
json_t *draft_keep(struct draft *draft, json_t *value);

/* A path in dir, with "." and ".." resolved as far as they can be. */
const char *draft_path(struct draft *draft, const char *dir, const char *name);

/* A shell command that runs another in dir. */
const char *draft_command_in(struct draft *draft, const char *dir,
                             const char *command);

void draft_remark(struct draft *draft, enum remark_kind kind,
                  const char *format, ...) PRINTF_LIKE(3);

/* Notes that a file is at fault, so that nothing is written. */
void draft_fail(struct draft *draft, const char *path, const char *why);

/* Gives it a valid name of its own. runs and dir may be left NULL. */
struct draft_service *draft_add(struct draft *draft,
                                struct draft_service service);

/* The name for the one server in dir. */
const char *draft_part_name(const char *dir, const char *in_root);

/* The first with that origin, or NULL. */
struct draft_service *draft_find(const struct draft *draft, const char *origin);

/* How many services have a command, and start unasked. */
size_t draft_started(const struct draft *draft);

/* Whether a service that starts unasked runs something that matches. */
bool draft_runs(const struct draft *draft, const char *pattern);

/* Each takes over value. The second sets more[map][key]. */
void draft_set(struct draft_service *service, const char *key, json_t *value);
void draft_set_in(struct draft_service *service, const char *map,
                  const char *key, json_t *value);

/* Text as a value in env, with no reference in it. */
json_t *draft_literal(const char *text);

/* The first with a label stays. runs may be left NULL. */
void draft_add_action(struct draft *draft, struct draft_action action);

#endif
