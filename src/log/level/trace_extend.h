/* How a record grows forwards from its head, a line at a time. */
#ifndef ATLAS_LOG_TRACE_EXTEND_H
#define ATLAS_LOG_TRACE_EXTEND_H

#include "atlas/log/trace.h"
#include "log/level/trace_row.h"

/* The lines of a message that may come after a part of a trace. */
#define GROWTH_MESSAGE_LINES 12

/* head has been studied. */
struct record growth_from(struct span window, const struct row *head,
                          enum level level);

#endif
