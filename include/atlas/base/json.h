/* Conveniences over jansson. A missing key reads as null. */
#ifndef ATLAS_BASE_JSON_H
#define ATLAS_BASE_JSON_H

#include "atlas/base/buf.h"
#include "atlas/base/error.h"

#include <jansson.h>

/* Makes jansson allocate as xmalloc() does, and seeds it without a file. */
void json_init(void);

/* Reads one JSON object of at most max bytes. Returns a new reference. */
json_t *json_read_object(int fd, size_t max, struct error *err);

/* NULL unless the member is a string, and one that no NUL would cut short. */
const char *json_get_string(const json_t *object, const char *key);

/* The same, with "" for NULL. */
const char *json_get_text(const json_t *object, const char *key);

int64_t json_get_int(const json_t *object, const char *key, int64_t absent);
bool json_get_bool(const json_t *object, const char *key);

/* A string from any bytes, with invalid UTF-8 repaired. */
json_t *json_from_bytes(struct span bytes);

/* The same from a C string; null for NULL. */
json_t *json_from_text(const char *text);

/* Appends any value, with jansson's flags such as JSON_INDENT(2). */
void json_write(struct buf *out, const json_t *value, size_t flags);

/*
 * Appends any bytes as a JSON string. Replies are mostly one long string, and
 * jansson would copy it, check it and then write it a character at a time.
 */
void json_write_string(struct buf *out, struct span bytes);

/*
 * The reverse, for what stands between a string's quotes. It refuses what
 * jansson refuses, and then appends nothing.
 */
bool json_read_string(struct span inside, struct buf *out);

#endif
