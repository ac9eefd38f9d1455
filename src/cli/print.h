/* Output for a person. No text that passes through here can drive a terminal.
 */
#ifndef ATLAS_CLI_PRINT_H
#define ATLAS_CLI_PRINT_H

#include "atlas/base/json.h"

enum ink {
	INK_PLAIN,
	INK_FAINT,
	INK_STRONG,
	INK_GOOD,
	INK_WARN,
	INK_BAD,
	INK_NAME,
};

/* Whether standard output is a terminal on which the user wants colour. */
bool print_in_colour(void);

/* These two write to standard output. */
void print_span(enum ink ink, struct span text);
void print_text(enum ink ink, const char *format, ...) PRINTF_LIKE(2);

/* In ASCII, and with a newline. */
void print_json(const json_t *value, size_t flags);

/* A line on standard error, after what standard output has so far. */
void print_aside(const char *format, ...) PRINTF_LIKE(1);

/* Whether a person is there to answer, and whether they answer yes. */
bool print_can_ask(void);
bool print_ask(const char *question);

/*
 * Replaces the line of progress on standard error, if that is a terminal. Empty
 * text removes it.
 */
void print_progress(struct span text);

#endif
