/* The runner's state as a status, for its file and for subscribers. */
#ifndef ATLAS_RUNNER_STATUS_FILE_H
#define ATLAS_RUNNER_STATUS_FILE_H

#include "atlas/status/service_status.h"

struct action;
struct config;
struct runner;
struct service;
struct tunnel;

/* Writes the status file, and the list of pids if that has changed. */
void report_save(struct runner *runner);

/* Whether only the times in the status change until runtime_changed(). */
bool report_is_steady(struct runner *runner);

/*
 * Call a second after the file was written, if it is steady. It moves the
 * file's times on in place, which costs far less. False if more must change.
 */
bool report_heartbeat(struct runner *runner);

/* What it borrows beyond the service is put in owner, a JSON array. */
struct service_status report_service(const struct service *service,
                                     json_t *owner);
struct service_status report_action(const struct action *action);

/* For subscribers. Each is a new reference. */
json_t *report_row(const struct service *service);
json_t *report_action_list(const struct config *config);
json_t *report_rows(const struct runner *runner);
json_t *report_tunnel_row(const struct tunnel *tunnel);

/* A number, or null if it is not known. */
json_t *report_number(bool known, int64_t value);

#endif
