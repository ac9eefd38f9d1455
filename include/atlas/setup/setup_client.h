/* The coding agents that atlas registers with, and where their settings are. */
#ifndef ATLAS_SETUP_SETUP_CLIENT_H
#define ATLAS_SETUP_SETUP_CLIENT_H

#include "atlas/project/project.h"
#include "atlas/setup/setup_plan.h"

struct client {
	const char *name; /* NULL ends the table */
	const char *program;
	const struct entry_format *format;
	const char *user_file; /* under the home directory */
	const char *variable;  /* names another place for its first directory */
	const char *project_file; /* NULL if it has no such scope */
	bool prefers_project;
	bool jsonc_too; /* the files may end in .jsonc instead */
	/* NULL if it has no hooks. The same path serves both scopes. */
	const char *hooks_file;
	const struct entry_format *hooks_format;
	const char *hooks_note;
	bool (*plan)(struct plan *plan, const char *path, struct error *err);
};

extern const struct client clients[];

/* NULL if there is none. */
const struct client *client_named(const char *name);

/* In the project if there is one, else the user's own. The caller frees it. */
char *client_file(const struct client *client, const struct project *project);

/* Adds to plan what it takes to change the entry in that file. */
bool client_plan(const struct client *client, struct plan *plan,
                 const char *path, struct error *err);

/* The same for its hook, if it has hooks. project is NULL for the user's own.
 */
bool client_plan_hooks(const struct client *client, struct plan *plan,
                       const struct project *project, struct error *err);

#endif
