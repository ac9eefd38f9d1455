/* Dotenv files: the env_files of atlas.yaml(5). */
#ifndef ATLAS_CONFIG_DOTENV_H
#define ATLAS_CONFIG_DOTENV_H

#include "atlas/base/span.h"
#include "atlas/config/model.h"
#include "atlas/project/project.h"

#define DOTENV_MAX_BYTES (1 << 20) /* of each file */

struct dotenv_entry {
	const char *name;
	const char *value; /* unquoted; references are left to variables.h */
	bool literal;      /* it stood in single quotes */
	const char *file;  /* the same pointer for all entries of a file */
	size_t line;
};

/* Every assignment in order, so a name may repeat. {0} is an empty one. */
struct dotenv {
	struct dotenv_entry *entries;
	size_t count;
	const char **sources; /* where the files that were read really are */
	size_t source_count;
	struct arena *arena;
};

#define auto_dotenv CLEANUP(dotenv_free)

void dotenv_free(struct dotenv *env);

/* Adds the assignments of one file. An error quotes nothing of the text. */
bool dotenv_parse(struct dotenv *env, const char *file, struct span text,
                  struct error *err);

/*
 * Adds those of each file in turn, skipping files that do not exist. It opens
 * them itself, so no confined worker can call it.
 */
bool dotenv_load(struct dotenv *env, const struct project *project,
                 struct text_list paths, struct error *err);

/* Whether a file is one that apps read by themselves, such as .env.local. */
bool dotenv_is_usual(const char *path);

/*
 * Adds such files from the root, the directories in it, the members of a
 * workspace and each service's directory. One that cannot be read is skipped.
 */
void dotenv_load_usual(struct dotenv *env, const struct project *project,
                       const struct config *config);

#endif
