/*
 * The problems found while loading a configuration. They reach agents, and any
 * value in the file may be a secret, so they quote only what looks like a name.
 */
#ifndef ATLAS_CONFIG_CONFIG_REPORT_H
#define ATLAS_CONFIG_CONFIG_REPORT_H

#include "atlas/base/arena.h"
#include "atlas/base/error.h"
#include "atlas/config/model.h"

#define REPORT_MAX 100 /* of errors, and of warnings */

struct position {
	bool local; /* in atlas.local.yaml */
	size_t line;
};

/* A position, and the last step of a path such as actions[2].key. */
struct place {
	struct position position;
	const struct place *parent; /* NULL for the file as a whole */
	const char *key;            /* NULL for an item of a list */
	size_t index;
};

struct problem_list {
	struct problem {
		struct position position;
		const char *text;
	} items[REPORT_MAX];
	size_t count;
	size_t repeats;
	bool overflowed;
};

/* {0} is an empty one. */
struct report {
	struct problem_list errors;
	struct problem_list warnings;
	struct origin *origins;
	struct arena *arena; /* also for whatever else ends with the load */
};

#define auto_report CLEANUP(report_free)

void report_free(struct report *report);

/* The place of a value under parent. It lasts as long as the report. */
struct place *report_step(struct report *report, const struct place *parent,
                          struct position position, const char *key);

/* Remembers where a member of the model was written, for report_origin(). */
void report_remember(struct report *report, const void *member,
                     const struct place *place);

/* Where member was written. It searches, so call it only on a problem. */
const struct place *report_origin(const struct report *report,
                                  const void *member);

/* A problem that was already reported is not added again. */
void report_error(struct report *report, const struct place *place,
                  const char *format, ...) PRINTF_LIKE(3);
void report_warning(struct report *report, const struct place *place,
                    const char *format, ...) PRINTF_LIKE(3);

/* Fails with all the errors, if there are any. */
bool report_verdict(const struct report *report, struct error *err);

struct text_list report_warnings(const struct report *report,
                                 struct arena **arena);

/* The text if it looks like a name rather than a secret, else "...". */
const char *report_name(const char *text);

/* Finds the known name that an unknown one was meant to be. */
struct guess {
	const char *unknown;
	const char *best;
	size_t distance;
};

void guess_consider(struct guess *guess, const char *known);

/* The unknown name, if it is safe to show. */
const char *guess_name(const struct guess *guess);

/* " (did you mean 'x'?)" or "". */
const char *guess_hint(struct report *report, const struct guess *guess);

#endif
