/* Finds text in any case, beyond ASCII too. */
#ifndef ATLAS_ENGINE_CASELESS_H
#define ATLAS_ENGINE_CASELESS_H

#include "atlas/base/cleanup.h"
#include "atlas/base/span.h"

#include <pcre2.h>

struct caseless {
	pcre2_code *code;
	pcre2_match_data *match;
};

/* If whole, only all of a text matches. Invalid UTF-8 matches nothing. */
struct caseless caseless_new(struct span wanted, bool whole);
bool caseless_matches(const struct caseless *caseless, struct span text);
void caseless_free(struct caseless *caseless);

#endif
