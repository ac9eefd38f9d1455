/* Dotenv files: the env_files of atlas.yaml(5). */
#ifndef ATLAS_CONFIG_DOTENV_H
#define ATLAS_CONFIG_DOTENV_H

#include "atlas/base/json.h"
#include "atlas/config/model.h"
#include "atlas/project/project.h"

#define DOTENV_MAX_BYTES (1 << 20) /* of each file */

/* {0} is an empty one. A name occurs once, with its last value. */
struct dotenv {
	struct variable_list variables;
	struct variable_list overridden; /* values that later lines replaced */
	json_t *indexes; /* from a name to its place in variables */
	struct arena *arena;
};

#define auto_dotenv CLEANUP(dotenv_free)

void dotenv_free(struct dotenv *env);

/* Adds the variables of one file. An error quotes nothing of the text. */
bool dotenv_parse(struct dotenv *env, struct span text, struct error *err);

/*
 * Adds those of each file in turn, skipping files that do not exist. It opens
 * them itself, so no confined worker can call it.
 */
bool dotenv_load(struct dotenv *env, const struct project *project,
                 struct text_list paths, struct error *err);

#endif
