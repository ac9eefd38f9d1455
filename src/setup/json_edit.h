/*
 * Edits to a JSON file that keep every other byte, comments included. A path
 * is a list of keys that NULL ends.
 */
#ifndef ATLAS_SETUP_JSON_EDIT_H
#define ATLAS_SETUP_JSON_EDIT_H

#include "atlas/base/json.h"

/* The copies have the text's length, so a place in one is a place in all. */
struct json_document {
	struct span text;
	struct buf bare;   /* with comments blanked, for rawjson */
	struct buf strict; /* also without what only jansson would refuse */
	struct span root;  /* within bare, as are all values found in it */
};

#define auto_json_document CLEANUP(json_document_free)

/* Empty text reads as an empty object. An error quotes none of the text. */
bool json_document_open(struct json_document *doc, struct span text,
                        bool comments, struct error *err);
void json_document_free(struct json_document *doc);

/* The same bytes in the text. */
struct span json_document_original(const struct json_document *doc,
                                   struct span part);

/*
 * Sets *value to what the path leads to, or to nothing. It fails if that, or
 * something on the way, does not start with opening, or with a brace.
 */
bool json_document_find(const struct json_document *doc,
                        const char *const *path, char opening,
                        struct span *value, struct error *err);

/* Whether a value is that string. */
bool json_value_says(struct span value, const char *text);

/* Of an object, keys and values both count. */
size_t json_value_count(struct span container);

/*
 * These append the new text to out. The path leads to a container: an object
 * if there is a key, else an array. old is an item in it, or empty.
 */

/* Replaces old, or else adds the item, and whatever is missing of the path. */
void json_document_put(const struct json_document *doc, const char *const *path,
                       const char *key, struct span old, json_t *item,
                       struct buf *out);

/* Also removes what that leaves empty. False if the rest is not worth a file.
 */
bool json_document_drop(const struct json_document *doc,
                        const char *const *path, struct span old,
                        struct buf *out);

#endif
