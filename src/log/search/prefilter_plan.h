/*
 * The tables of the Teddy algorithm. At each place in the text it probes four
 * bytes at fixed distances. Each is looked up in a table that gives, as bits,
 * the needles that it could belong to. Only a needle that survives all four is
 * compared in full.
 *
 * One vector instruction looks up many bytes, but only in 16 entries of 8 bits.
 * So there are coarser tables too, by each nibble of a byte, in which needles
 * share eight buckets.
 */
#ifndef ATLAS_LOG_PREFILTER_PLAN_H
#define ATLAS_LOG_PREFILTER_PLAN_H

#include "atlas/log/needle.h"

#define PROBES 4
#define BUCKETS 8

struct teddy_probe {
	size_t distance;
	uint8_t low[16], high[16]; /* buckets */
	uint8_t refused[16]; /* buckets, by the low nibble of an ASCII byte */
	/* Bit i for needle i. Past the 64th, the longer ones share bits 32 on.
	 */
	uint64_t needles[256];
};

struct prefilter {
	struct teddy_probe probes[PROBES];
	struct needles needles;
	size_t *leads; /* of each needle: its bytes before the probed place */
};

/* Fills in a prefilter that has only its needles. */
void prefilter_plan(struct prefilter *prefilter);

#endif
