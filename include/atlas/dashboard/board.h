/* What the runner's subscribe stream has told the dashboard. */
#ifndef ATLAS_DASHBOARD_BOARD_H
#define ATLAS_DASHBOARD_BOARD_H

#include "atlas/dashboard/scrollback.h"

#define BOARD_ACTION_PREFIX "action:"

struct board {
	bool live; /* the snapshot has come */
	bool ended;
	bool started; /* the steps before the services are over */
	char *project;
	int64_t pid;
	json_t *actions;   /* [{key, label, confirm, session}] */
	json_t *operation; /* {label, detail} until started, or NULL */
	char *alert;       /* the last one, until somebody takes it */
	uint64_t skipped;  /* log lines that the runner could not send */
	struct scrollback scrollback;
	struct buf text;
};

void board_init(struct board *board);
void board_free(struct board *board);

/*
 * Takes one line of the stream. Fails only if the first is no snapshot; later
 * lines that make no sense are passed over.
 */
bool board_take(struct board *board, struct span line, struct error *err);

/* A source's name without the prefix of an action's. */
const char *board_label(const struct source *source);

#endif
