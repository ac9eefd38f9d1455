/* The items of the dashboard's table. The first is NULL, which stands for all.
 */
#ifndef ATLAS_DASHBOARD_SERVICE_TABLE_H
#define ATLAS_DASHBOARD_SERVICE_TABLE_H

#include "dashboard/dashboard.h"

/* The screen's row of the first item. */
#define TABLE_FIRST_Y 2

struct table {
	struct source *items[1 + SCROLLBACK_SOURCES_MAX];
	size_t count;
	size_t chosen; /* count if the pane shows something else */
};

struct table table_of(const struct dashboard *dashboard);

#endif
