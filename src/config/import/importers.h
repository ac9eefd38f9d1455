/* One importer for each kind of project. Each does nothing for other kinds. */
#ifndef ATLAS_CONFIG_IMPORTERS_H
#define ATLAS_CONFIG_IMPORTERS_H

#include "config/import/draft_files.h"
#include "config/import/servers.h"
#include "config/import/text_search.h"

/* A command that runs a server which is not in JavaScript. */
#define IMPORT_RUNS_BACKEND                                                 \
	"runserver|uvicorn|fastapi dev|flask |rails s|artisan serve|\\bgo " \
	"run|\\bcargo (?:run|watch)|\\bair\\b"

/* The lists of other runners, in the root. A list sets process_list. */
void import_process_compose(struct draft *draft, const char *name);
void import_mprocs(struct draft *draft, const char *file);
void import_procfile(struct draft *draft, const char *file);

/* Whether its web process is for a production host. */
bool procfile_is_for_deployment(struct draft *draft, const char *file);

/*
 * These look at one directory, and tell whether it is of their kind. Once there
 * is a process_list, they add only actions.
 */
bool import_django(struct draft *draft, const char *dir);
bool import_python_app(struct draft *draft, const char *dir);
bool import_rails(struct draft *draft, const char *dir);
bool import_laravel(struct draft *draft, const char *dir);
bool import_go(struct draft *draft, const char *dir);
bool import_cargo(struct draft *draft, const char *dir);
bool import_package(struct draft *draft, const char *dir);

/* These build on what the others have found. */
void import_makefile(struct draft *draft);
void import_compose(struct draft *draft);
void import_env_files(struct draft *draft);

/* Whether a script of this name tests, lints or migrates. */
bool tasks_is_named(const char *name);

/*
 * Adds such a script as an action, unless it never ends. passing_args is what
 * stands before a test's arguments, or NULL if it takes none.
 */
void tasks_consider(struct draft *draft, struct draft_action script,
                    const char *passing_args);

/* Adds an action whose traits its label tells. */
void tasks_add(struct draft *draft, const char *dir, const char *label,
               const char *command);

/* Appends the draft as atlas.yaml. */
void draft_write_yaml(struct draft *draft, struct span account,
                      struct buf *out);

#endif
