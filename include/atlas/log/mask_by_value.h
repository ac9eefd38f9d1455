/*
 * Masking by value: the runner knows the secrets that it hands to a process,
 * and replaces each with "[masked:NAME]" in what the process writes.
 */
#ifndef ATLAS_LOG_MASK_BY_VALUE_H
#define ATLAS_LOG_MASK_BY_VALUE_H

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

/* Masks text and leaves out its first bytes, which are only context. */
struct span secrets_mask_after(const struct secrets *secrets, struct span text,
                               size_t context, struct buf *scratch);

/*
 * The length of the longest end of text that more text could make a secret.
 * Text can be split before that end without splitting any secret.
 */
size_t secrets_unfinished(const struct secrets *secrets, struct span text);

#endif
