/* How serious one line of output is, judged alone. */
#ifndef ATLAS_LOG_LEVEL_H
#define ATLAS_LOG_LEVEL_H

#include "atlas/log/needle.h"

/* In rising order. */
enum level {
	LEVEL_NONE,
	LEVEL_DEBUG,
	LEVEL_INFO,
	LEVEL_WARN,
	LEVEL_ERROR,
};

/* text is what follows the log's own prefix: line_parse().text. */
enum level level_of(struct span text);

/* "debug", "info", "warn", "error" or "none". */
const char *level_name(enum level level);

/*
 * For a quick first pass over a file: the text of every line at the threshold
 * (LEVEL_WARN or LEVEL_ERROR) or above holds one of these. None of them is in
 * the log's own prefix. The caller frees them.
 */
struct needles level_needles(enum level threshold);

#endif
