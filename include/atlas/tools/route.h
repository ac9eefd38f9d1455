/* How a tool of the engine toolset becomes an HTTP request, and back. */
#ifndef ATLAS_TOOLS_ROUTE_H
#define ATLAS_TOOLS_ROUTE_H

#include <stdbool.h>

/* Besides the tools, the front calls this to have a credential judged. */
#define CALL_AUTHENTICATE "authenticate"

/*
 * Asks which tools the engine has. The answer is as a struct tool_offer holds
 * it. With "hurry": true, an engine that is slow to answer counts as down.
 */
#define CALL_DISCOVER "discover"

#define ENGINE_REPLY_MAX (8 << 20)

/* Where an argument goes. Any may also fill its {name} in the path. */
enum __attribute__((packed)) param_place {
	PLACE_NONE,    /* it is not the engine's */
	PLACE_BODY,    /* a member of a JSON object */
	PLACE_PATH,    /* nowhere else */
	PLACE_SUBPATH, /* after the path, as /FIELD/VALUE */
	PLACE_QUERY,   /* an array is joined by commas */
	PLACE_XML_BODY,
	PLACE_TEXT_BODY,
	PLACE_CONTENT_TYPE,
};

enum __attribute__((packed)) param_sending {
	SEND_USUAL,        /* unless it is blank, or in a query false or [] */
	SEND_UNLESS_EMPTY, /* nor false, [] or {} in a body */
	SEND_BLANK_TOO,
	SEND_FALSE_TOO,
	SEND_TRUE_AS_1,
};

/*
 * Older engines ignore some filters of a list, so atlas filters their rows.
 * This says what a row's field must be for the row to stay.
 */
enum __attribute__((packed)) row_filter {
	ROW_FILTER_NONE, /* every engine applies the filter */
	ROW_FILTER_EQUAL,
	ROW_FILTER_CONTAINS,
	ROW_FILTER_STATE,       /* active, finished or all */
	ROW_FILTER_UNSUPPORTED, /* a row does not tell, so it takes engine 0.5
	                         */
};

struct param_route {
	const char *absent; /* the JSON to send in place of no value */
	const char *needs;  /* an argument without which this one is ignored */
	/* Either this one or some of those, named between spaces; not both. */
	const char *unless;
	const char *field;
	enum param_place place;
	enum param_sending sending;
	enum row_filter row_filter;
	/* It limits a change, so an empty value must not pass for none. */
	bool narrows;
	bool nonempty; /* [] and {} count as missing */
	/* In the row that ends a list: any other argument is refused. */
	bool closed;
};

/* An empty reply to any change is confirmed, and long JSON is cut at a row. */
enum reply_shape {
	REPLY_PLAIN,
	REPLY_CONFIRMED, /* whatever it holds */
	REPLY_PAGE,      /* rows, which always say whether there are more */
	REPLY_MATCHES,   /* rows, of which older engines silently drop some */
	REPLY_MAP,       /* an object whose members are its rows */
	REPLY_DOCUMENT,  /* of use only when it is whole */
	REPLY_FILE,      /* any bytes */
};

struct tool_route {
	const char *method;
	const char *path;     /* below /api/v1 */
	const char *confirms; /* the member that is true; "ok" if NULL */
	const char *rows;     /* the member of a page that holds them */
	const char *cursor;   /* the argument that takes a page's nextCursor */
	enum reply_shape reply;
	bool is_later;   /* engine 0.3 lacks it */
	bool is_public;  /* the engine asks for no credential */
	bool empty_body; /* rather than {} */
};

#endif
