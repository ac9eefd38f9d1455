/* What is left of a message once its numbers, times and ids are ignored. */
#ifndef ATLAS_LOG_SIGNATURE_H
#define ATLAS_LOG_SIGNATURE_H

#include "atlas/base/span.h"
#include "atlas/log/trace.h"

/* Messages that differ only after this many bytes count as the same. */
#define SIGNATURE_BYTES 4096

/* Mixes a message into a hash, which may start as any number. */
uint64_t signature_add(uint64_t signature, struct span message);

/*
 * Of a trace that was found in the window. It is taken of the masked lines,
 * since an index stores it.
 */
uint64_t trace_signature(struct span window, const struct trace *trace);

#endif
