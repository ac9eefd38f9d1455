/* Follows the audit log, to show who started, stopped or ran what. */
#ifndef ATLAS_DASHBOARD_AUDIT_TAIL_H
#define ATLAS_DASHBOARD_AUDIT_TAIL_H

#include "atlas/project/project.h"
#include "dashboard/dashboard_model.h"

struct deed {
	struct buf text; /* "claude-code restarted api" */
	int64_t wall_ms;
	bool by_agent;
	bool refused;
};

struct trail {
	uint64_t inode;
	uint64_t offset;
	struct deed agent; /* an agent's last; its text is empty if none */
};

void trail_free(struct trail *trail);

/*
 * Reads a line of the audit log into deed. False if it is not one. actions,
 * unless NULL, are the board's, to name one that was asked for by its key.
 */
bool trail_parse(struct span line, const json_t *actions, struct deed *deed);

/* The source that holds the trail's lines, or NULL. */
struct source *trail_source(struct scrollback *scrollback);

/* Adds the lines that are new since the last call. */
void trail_read(struct trail *trail, const struct project *project,
                struct board *board);

#endif
