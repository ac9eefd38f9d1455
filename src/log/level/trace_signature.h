/* What the traces of one fault have in common. */
#ifndef ATLAS_LOG_TRACE_SIGNATURE_H
#define ATLAS_LOG_TRACE_SIGNATURE_H

#include "atlas/log/trace.h"

/*
 * Of a trace that was found in the window. It is taken of the masked lines,
 * since an index stores it.
 */
uint64_t trace_signature(struct span window, const struct trace *trace);

#endif
