/*
 * Brokers and workers write their standard error to a pipe, which the front
 * passes on. The user's own may be a terminal, or a file.
 */
#ifndef ATLAS_FRONT_DIAGNOSTICS_H
#define ATLAS_FRONT_DIAGNOSTICS_H

#include "atlas/base/error.h"

struct event_base;

/* Returns the end to write to. */
int diagnostics_open(struct error *err);

/* The end to read from. */
int diagnostics_source(void);

void diagnostics_relay(struct event_base *base);
void diagnostics_flush(void);

#endif
