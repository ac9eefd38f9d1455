/*
 * Searching a project's text with our own regular expressions. ^ and $ match at
 * each line. A NULL text is an empty one.
 */
#ifndef ATLAS_CONFIG_TEXT_SEARCH_H
#define ATLAS_CONFIG_TEXT_SEARCH_H

#include "atlas/base/span.h"

/* Gives the first group, or the match if there is none; rest moves past it. */
bool text_next(struct span *rest, const char *pattern, struct span *found);

/* The same, once; empty if nothing matches. */
struct span text_find(const char *text, const char *pattern);

bool text_has(const char *text, const char *pattern);

/* The port that digits name, or 0. */
uint16_t text_port(struct span digits);

#endif
