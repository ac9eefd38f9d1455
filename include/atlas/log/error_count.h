/* A quick count of the error lines in fresh output. */
#ifndef ATLAS_LOG_ERROR_COUNT_H
#define ATLAS_LOG_ERROR_COUNT_H

#include "atlas/base/span.h"

/*
 * How many of some whole lines, as a log has them, level_of() takes for errors.
 * It stops at most. For one thread only.
 */
size_t error_count(struct span lines, size_t most);

#endif
