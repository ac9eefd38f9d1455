/* The dashboard's connections to the runner. Nothing here blocks. */
#ifndef ATLAS_DASHBOARD_CONNECTION_H
#define ATLAS_DASHBOARD_CONNECTION_H

#include "atlas/base/json.h"
#include "atlas/project/project.h"

struct connection {
	int fd; /* -1 while closed */
	struct buf input;
	size_t taken;   /* of input, by lines already returned */
	size_t scanned; /* of input, without finding the end of a line */
};

/* Connects and sends one request as the human caller. args may be NULL. */
bool connection_open(struct connection *connection,
                     const struct project *project, const char *cmd,
                     json_t *args, struct error *err);

void connection_close(struct connection *connection);

/* Reads what has come. False once the connection is of no more use. */
bool connection_fill(struct connection *connection, struct error *err);

/* The next whole line, valid until connection_fill(). */
bool connection_line(struct connection *connection, struct span *line);

#endif
