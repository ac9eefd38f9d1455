/* Asking the user, through the client, whether an action may run. */
#ifndef ATLAS_FRONT_CONFIRM_H
#define ATLAS_FRONT_CONFIRM_H

#include "atlas/base/json.h"

/* Whether the runner's refusal is one that the user's yes would lift. */
bool confirm_is_wanted(struct span refusal);

/* Appends the params of the elicitation/create for that refusal. */
void confirm_question(struct span refusal, struct buf *out);

/* Names the question, so that a yes to another action or text does not count.
 */
char *confirm_key(struct span refusal);

bool confirm_is_yes(const json_t *response);

#endif
