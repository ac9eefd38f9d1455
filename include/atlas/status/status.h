/* Reading any runner's status file. atlas-dev(1) has its keys. */
#ifndef ATLAS_STATUS_STATUS_H
#define ATLAS_STATUS_STATUS_H

#include "atlas/base/json.h"
#include "atlas/project/project.h"

#define STATUS_MAX_BYTES (4 << 20)

/*
 * The status of the live runner, as a new reference. Otherwise NULL, with err
 * saying why atlas dev counts as not running.
 */
json_t *status_load(const struct project *project, struct error *err);

/* The same whether or not its runner lives. */
json_t *status_read(const struct project *project, struct error *err);

/* Seconds since the runner wrote it. */
int64_t status_age(const json_t *status);

/* A service's state; "" if its row has none. */
const char *status_state(const json_t *row);

/* Sets the error for a name that is no key of services. Returns false. */
bool status_unknown_service(json_t *services, const char *name,
                            struct error *err);

#endif
