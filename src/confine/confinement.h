/* What the files of this folder share. */
#ifndef ATLAS_CONFINE_CONFINEMENT_H
#define ATLAS_CONFINE_CONFINEMENT_H

#include "atlas/confine/confine.h"
#include "confine/path_rules.h"

/* It outlives its subject, so it borrows nothing of that. */
struct confinement {
	const struct confine_layers *layers;
	enum sandbox_mode mode;
	struct path_rules rules; /* its arena holds the texts below */
	const char *root;
	const char *dir; /* where the command starts */
	const char *name;
	const char *temporary; /* as the command is to name it */
	const char *objection;
	bool is_setup;
	bool uses_pnpm;
};

/* The sandbox keys that apply to a subject: its own, then those at the top. */
struct sandbox_keys {
	struct sandbox_config levels[2];
	bool off;
	bool require;
	bool widen;
};
struct sandbox_keys sandbox_keys_of(const struct confine_subject *subject);

/* A path of atlas.yaml, resolved; NULL if it starts with an unset variable. */
char *sandbox_key_path(const char *root, const char *written);

/*
 * Fills in the rules, from root, dir, layers and mode. Without a subject, they
 * are those of the tables alone, and nothing is made on the disk.
 */
void confinement_build(struct confinement *confinement,
                       const struct confine_subject *subject,
                       const char *command);

/*
 * Appends the sentence that tells what to do. value is that of the sandbox key
 * which would help.
 */
void confinement_advise(const struct confinement *confinement,
                        const char *value, struct buf *out);

/* How a rule stands in the way of a use, as in "hides"; NULL if it does not. */
const char *path_rule_fault(const struct path_rule *rule, enum confine_use use);

/* Appends that a use of path is refused, and that granting wanted would help.
 */
void confinement_explain(const struct confinement *confinement,
                         enum confine_use use, const char *path,
                         const char *wanted, struct buf *out);

/* Appends which layers are missing, and why. */
void confine_layers_missing(const struct confine_layers *layers,
                            struct buf *out);

/* If the command plainly needs what it does not have, appends why. */
bool confinement_lacks(const struct confinement *confinement,
                       const struct confine_subject *subject,
                       const char *command, struct buf *out);

/* Descriptors of what bubblewrap has built. */
struct namespaces {
	int mounts;
	int users;
};

/*
 * Confines the calling process, and closes all but its standard streams. With
 * in_stack, it takes its namespaces from CONFINE_FD.
 */
bool confine_self(struct path_rules *rules, const char *bubblewrap,
                  bool landlock, bool in_stack, struct error *err);

/* Its two layers. The first function closes other descriptors too. */
bool bubblewrap_build(const char *program, struct path_rules *rules,
                      bool with_landlock, struct namespaces *built,
                      struct error *err);
bool bubblewrap_join(struct namespaces *built, struct error *err);
bool landlock_layer_enter(const struct path_rules *rules, bool mounted,
                          bool in_stack, struct error *err);

/* Whether confine_begin_stack() has put a Landlock domain round the whole
 * stack. */
bool stack_domain_exists(void);

#endif
