/*
 * Splits terminal output into text and controls (ECMA-48). Where the chunks end
 * changes only how the text is divided.
 */
#ifndef ATLAS_LOGGER_ESCAPE_H
#define ATLAS_LOGGER_ESCAPE_H

#include "atlas/base/span.h"

/* ESC [ and what follows. A parameter that is left out is 0. */
struct control_sequence {
	char marker; /* one of "<=>?" before the parameters, or 0 */
	int params[2];
	size_t param_index;
	char final;
};

struct escape_handlers {
	/* Valid UTF-8, with no control character but tab and LF. */
	void (*text)(void *context, struct span text);
	/* CR or backspace. */
	void (*control)(void *context, char byte);
	void (*sequence)(void *context,
	                 const struct control_sequence *sequence);
};

/* Set the first two fields, and leave the rest zero. */
struct escape_parser {
	const struct escape_handlers *handlers;
	void *context;
	enum escape_state {
		ESCAPE_NONE,
		ESCAPE_START,        /* after ESC */
		ESCAPE_INTERMEDIATE, /* after ESC and one of " !...-./" */
		ESCAPE_CONTROL,      /* after ESC [ */
		ESCAPE_STRING, /* after ESC ] and its like, until BEL or ESC */
	} state;
	struct control_sequence sequence;
	char character[4]; /* one that is still arriving */
	size_t character_len;
};

/* Other controls and sequences are dropped. Invalid UTF-8 becomes U+FFFD. */
void escape_parse(struct escape_parser *parser, struct span bytes);

/* No more will come of a character that is incomplete. */
void escape_end(struct escape_parser *parser);

#endif
