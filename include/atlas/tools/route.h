/* How a tool of the engine toolset becomes an HTTP request, and back. */
#ifndef ATLAS_TOOLS_ROUTE_H
#define ATLAS_TOOLS_ROUTE_H

#include <stdbool.h>

/* Besides the tools, the front calls this to have a credential judged. */
#define CALL_AUTHENTICATE "authenticate"

/* Where an argument goes. */
enum param_place {
	PLACE_NONE,  /* it is not the engine's */
	PLACE_BODY,  /* a member of a JSON object */
	PLACE_PATH,  /* for {name} */
	PLACE_QUERY, /* a boolean only when it is true */
	PLACE_XML_BODY,
};

/*
 * Older engines ignore some filters of a list, so atlas filters their rows.
 * This says what a row's field must be for the row to stay.
 */
enum row_filter {
	ROW_FILTER_NONE, /* every engine applies the filter */
	ROW_FILTER_EQUAL,
	ROW_FILTER_CONTAINS,
	ROW_FILTER_STATE,       /* active, finished or all */
	ROW_FILTER_UNSUPPORTED, /* a row does not tell, so the call fails */
};

struct param_route {
	enum param_place place;
	const char *absent; /* the JSON to send in place of no value */
	const char *needs;  /* an argument without which this one is ignored */
	const char *unless; /* this one is required unless that one is given */
	/* It limits a change, so an empty value must not pass for none. */
	bool narrows;
	enum row_filter row_filter;
	const char *field;
	/* In the row that ends a list: any other argument is refused. */
	bool closed;
};

enum reply_shape {
	REPLY_VERBATIM,  /* confirmed if it is empty */
	REPLY_CONFIRMED, /* whatever it holds */
	REPLY_ROWS,      /* an array, to be filtered */
	REPLY_PAGE,      /* rows, and headers that tell of more */
};

struct tool_route {
	const char *method;
	const char *path; /* below /api/v1 */
	bool is_public;   /* the engine asks for no credential */
	bool empty_body;  /* rather than {} */
	enum reply_shape reply;
	const char *confirms; /* the member that is true; "ok" if NULL */
	const char *rows;     /* the member of a page that holds them */
};

#endif
