/* Follows the audit log, to show who started, stopped or ran what. */
#ifndef ATLAS_DASHBOARD_AUDIT_TAIL_H
#define ATLAS_DASHBOARD_AUDIT_TAIL_H

#include "atlas/log/query.h"
#include "dashboard/dashboard_model.h"

struct audit_event {
	struct buf text; /* "claude-code restarted api" */
	int64_t wall_ms;
	bool by_agent;
	bool refused;
};

struct audit_tail {
	struct log_follower follower;
	struct audit_event
		agent; /* an agent's last; if none, its text is empty */
};

void audit_tail_free(struct audit_tail *audit);

/*
 * Reads a line of the audit log into event. False if it is not one. actions,
 * unless NULL, are the model's, to name one that was asked for by its key.
 */
bool audit_tail_parse(struct span line, const json_t *actions,
                      struct audit_event *event);

/* The source that holds the audit log's lines, or NULL. */
struct pane_source *audit_tail_source(struct scrollback *scrollback);

/* Adds the lines that are new since the last call. */
void audit_tail_read(struct audit_tail *audit, const struct project *project,
                     struct dashboard_model *model);

#endif
