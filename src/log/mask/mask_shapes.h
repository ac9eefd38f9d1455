/*
 * The shapes that secrets take in a line. Each function returns the bytes to
 * hide, or none.
 */
#ifndef ATLAS_LOG_MASK_SHAPES_H
#define ATLAS_LOG_MASK_SHAPES_H

#include "atlas/base/span.h"

#define NOTHING SPAN("")
#define KEY_BEGIN "-----BEGIN"

/* The prefix of each kind of token in turn, and then NULL. */
const char *shape_token_prefix(size_t index);

/* In the next five, word is a whole run of ASCII_NAME bytes in the line. */

/* A JWT, or a token with a well-known prefix, that starts in the word. */
struct span shape_token(struct span line, struct span word);

/* The value, if the word is a secret's name or "Bearer". */
struct span shape_pair(struct span line, struct span word);

/* The password, if the word is a short flag that takes one, as curl's -u is. */
struct span shape_flag(struct span line, struct span word);

/* The password, if the word is the "tcp" of Go's "user:password@tcp(host)". */
struct span shape_dsn(struct span line, struct span word);

/* What follows the first line of a private key, if the word starts that. */
struct span shape_inline_key(struct span line, struct span word);

/* The password, if the "://" of a URL starts there, escaped or not. */
struct span shape_url(struct span line, const char *separator);

/* A line of a private key's body. before is the text ahead of this line. */
struct span shape_key_line(struct span before, struct span line);

/* Whether a value only describes a secret, as "null" and "$TOKEN" do. */
bool allowlist_has_value(struct span value);

/* Whether text starts with source code that fetches a value: "getToken(a)". */
bool allowlist_has_expression(struct span text);

#endif
