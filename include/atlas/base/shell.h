/* The words of a command for sh(1). Nothing here expands anything. */
#ifndef ATLAS_BASE_SHELL_H
#define ATLAS_BASE_SHELL_H

#include "atlas/base/buf.h"

/* Takes an operator, or a word with its quotes, off a command. */
bool shell_next_token(struct span *rest, struct span *token);

bool shell_is_operator(struct span token);

/* Appends a word without its quotes and backslashes. */
void shell_unquote(struct buf *out, struct span word);

/* Appends any text as one word, quoted if need be. */
void shell_quote(struct buf *out, const char *text);

#endif
