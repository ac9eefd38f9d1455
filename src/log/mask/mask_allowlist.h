/* Values that stand where a secret could, and that a reader needs to see. */
#ifndef ATLAS_LOG_MASK_ALLOWLIST_H
#define ATLAS_LOG_MASK_ALLOWLIST_H

#include "atlas/base/span.h"

/* Whether a value only describes a secret, as "null" and "$TOKEN" do. */
bool allowlist_has_value(struct span value);

/* Whether text starts with source code that fetches a value: "getToken(a)". */
bool allowlist_has_expression(struct span text);

#endif
