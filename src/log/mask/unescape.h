/* A copy of some text without its escapes, and the way back to the original. */
#ifndef ATLAS_LOG_UNESCAPE_H
#define ATLAS_LOG_UNESCAPE_H

#include "atlas/base/utf8.h"

/* Steps through percent, backslash and HTML escapes, and line breaks. */
struct escape_scan {
	struct span rest;
	const char *next[4]; /* where each kind's first byte is */

	/* The last one found. A line break has its margins and quotes. */
	struct span found;
	bool line_break;
	char meaning[UTF8_MAX];
	size_t len; /* 0 for a line break, or if the text ends in the escape */
};

struct escape_scan escape_scan_begin(struct span text, bool line_breaks);
bool escape_scan_next(struct escape_scan *scan);

/* {0} is an empty one. */
struct unescaped {
	struct buf text;
	struct unescape_edit {
		size_t at;       /* in the copy, just after the edit */
		size_t from, to; /* what it replaced in the original */
		bool line_break; /* which nothing stands for */
	} * edits;
	size_t count;
	bool nested; /* what an escape stood for may start another */
};

#define auto_unescaped CLEANUP(unescaped_free)

void unescaped_free(struct unescaped *copy);

/* Decodes one level, and with unwrap drops line breaks. False if there is none.
 */
bool unescape(struct unescaped *copy, struct span text, bool unwrap);

/* Where in the original a part of the copy starts, or ends. */
size_t unescaped_start(const struct unescaped *copy, size_t offset);
size_t unescaped_end(const struct unescaped *copy, size_t offset);

#endif
