/*
 * What a confined command may do with each part of the file system. A rule
 * covers all beneath its path, and the deepest one decides. Both layers are
 * built from the same list.
 */
#ifndef ATLAS_CONFINE_PATH_RULES_H
#define ATLAS_CONFINE_PATH_RULES_H

#include "atlas/base/arena.h"
#include "atlas/base/path.h"

/* Each includes those before it. */
enum path_grant {
	GRANT_HIDDEN,
	GRANT_READ,
	GRANT_CONNECT,
	GRANT_WRITE,
};

/* What stands at the path. All but the first need bubblewrap. */
enum path_form {
	FORM_HOST,     /* what is there outside; nothing, if it is hidden */
	FORM_PRIVATE,  /* the directory that detail names */
	FORM_TEXT,     /* a file that holds detail */
	FORM_LINK,     /* a symbolic link to detail */
	FORM_BUILT_IN, /* bubblewrap's own device */
};

enum path_topic {
	TOPIC_SYSTEM,
	TOPIC_PROJECT,
	TOPIC_TEMPORARY,
	TOPIC_CACHE,
	TOPIC_DEVICE,
	TOPIC_SERVER, /* a database's or a name service's socket */
	TOPIC_RUNS_OUTSIDE,
	TOPIC_CREDENTIALS,
	TOPIC_REGISTRY,
	TOPIC_SOCKET,
	TOPIC_ATLAS,
	TOPIC_CONFIGURED,
};

struct path_rule {
	const char *path; /* absolute, and without links */
	enum path_grant grant;
	enum path_topic topic;
	enum path_form form;
	const char *detail;
	bool incidental; /* for a socket that happened to be in use */
};

/* The first rule is for "/". */
struct path_rules {
	struct path_rule *items;
	size_t count;
	struct arena *arena;
};

#define auto_path_rules CLEANUP(path_rules_free)

void path_rules_free(struct path_rules *rules);

/* Copies the rule's strings. It replaces a rule for the same path. */
void path_rules_set(struct path_rules *rules, struct path_rule rule);

/* The rule that decides for a path. */
const struct path_rule *path_rules_find(const struct path_rules *rules,
                                        const char *path);

/* The rule that would decide for this one's path without it; NULL for "/". */
const struct path_rule *path_rules_above(const struct path_rules *rules,
                                         const struct path_rule *rule);

/* Whether the way to an unresolved path leads through a writable directory. */
bool path_rules_pass_writable(const struct path_rules *rules, const char *path);

/* Puts each rule after those above it. */
void path_rules_sort(struct path_rules *rules);

/* What a rule allows to be done with the files that are there outside. */
enum path_grant path_rule_on_host(const struct path_rule *rule);

/*
 * The path without links, "." and "..", also if its end does not exist. A
 * relative one starts at base. The caller frees it.
 */
char *path_resolve(const char *base, const char *path);

/* Opens a resolved path with O_PATH. It fails if a link has been put in. */
int path_open_exactly(const char *path);

#endif
