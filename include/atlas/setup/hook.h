/* What a client's hook is given after an edit, and what it may answer. */
#ifndef ATLAS_SETUP_HOOK_H
#define ATLAS_SETUP_HOOK_H

#include "atlas/base/buf.h"

#define HOOK_EVENT_MAX_BYTES                             \
	(64 << 20) /* it holds the file that was written \
	            */
#define HOOK_WAIT_S 20

/* The directory that the edit was in, or NULL. The caller frees it. */
char *hook_edited_dir(struct span event);

/* Appends the answer that shows the agent a check's verdict, as data. */
void hook_answer(struct span verdict, struct buf *out);

#endif
