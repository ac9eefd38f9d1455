/* The dashboard's connections to the runner. Nothing here blocks. */
#ifndef ATLAS_DASHBOARD_RUNNER_CLIENT_H
#define ATLAS_DASHBOARD_RUNNER_CLIENT_H

#include "atlas/base/json.h"
#include "atlas/base/line_reader.h"

struct runner_client {
	int fd; /* -1 while closed */
	struct line_reader input;
};

/* Connects and sends one request as the human caller. args may be NULL. */
bool runner_client_open(struct runner_client *client, const char *cmd,
                        json_t *args, struct error *err);

void runner_client_close(struct runner_client *client);

/* Reads what has come. False once the connection has ended. */
bool runner_client_fill(struct runner_client *client, struct error *err);

/* The next whole line, valid until the next call. */
bool runner_client_line(struct runner_client *client, struct span *line);

#endif
