/* How a tool of the engine toolset becomes an HTTP request. */
#ifndef ATLAS_TOOLS_ROUTE_H
#define ATLAS_TOOLS_ROUTE_H

/* Where an argument goes. */
enum param_place {
	PLACE_BODY,
	PLACE_PATH,
	PLACE_QUERY,
	PLACE_RAW_BODY,
};

struct param_route {
	enum param_place place;
};

struct tool_route {
	const char *method;
	const char *path;
};

#endif
