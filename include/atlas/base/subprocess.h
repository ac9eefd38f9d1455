/* Running a program and waiting for it. Its words are a JSON array. */
#ifndef ATLAS_BASE_SUBPROCESS_H
#define ATLAS_BASE_SUBPROCESS_H

#include "atlas/base/json.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

void words_add(json_t *words, const char *const *more);

/*
 * Both run words, which may be NULL, followed by more. They fail with the exit
 * status and the last line of the errors; err->code is set if it did not start.
 */

/* Shows the command and all that it prints. */
bool subprocess_show(const json_t *words, const char *const *more,
                     struct error *err);

/* Shows nothing, and gives up after a time. out may be NULL. */
bool subprocess_ask(const json_t *words, const char *const *more, int limit_s,
                    struct buf *out, struct error *err);

#endif
