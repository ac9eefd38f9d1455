/* Which services run, and when each may start. */
#ifndef ATLAS_RUNNER_SCHEDULE_H
#define ATLAS_RUNNER_SCHEDULE_H

#include "atlas/base/error.h"
#include "atlas/runner/runner_entry.h"

struct runner;
struct service;

/* Gives each service its first phase. Fails on a name that is unknown. */
bool schedule_select(struct runner *runner, const struct selection *selection,
                     struct error *err);

/* Launches a queued service if its gates are open, or notes which is not. */
void schedule_admit(struct service *service);

/* Launches a suspended one, after the dependencies that resume with it. */
void schedule_resume(struct service *service);

#endif
