/* What joins a name to its value, in a line whose syntax is not known. */
#ifndef ATLAS_LOG_MASK_SEPARATOR_H
#define ATLAS_LOG_MASK_SEPARATOR_H

#include "atlas/base/span.h"

enum joint {
	JOINT_NONE,
	JOINT_EQUALS, /* a=b, "a": b, a => b */
	JOINT_COLON,  /* a: b, which may also be a sentence */
	JOINT_SPACE,  /* --a b, a is b */
	JOINT_COMMA,  /* "a", "b" */
};

/* Takes the joint off the text that follows a name. */
enum joint joint_take(struct span *rest);

#endif
