/*
 * Finds values inside JSON text without converting them, so that ids and
 * numbers keep their digits: jansson would turn 19.99 into a double and refuse
 * an integer above 2^63. It checks no syntax. On text that jansson rejects the
 * answers mean nothing, but they stay within the text.
 */
#ifndef ATLAS_BASE_RAWJSON_H
#define ATLAS_BASE_RAWJSON_H

#include "atlas/base/buf.h"

/*
 * Starts on an object or array; rawjson_next() then takes one item at a time
 * off the result. An object's items are its keys and values in turn.
 */
struct span rawjson_items(struct span container);
bool rawjson_next(struct span *items, struct span *item);

/* The value of the last member with that name; empty if there is none. */
struct span rawjson_member(struct span object, const char *name);

/* Appends the decoded text of a string value; false for any other value. */
bool rawjson_string(struct span value, struct buf *out);

/* Whether text nests no deeper, and holds no more values, than this. */
bool rawjson_within(struct span text, size_t max_depth, size_t max_values);

#endif
