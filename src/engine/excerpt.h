/* The part of a long reply that fits a client, and how to get the rest. */
#ifndef ATLAS_ENGINE_EXCERPT_H
#define ATLAS_ENGINE_EXCERPT_H

#include "atlas/base/buf.h"

struct excerpt {
	size_t max_bytes; /* at least 1000 for JSON */
	uint64_t offset;  /* rows of JSON, bytes of text */
	bool by_members; /* an object's members are the rows, not its arrays' */
	bool is_final;   /* the call cannot be repeated for the rest */
	/* If the engine was asked for a shorter page: what that left out. */
	const char *cursor_argument;
	size_t rows_beyond;
};

struct excerpt_count {
	size_t shown;
	size_t omitted;
};

/*
 * For a JSON array or object. Appends an object with as many rows as fit,
 * "truncated" and "omitted". The rows of an object are those of its long
 * arrays, one array after another. A row that cannot fit is abridged.
 */
struct excerpt_count excerpt_json(struct span json, const struct excerpt *want,
                                  struct buf *out);

/* Appends a line that says which bytes follow, then at most max_bytes of them.
 */
void excerpt_text(struct span text, const struct excerpt *want,
                  struct buf *out);

#endif
