/* The files and the variables that Compose is given for infra. */
#ifndef ATLAS_CONFIG_COMPOSE_FILES_H
#define ATLAS_CONFIG_COMPOSE_FILES_H

#include "atlas/base/json.h"
#include "atlas/config/dotenv.h"

#define COMPOSE_MAX_FILES 64

/* Paths are relative to the root, or absolute. */
struct compose_files {
	struct text_list given; /* those named, and Compose's usual override */
	/*
	 * All that decides what runs: those, the files that they include or
	 * extend, and the names of overrides that do not exist yet.
	 */
	struct text_list trusted;
	json_t *variables; /* the names that they refer to, as keys */
	struct arena *arena;
};

#define auto_compose_files CLEANUP(compose_files_free)

struct compose_files compose_files_find(int root,
                                        const struct infra_config *infra);
void compose_files_free(struct compose_files *files);

/*
 * This process's environment, and what the files refer to in env_files. Compose
 * runs outside the sandbox, so nothing else from those files may reach it.
 */
json_t *compose_files_environment(const struct compose_files *files,
                                  const struct config *config,
                                  const struct dotenv *env_files);

#endif
