/* Asking the user, through the client, whether an action may run. */
#ifndef ATLAS_FRONT_CONFIRM_H
#define ATLAS_FRONT_CONFIRM_H

#include "atlas/base/json.h"

/* Appends the params of the elicitation/create for an action. */
void confirm_question(struct span label, struct span text, struct buf *out);

/* Names the question, so that a yes to another one does not count. */
char *confirm_key(struct span question);

bool confirm_is_yes(const json_t *response);

#endif
