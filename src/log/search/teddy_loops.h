/*
 * The vector loops, on the compiler's vectors. The file that includes this
 * defines LOOPS, TARGET, SUPPORTED, the type vector, and the two operations
 * that C lacks:
 *
 * look_up(table, bytes)  table[byte & 15] for each byte, or 0 outside ASCII
 * bits_of(flags)         a bit for each byte, of which each is 0 or 255
 */
#include <sys/param.h>

#define WIDTH sizeof(vector)
#define STRIDE ((size_t)64)
#define BATCH (16 * STRIDE)

/* Up to this many needles, few places pass even the coarsest table. */
#define FEW_NEEDLES 10

static inline TARGET vector
load(const char *bytes)
{
	vector loaded;

	memcpy(&loaded, bytes, WIDTH);
	return loaded;
}

/* A bit for each place of a stride at which some bucket passes. */
static inline TARGET uint64_t
admitted(const struct teddy_probe *probes, const char *stride)
{
	uint64_t refused = 0;

#pragma GCC unroll 4
	for (size_t at = 0; at < STRIDE; at += WIDTH) {
		vector buckets = ~(vector){0};

#pragma GCC unroll 4
		for (size_t k = 0; k < PROBES; k++) {
			vector bytes = load(stride + at + probes[k].distance);

			buckets &= look_up(probes[k].low, bytes & 15) &
			           look_up(probes[k].high, bytes >> 4);
		}
		refused |= (uint64_t)bits_of((vector)(buckets == 0)) << at;
	}
	return ~refused;
}

/* A coarser test by low nibbles alone, in a third of the work. */
static inline TARGET bool
is_refused(const struct teddy_probe *probes, const char *stride)
{
	vector everywhere = ~(vector){0};

#pragma GCC unroll 4
	for (size_t at = 0; at < STRIDE; at += WIDTH) {
		vector buckets = {0};

#pragma GCC unroll 4
		for (size_t k = 0; k < PROBES; k++)
			buckets |=
				look_up(probes[k].refused,
			                load(stride + at + probes[k].distance));
		everywhere &= buckets;
	}
	return bits_of((vector)(everywhere == 255)) ==
	       UINT32_MAX >> (32 - WIDTH);
}

/* Seldom run. Inlined, it would take the registers of the loop around it. */
static TARGET __attribute__((noinline)) const char *
find_in_stride(const struct prefilter *prefilter, struct span text, size_t at)
{
	for (uint64_t left = admitted(prefilter->probes, text.data + at);
	     left != 0; left &= left - 1) {
		size_t place = at + (size_t)__builtin_ctzll(left);

		if (teddy_is_at(prefilter, text, place))
			return text.data + place;
	}
	return NULL;
}

/*
 * Lists the admitted places of a batch. Writing four whether or not there are
 * as many costs less than a branch that cannot be predicted.
 */
static inline TARGET size_t
list_admitted(const struct teddy_probe *probes, const char *batch,
              uint16_t *restrict places)
{
	size_t count = 0;

	for (size_t at = 0; at < BATCH; at += STRIDE) {
		uint64_t left = admitted(probes, batch + at);
		/* Or gcc packs the four into a vector, which is slower. */
		volatile uint16_t *next = places + count;

		__builtin_prefetch(batch + at + 2 * BATCH);
		count += (size_t)__builtin_popcountll(left);
		do {
#pragma GCC unroll 4
			for (size_t i = 0; i < 4; i++, left &= left - 1)
				*next++ =
					(uint16_t)(at +
				                   (size_t)__builtin_ctzll(
							   left |
							   UINT64_C(1) << 63));
		} while (left != 0);
	}
	return count;
}

static TARGET const char *
find(const struct prefilter *prefilter, struct span text)
{
	const struct teddy_probe *probes = prefilter->probes;
	size_t end = span_skip(text, probes[PROBES - 1].distance).len, at = 0;
	uint16_t places[BATCH + 4];
	const char *found;

	for (; prefilter->needles.count > FEW_NEEDLES && at + BATCH <= end;
	     at += BATCH) {
		size_t count = list_admitted(probes, text.data + at, places);

		for (size_t i = 0; i < count; i++)
			if (teddy_is_at(prefilter, text, at + places[i]))
				return text.data + at + places[i];
	}
	for (; at + STRIDE <= end; at += STRIDE) {
		__builtin_prefetch(text.data + at + 2 * BATCH);
		if (!is_refused(probes, text.data + at) &&
		    (found = find_in_stride(prefilter, text, at)) != NULL)
			return found;
	}
	return teddy_find_from(prefilter, text, at);
}

static TARGET size_t
count(struct span text)
{
	size_t total = 0;

	while (text.len >= WIDTH) {
		/* A byte can tally no more. */
		size_t len = MIN(text.len / WIDTH, 255) * WIDTH;
		vector tally = {0};

#pragma GCC unroll 4
		for (size_t at = 0; at < len; at += WIDTH)
			tally -= (vector)(load(text.data + at) == '\n');
		for (size_t i = 0; i < WIDTH; i++)
			total += tally[i];
		text = span_skip(text, len);
	}
	return total + teddy_scalar.count_newlines(text);
}

static bool
supported(void)
{
	return SUPPORTED;
}

const struct teddy_loops LOOPS = {
	.supported = supported, .find = find, .count_newlines = count};
