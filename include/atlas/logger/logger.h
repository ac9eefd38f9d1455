/*
 * The logger: the confined process of atlas dev that reads what programs print.
 * It assembles and masks their lines, writes the store and feeds subscribers.
 */
#ifndef ATLAS_LOGGER_LOGGER_H
#define ATLAS_LOGGER_LOGGER_H

#include "atlas/privsep/landlock.h"

/* Adds what it may reach: the directory .logs, which logs is open on. */
void logger_reach(struct reach *reach, int logs);

_Noreturn void logger_main(void);

#endif
