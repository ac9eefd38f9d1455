/*
 * Masking by value: the runner knows the secrets that it hands to a process,
 * and replaces each with "[masked:NAME]" in what the process writes.
 */
#ifndef ATLAS_LOGS_SECRETS_H
#define ATLAS_LOGS_SECRETS_H

#include "atlas/base/buf.h"

struct secrets;

/*
 * Takes the secrets from "NAME=value" strings, ended by NULL, and copies them.
 * Names may repeat. Returns NULL, which is a valid set, if there are none.
 */
struct secrets *secrets_new(char *const *environment);
void secrets_free(struct secrets *secrets);

/*
 * Returns text itself if it holds no secret, or else the masked text, which
 * replaces what scratch held.
 */
struct span secrets_mask(const struct secrets *secrets, struct span text,
                         struct buf *scratch);

#endif
