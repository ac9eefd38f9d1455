/* A YAML file as a tree, with its aliases and merge keys resolved. */
#ifndef ATLAS_CONFIG_DOCUMENT_H
#define ATLAS_CONFIG_DOCUMENT_H

#include "config/config_report.h"

enum node_kind {
	NODE_NULL,
	NODE_TEXT, /* any other scalar: only its field knows what it means */
	NODE_LIST,
	NODE_MAP,
};

struct entry {
	const char *key; /* NULL in a list; unique in a map */
	struct position position;
	const struct node *value;
};

/* An alias shares its anchor's node, so no node changes once it is built. */
struct node {
	enum node_kind kind;
	struct position position;
	const char *text; /* of a scalar, as written */
	struct entry *entries;
	size_t count;
};

/*
 * Returns NULL if the file cannot be read to its end. Nodes last as long as
 * the report; their texts are allocated from texts.
 */
const struct node *document_parse(struct span bytes, bool local,
                                  struct arena **texts, struct report *report);

/* NULL if the node is no map, or has no such key. */
struct entry *node_find(const struct node *map, const char *key);

#endif
