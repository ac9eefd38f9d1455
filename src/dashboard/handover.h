/* Lends the terminal to an atlas command, and waits for that to end. */
#ifndef ATLAS_DASHBOARD_HANDOVER_H
#define ATLAS_DASHBOARD_HANDOVER_H

#include "dashboard/dashboard.h"

/* Leaves the screen for a session action. Its outcome becomes a notice. */
void handover_session(struct dashboard *dashboard, const json_t *action);

/* After the screen has been left. Returns the exit status of atlas down. */
int handover_down(const struct dashboard *dashboard, struct error *err);

#endif
