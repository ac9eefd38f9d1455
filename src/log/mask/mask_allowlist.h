/* Values that stand where a secret could, and that a reader needs to see. */
#ifndef ATLAS_LOG_MASK_ALLOWLIST_H
#define ATLAS_LOG_MASK_ALLOWLIST_H

#include "atlas/base/span.h"

/* Whether a value only tells of a secret, as "null" and "$TOKEN" do. */
bool harmless_value(struct span value);

/* Whether text starts with source code that fetches a value: "getToken(a)". */
bool harmless_expression(struct span text);

#endif
