/* The runner's state as JSON. atlas-dev(1) has the keys. */
#ifndef ATLAS_RUNNER_STATUS_FILE_H
#define ATLAS_RUNNER_STATUS_FILE_H

#include "atlas/base/json.h"

struct action;
struct runner;
struct service;

/* Writes the status file, and the list of pids if that has changed. */
void report_save(struct runner *runner);

/* Appends the service's note, which may be empty. */
void report_note(const struct service *service, struct buf *out);

/* For subscribers. Each is a new reference. */
json_t *report_row(const struct service *service);
json_t *report_rows(const struct runner *runner);
json_t *report_action(const struct action *action);

/* A number, or null if it is not known. */
json_t *report_number(bool known, int64_t value);

#endif
