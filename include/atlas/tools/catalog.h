/* The resources and prompts of the dev-stack toolset. The reader fills them. */
#ifndef ATLAS_TOOLS_CATALOG_H
#define ATLAS_TOOLS_CATALOG_H

#include "atlas/tools/tool.h"

#define URI_STATUS "atlas://status"

struct resource {
	const char *uri; /* NULL ends the table; a template ends in {service} */
	const char *name;
	const char *about;
	const char *mime_type;
	const char *tool; /* whose text it is */
	enum lane lane;
	int lines; /* of a template; 0 for any other */
};

struct prompt {
	const char *name; /* NULL ends the table */
	const char *about;
	const struct param *params;
	const char *call;
};

/* The resource at uri, or NULL. Appends the arguments for its tool. */
const struct resource *resource_find(const char *uri, struct buf *args);

const struct prompt *prompt_find(const char *name);

/* Each returns a new reference to the array that its list method gives. */
json_t *resources_describe(bool templates);
json_t *prompts_describe(void);

#endif
