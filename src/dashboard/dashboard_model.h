/* What the runner's subscribe stream has told the dashboard. */
#ifndef ATLAS_DASHBOARD_DASHBOARD_MODEL_H
#define ATLAS_DASHBOARD_DASHBOARD_MODEL_H

#include "dashboard/scrollback.h"

struct dashboard_model {
	bool live;    /* a snapshot has come */
	bool current; /* also on this connection */
	bool ended;
	bool started; /* the steps before the services are over */
	char *project;
	int64_t pid;
	json_t *actions;      /* [{key, label, confirm, session}] */
	char *alert;          /* the last one, until somebody takes it */
	uint64_t skipped;     /* log lines that the runner could not send */
	int64_t last_line_ms; /* the time of the last log line */
	int64_t gap_ms;       /* since when lines may be missing, or 0 */
	struct scrollback scrollback;
};

void model_init(struct dashboard_model *model);
void model_free(struct dashboard_model *model);

/*
 * Takes one line of the stream. Fails only if the first is no snapshot; later
 * lines that make no sense are passed over.
 */
bool model_take(struct dashboard_model *model, struct span line,
                struct error *err);

/* The next line will be a new snapshot, which fills in what was missed. */
void model_expect_snapshot(struct dashboard_model *model);

/* An action's confirm text, or NULL. */
const char *action_question(const json_t *action);

/* A source's name without the prefix of an action's. */
const char *source_label(const struct pane_source *source);

#endif
