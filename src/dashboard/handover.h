/* Lends the terminal to an atlas command, and waits for that to end. */
#ifndef ATLAS_DASHBOARD_HANDOVER_H
#define ATLAS_DASHBOARD_HANDOVER_H

#include "dashboard/dashboard.h"

/* Leaves the screen for a session action. Its outcome becomes a notice. */
void handover_session(struct dashboard *dashboard, const json_t *action);

/* Leaves the screen for atlas attach. */
void handover_attach(struct dashboard *dashboard, const char *name);

#endif
