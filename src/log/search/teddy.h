/* The loops of the prefilter, for each kind of processor. */
#ifndef ATLAS_LOG_TEDDY_H
#define ATLAS_LOG_TEDDY_H

#include "log/search/prefilter_plan.h"

struct teddy_loops {
	bool (*supported)(void);
	const char *(*find)(const struct prefilter *prefilter,
	                    struct span text);
	size_t (*count_newlines)(struct span text);
};

/*
 * On vectors of 32 bytes, of 16, and on single bytes. Those that an
 * architecture lacks are all NULL.
 */
extern const struct teddy_loops teddy_wide, teddy_narrow, teddy_scalar;

/* Whether a needle that has one of these bits is at the probed place. */
bool teddy_confirm(const struct prefilter *prefilter, struct span text,
                   size_t at, uint64_t bits);

/* Whether a needle is at a place that has every probe within the text. */
static inline bool
teddy_is_at(const struct prefilter *prefilter, struct span text, size_t at)
{
	const struct teddy_probe *p = prefilter->probes;
	const unsigned char *place = (const unsigned char *)text.data + at;
	uint64_t bits = p[0].needles[place[0]] &
	                p[1].needles[place[p[1].distance]] &
	                p[2].needles[place[p[2].distance]] &
	                p[3].needles[place[p[3].distance]];

	return bits != 0 && teddy_confirm(prefilter, text, at, bits);
}

/* The scalar search, from a probed place on. */
const char *teddy_find_from(const struct prefilter *prefilter, struct span text,
                            size_t at);

#endif
