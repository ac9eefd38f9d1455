/*
 * Masking by value: the secrets of a project are known, and each becomes
 * "[masked:NAME]" in what its processes write. A secret is also found escaped,
 * percent-encoded, in base64, wrapped over lines, or cut short.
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
/* The same from such strings end to end, each with its NUL. */
struct secret_set *secret_set_from_list(struct span entries);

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
 * Ordinary text often ends with the first byte or two of some secret. Holding
 * those back would spoil it, and showing them gives next to nothing away.
 */
#define SECRET_START_MIN 4

/*
 * The length of the longest end of text that more text could make a secret, if
 * it has SECRET_START_MIN bytes of one. Text can be split before that end.
 * With wrapped, the secret may also go on after a line break.
 */
size_t secret_set_unfinished(const struct secret_set *secrets, struct span text,
                             bool wrapped);

#endif
