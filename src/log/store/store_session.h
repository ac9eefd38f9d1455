/* The file that says which format the store has, and when its runner began. */
#ifndef ATLAS_LOG_STORE_STORE_SESSION_H
#define ATLAS_LOG_STORE_STORE_SESSION_H

#include "atlas/project/project.h"

#include <stdbool.h>

bool store_session_write(int logs, int64_t started_us);

/* In microseconds since the epoch; 0 if it is not known. */
int64_t store_session_read(const struct project *project);

#endif
