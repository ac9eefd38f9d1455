/* The strings to look for, so that no secret of an environment is missed. */
#ifndef ATLAS_LOG_SECRET_FORMS_H
#define ATLAS_LOG_SECRET_FORMS_H

#include "atlas/base/arena.h"

/* No form is shorter. */
#define SECRET_FORM_MIN 6

struct secret_form {
	struct span text;
	const char *name; /* of the variable */
	/* Bytes at each end that only show where a short secret is. */
	uint32_t lead, trail;
	bool divisible; /* a part of it is worth hiding too */
	bool encoded;   /* base64, whose neighbours hold some of its bits */
	size_t order;   /* in which it was found */
};

/* {0} is none. */
struct secret_forms {
	struct secret_form *items;
	size_t count;
	struct arena *memory;
};

/* Adds the forms of the secrets in one "NAME=value". */
void secret_forms_add(struct secret_forms *forms, struct span assignment);

#endif
