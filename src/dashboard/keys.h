/* Takes each key to a binding, an action, the prompt or a dialog. */
#ifndef ATLAS_DASHBOARD_KEYS_H
#define ATLAS_DASHBOARD_KEYS_H

#include "dashboard/dashboard.h"

/* Whether pressing an action's key runs it, and not one of the bindings. */
bool keys_can_run(const json_t *action);

void keys_press(struct dashboard *dashboard, struct keypress press);

#endif
