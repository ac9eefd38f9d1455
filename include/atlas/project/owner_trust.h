/* The projects of other users that this one has chosen to trust. */
#ifndef ATLAS_PROJECT_OWNER_TRUST_H
#define ATLAS_PROJECT_OWNER_TRUST_H

#include "atlas/base/buf.h"

#include <sys/types.h>

/* For state_path(). It maps each project's root to its owner, in JSON. */
#define TRUST_FILE "trusted.json"

/* Whether files of that owner are trusted in the project at root. */
bool trust_covers(const char *root, uid_t owner);

/* Appends the text of that file with one more project in it. */
void trust_add(struct span text, const char *root, uid_t owner,
               struct buf *out);

#endif
