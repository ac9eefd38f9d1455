/*
 * Masking by value: the runner knows the secrets that it hands to a process,
 * and replaces each with "[masked:NAME]" in what the process writes.
 */
#ifndef ATLAS_LOG_MASK_BY_VALUE_H
#define ATLAS_LOG_MASK_BY_VALUE_H

#include "atlas/base/buf.h"

struct secret_set;

/*
 * Takes the secrets from "NAME=value" strings, ended by NULL, and copies them.
 * Names may repeat. Returns NULL, which is a valid set, if there are none.
 */
struct secret_set *secret_set_new(char *const *environment);
void secret_set_free(struct secret_set *secrets);

/*
 * Returns text itself if it holds no secret, or else the masked text, which
 * replaces what scratch held.
 */
struct span secret_set_mask(const struct secret_set *secrets, struct span text,
                            struct buf *scratch);

/* Masks text and leaves out its first bytes, which are only context. */
struct span secret_set_mask_after(const struct secret_set *secrets,
                                  struct span text, size_t context,
                                  struct buf *scratch);

/*
 * The length of the longest end of text that more text could make a secret.
 * Text can be split before that end without splitting any secret.
 */
size_t secret_set_unfinished(const struct secret_set *secrets,
                             struct span text);

#endif
