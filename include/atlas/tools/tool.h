/* One row describes a tool: its schema, its validation and its route. */
#ifndef ATLAS_TOOLS_TOOL_H
#define ATLAS_TOOLS_TOOL_H

#include "atlas/base/json.h"
#include "atlas/tools/route.h"

enum param_type {
	PARAM_STRING,
	PARAM_INTEGER, /* clamped to min and max */
	PARAM_KEY,     /* an unsigned 64-bit identifier, never clamped */
	PARAM_BOOLEAN,
	PARAM_OBJECT,
	PARAM_STRINGS,
	PARAM_KEYS,
	PARAM_OBJECTS,
};

struct param {
	const char *name; /* NULL ends a list */
	const char *about;
	enum param_type type;
	bool required;
	const char *hint; /* added to the error for a missing argument */
	bool lenient;     /* a boolean of any other type is false */
	uint64_t min;
	uint64_t max;               /* of a string, in bytes; 0 is no limit */
	const char *const *choices; /* offered in the schema; NULL ends them */
	struct param_route route;
};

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
	const char *group; /* for --tools */
	const struct param *params;
	enum effect effect;
	bool open_world; /* its effects reach beyond the stack or engine */
	enum lane lane;
	struct tool_route route;
};

struct toolset {
	const char *server_name;
	const char *instructions;
	bool has_resources; /* and prompts, from catalog.h */
	const struct tool *tools;
	size_t count;
};

extern const struct toolset stack_toolset;
extern const struct toolset engine_toolset;

const struct tool *toolset_find(const struct toolset *toolset,
                                const char *name);

/* Appends the tool's entry in tools/list. */
void tool_describe(const struct tool *tool, bool annotated, struct buf *out);

/*
 * Checks the raw text of a valid JSON object against params, and appends the
 * object that a worker gets: known arguments only, each of its declared type.
 * An argument that is null or blank is left out; defaults are the worker's.
 * Numbers keep their digits.
 */
bool params_check(const struct param *params, struct span raw, struct buf *out,
                  struct error *err);

#endif
