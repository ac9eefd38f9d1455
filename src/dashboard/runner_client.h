/* The dashboard's connections to the runner. Nothing here blocks. */
#ifndef ATLAS_DASHBOARD_RUNNER_CLIENT_H
#define ATLAS_DASHBOARD_RUNNER_CLIENT_H

#include "atlas/base/json.h"
#include "atlas/base/line_reader.h"
#include "atlas/project/project.h"

struct uplink {
	int fd; /* -1 while closed */
	struct line_reader input;
};

/* Connects and sends one request as the human caller. args may be NULL. */
bool uplink_open(struct uplink *uplink, const struct project *project,
                 const char *cmd, json_t *args, struct error *err);

void uplink_close(struct uplink *uplink);

/* Reads what has come. False once the connection is of no more use. */
bool uplink_fill(struct uplink *uplink, struct error *err);

/* The next whole line, valid until the next call. */
bool uplink_line(struct uplink *uplink, struct span *line);

#endif
