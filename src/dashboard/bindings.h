/* The keys of the main screen. One table drives them and the help. */
#ifndef ATLAS_DASHBOARD_BINDINGS_H
#define ATLAS_DASHBOARD_BINDINGS_H

#include "dashboard/dashboard.h"

struct binding {
	/* Characters among them must be in CONFIG_DASHBOARD_KEYS. */
	uint32_t keys[12];
	void (*run)(struct dashboard *dashboard, struct keypress press);
	const char *shown; /* the keys as the help has them */
	const char *help;
};

/* Ends with a row that has no run. */
extern const struct binding bindings[];

/* NULL if the key is free for an action. */
const struct binding *binding_for(uint32_t key);

#endif
