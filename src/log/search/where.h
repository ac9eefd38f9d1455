/*
 * Conditions on the fields of JSON and logfmt lines, such as "status>=500
 * req.method=POST". atlas-logs(7) has the rules. Threads may share one.
 */
#ifndef ATLAS_LOG_SEARCH_WHERE_H
#define ATLAS_LOG_SEARCH_WHERE_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

struct where;

struct where *where_new(struct span text, struct error *err);
void where_free(struct where *where);

/* text is what follows the log's own prefix. */
bool where_matches(const struct where *where, struct span text);

/*
 * Whether a line that matches once it is masked also matches before, so that
 * one that does not need not be masked.
 */
bool where_ignores_masks(const struct where *where);

/* Text that every matching line holds, in some case. It may be empty. */
struct span where_literal(const struct where *where);

#endif
