/* Takes each key to a binding, an action, the prompt or a dialog. */
#ifndef ATLAS_DASHBOARD_KEYS_H
#define ATLAS_DASHBOARD_KEYS_H

#include "dashboard/dashboard.h"

/* Whether pressing an action's key runs it, and not one of the bindings. */
bool keys_can_run(const json_t *action);

void keys_press(struct dashboard *dashboard, struct keypress press);

/* The keys of the main screen. One table drives them and the help. */
struct binding {
	/* Characters among them must be in CONFIG_DASHBOARD_KEYS. */
	uint32_t keys[12];
	void (*run)(struct dashboard *dashboard, struct keypress press);
	const char *shown; /* the keys as the help has them */
	const char *help;
};

/* Ends with a row that has no run. */
extern const struct binding bindings[];

#endif
