/*
 * The shapes that secrets take in a line. Each function returns the bytes to
 * hide, or none.
 */
#ifndef ATLAS_LOG_MASK_SHAPES_H
#define ATLAS_LOG_MASK_SHAPES_H

#include "atlas/log/line.h"

#define NOTHING SPAN("")
#define KEY_BEGIN "-----BEGIN"

typedef void shape_fn(struct span secret, void *arg);

/* Reports each secret that a line shows by itself, from left to right. */
void shapes_each(struct span line, shape_fn *found, void *arg);

/* Reports those that only the lines before it show. */
void shapes_below(struct span before, enum stream stream, struct span line,
                  shape_fn *found, void *arg);

/* The prefix of each kind of token in turn, and then NULL. */
const char *shape_token_prefix(size_t index);

/* In the next seven, word is a whole run of ASCII_NAME bytes in the line. */

/* A JWT, or a token with a well-known prefix, that starts in the word. */
struct span shape_token(struct span line, struct span word);

/* The value, if the word is a secret's name or "Bearer". */
struct span shape_pair(struct span line, struct span word);

/* What looks like a secret a few words on, if the word speaks of one. */
struct span shape_nearby(struct span line, struct span word);

/* The password, if the word is a short flag that takes one, as curl's -u is. */
struct span shape_flag(struct span line, struct span word);

/* The password, if the word is a function or a command that takes one. */
struct span shape_argument(struct span line, struct span word);

/* The password, if the word marks Go's "a:b@tcp(host)" or Oracle's "thin:a/b@".
 */
struct span shape_dsn(struct span line, struct span word);

/* What follows the first line of a private key, if the word starts that. */
struct span shape_inline_key(struct span line, struct span word);

/* The password, if the "://" of a URL starts there, escaped or not. */
struct span shape_url(struct span line, const char *separator);

/* A line of a private key's body. before is the text ahead of this line. */
struct span shape_key_line(struct span before, struct span line);

/* Whether a value is a switch, a file or a reference: "null", "$TOKEN". */
bool allowlist_has_setting(struct span value);

/* Whether text starts with a complaint: "must be 8 characters". */
bool allowlist_has_message(struct span text);

/* Whether text starts with what a tool prints in place of a secret. */
bool allowlist_starts_placeholder(struct span text);

/* Whether a value is either of those, a version or an error's code. */
bool allowlist_has_value(struct span value);

/*
 * Whether text, which follows a secret's name, is source code. Then *secret is
 * the literal in it to hide, or none. before is the line up to the name.
 */
bool source_expression(struct span before, struct span text,
                       struct span *secret);

#endif
