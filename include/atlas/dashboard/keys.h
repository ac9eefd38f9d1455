/* What each key does. One table drives that and the help. */
#ifndef ATLAS_DASHBOARD_KEYS_H
#define ATLAS_DASHBOARD_KEYS_H

#include "atlas/dashboard/dashboard.h"

struct binding {
	/* Characters among them must be in CONFIG_DASHBOARD_KEYS. */
	uint32_t keys[12];
	void (*run)(struct dashboard *dashboard, struct press press);
	const char *shown; /* the keys as the help has them */
	const char *help;
};

/* Ends with a row that has no run. */
extern const struct binding bindings[];

/* Whether pressing an action's key runs it, and not one of the bindings. */
bool keys_reach(const json_t *action);

void keys_press(struct dashboard *dashboard, struct press press);

#endif
