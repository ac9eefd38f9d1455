/*
 * Reading a project for the importers. What they read ends up in commands, and
 * a confined service can plant links, so no link may lead out of the project.
 * Results last as long as the draft.
 */
#ifndef ATLAS_CONFIG_DRAFT_FILES_H
#define ATLAS_CONFIG_DRAFT_FILES_H

#include "atlas/config/model.h"
#include "config/import/draft.h"

bool draft_exists(struct draft *draft, const char *dir, const char *name);

/* The first that exists of some names with spaces between, or NULL. */
const char *draft_first(struct draft *draft, const char *dir,
                        const char *names);

/* A file to search for clues, without its BOM. NULL if it cannot be read. */
const char *draft_peek(struct draft *draft, const char *dir, const char *name);

/*
 * A file that defines things. These give NULL if there is none, and also fail
 * the draft if it is at fault. In YAML, every scalar but null is a string.
 */
const char *draft_read(struct draft *draft, const char *dir, const char *name);
json_t *draft_read_json(struct draft *draft, const char *dir, const char *name);
json_t *draft_read_yaml(struct draft *draft, const char *dir, const char *name);

/* The value that a dotenv file gives a name, or NULL. */
const char *draft_dotenv(struct draft *draft, const char *path,
                         const char *name);

/*
 * Sorted paths. Directories leave out hidden ones, installed packages and other
 * repositories.
 */
struct text_list draft_directories(struct draft *draft, const char *dir);
struct text_list draft_files(struct draft *draft, const char *dir,
                             const char *suffix);

/*
 * The directories that hold a manifest and match a workspace's patterns, which
 * are relative to dir. "!" before one excludes.
 */
struct text_list draft_members(struct draft *draft, const char *dir,
                               const json_t *patterns, const char *manifest);

#endif
