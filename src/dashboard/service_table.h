/* The items of the dashboard's table. The first is NULL, for all logs. */
#ifndef ATLAS_DASHBOARD_SERVICE_TABLE_H
#define ATLAS_DASHBOARD_SERVICE_TABLE_H

#include "dashboard/dashboard.h"

/* The screen's row of the first item. */
#define TABLE_FIRST_Y 2

struct service_table {
	struct pane_source *items[1 + SCROLLBACK_SOURCES_MAX];
	size_t count;
	size_t chosen; /* count if the pane shows something else */
};

struct service_table table_of(const struct dashboard *dashboard);

#endif
