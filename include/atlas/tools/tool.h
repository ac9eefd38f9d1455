/* One row describes a tool: its schema, its validation and its route. */
#ifndef ATLAS_TOOLS_TOOL_H
#define ATLAS_TOOLS_TOOL_H

#include "atlas/base/json.h"
#include "atlas/tools/route.h"

/* A reply's size by default, and if the caller names a number of rows. */
#define REPLY_DEFAULT_BYTES 40000
#define REPLY_ASKED_BYTES (256 << 10)

enum __attribute__((packed)) param_type {
	PARAM_STRING,
	PARAM_INTEGER,       /* clamped to min and max */
	PARAM_KEY,           /* an unsigned 64-bit identifier, never clamped */
	PARAM_OPAQUE,        /* a string, which may come as a whole number */
	PARAM_OPAQUE_NUMBER, /* the same, where the schema asks for the number
	                      */
	PARAM_BOOLEAN,
	PARAM_OBJECT,
	PARAM_STRINGS,
	PARAM_KEYS,
	PARAM_OBJECTS,
	PARAM_PAIRS, /* objects with a "from" and a "to" */
};

#define ARG_IGNORED "ignored"

struct param {
	const char *name; /* NULL ends a list */
	const char *about;
	union {
		const char *hint; /* added to the error if it is missing */
		const struct param
			*more; /* at the end: the list goes on there */
	};
	const char *const *choices; /* offered in the schema; NULL ends them */
	uint32_t max;               /* of a string, in bytes; 0 is no limit */
	uint16_t min;
	enum param_type type;
	bool required : 1;
	/* Any other type is false for a boolean, and JSON text for a string. */
	bool lenient : 1;
	/* Without it, the first unknown name is passed on, as ARG_IGNORED. */
	bool narrows : 1;
	struct param_route route;
};

/* The row itself, or the one that its list goes on with; NULL at the end. */
static inline const struct param *
param_at(const struct param *row)
{
	return row == NULL || row->name != NULL ? row : row->more;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define PARAM_FOREACH(row, list)                                    \
	for (const struct param *row = param_at(list); row != NULL; \
	     row = param_at(row + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

enum effect {
	EFFECT_READ,
	EFFECT_WRITE,
	EFFECT_DESTRUCTIVE,
};

/*
 * The front runs only so many calls of a lane at once and queues the rest, so
 * that slow calls never hold up quick ones. A lane belongs to one worker.
 */
enum lane {
	LANE_QUICK,   /* reader: a small file */
	LANE_SCAN,    /* reader: logs */
	LANE_WAIT,    /* reader: lasts up to its timeout_s */
	LANE_CONTROL, /* control */
	LANE_ENGINE,  /* engine */
};

struct tool {
	const char *name;
	const char *about;
	const char *group; /* for --toolsets */
	const struct param *params;
	enum effect effect;
	bool open_world;  /* its effects reach beyond the stack or engine */
	bool has_outcome; /* as if it were always given wait: true */
	enum lane lane;
	struct tool_route route;
};

struct tool_table {
	const struct tool *tools;
	size_t count;
};

struct toolset {
	const char *server_name;
	const char *instructions;
	bool has_resources;     /* and prompts, from catalog.h */
	bool depends_on_engine; /* CALL_DISCOVER says which tools there are */
	const struct tool_table *const *tables; /* NULL ends them */
};

extern const struct toolset stack_toolset;
extern const struct toolset engine_toolset;

/* Tools are numbered through all tables. NULL past the last. */
const struct tool *toolset_at(const struct toolset *toolset, size_t index);

/* NULL if there is no such tool. index may be NULL. */
const struct tool *toolset_lookup(const struct toolset *toolset,
                                  struct span name, size_t *index);
const struct tool *toolset_find(const struct toolset *toolset,
                                const char *name);

/* Some of a toolset's tools. */
struct tool_offer {
	const struct toolset *toolset;
	struct span flags; /* for each tool in turn, '1' if it is offered */
};

bool tool_offer_has(struct tool_offer offer, size_t index);

/*
 * Appends a description as a JSON string, without the sentences that name a
 * tool which is not offered; if it has several lines, without those lines.
 */
void tool_offer_write_text(struct tool_offer offer, const char *text,
                           struct buf *out);

/* Appends the array that tools/list gives. */
void tool_offer_describe(struct tool_offer offer, bool annotated,
                         struct buf *out);

/*
 * Checks the raw text of a valid JSON object against params, and appends the
 * object that a worker gets: known arguments only, each of its declared type.
 * An argument that is null or blank is left out; defaults are the worker's.
 * Numbers keep their digits.
 */
bool params_check(const struct param *params, struct span raw, struct buf *out,
                  struct error *err);

#endif
