#include "log/search/prefilter.h"
#include "atlas/base/alloc.h"
#include "log/search/prefilter_plan.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Up to this many needles, few places pass even the coarsest table. */
#define FEW_NEEDLES 10

struct prefilter *
prefilter_new(struct needles *needles)
{
	struct prefilter *prefilter = xcalloc(1, sizeof(*prefilter));

	prefilter->needles = *needles;
	*needles = (struct needles){0};
	prefilter_plan(prefilter);
	return prefilter;
}

void
prefilter_free(struct prefilter *prefilter)
{
	if (prefilter == NULL)
		return;
	needles_free(&prefilter->needles);
	free(prefilter->leads);
	free(prefilter);
}

/* Whether a needle that has one of these bits is at the probed place. */
static bool
confirm(const struct prefilter *prefilter, struct span text, size_t at,
        uint64_t bits)
{
	for (; bits != 0; bits &= bits - 1)
		for (size_t i = (size_t)__builtin_ctzll(bits);
		     i < prefilter->needles.count; i += 64)
			if (prefilter->leads[i] <= at &&
			    needle_starts(
				    &prefilter->needles.items[i],
				    span_skip(text, at - prefilter->leads[i])))
				return true;
	return false;
}

/* The same for a place that has every probe within the text. */
static inline bool
is_at(const struct prefilter *prefilter, struct span text, size_t at)
{
	const struct teddy_probe *p = prefilter->probes;
	const unsigned char *place = (const unsigned char *)text.data + at;
	uint64_t bits = p[0].needles[place[0]] &
	                p[1].needles[place[p[1].distance]] &
	                p[2].needles[place[p[2].distance]] &
	                p[3].needles[place[p[3].distance]];

	return bits != 0 && confirm(prefilter, text, at, bits);
}

static const char *
find_from(const struct prefilter *prefilter, struct span text, size_t at)
{
	const struct teddy_probe *probes = prefilter->probes;

	for (; at + probes[PROBES - 1].distance < text.len; at++)
		if (is_at(prefilter, text, at))
			return text.data + at;
	for (; at < text.len; at++)
		if (confirm(prefilter, text, at,
		            probes[0].needles[(unsigned char)text.data[at]]))
			return text.data + at;
	return NULL;
}

const char *
prefilter_find_portable(const struct prefilter *prefilter, struct span text)
{
	return find_from(prefilter, text, 0);
}

size_t
count_newlines_portable(struct span text)
{
	size_t count = 0;

	for (const char *found; (found = memchr(text.data, '\n', text.len));
	     count++)
		text = span_between(found + 1, span_end(text));
	return count;
}

static bool
is_stretch(const struct prefilter *prefilter)
{
	return prefilter->needles.count == 1 &&
	       prefilter->needles.items[0].stretch > 0;
}

/*
 * A stretch of common bytes passes the probes everywhere. But compared from its
 * end, each byte that does not fit rules out a whole stretch's length.
 */
static const char *
find_stretch(const struct needle *needle, struct span text)
{
	/* The bytes between these two are known to fit. */
	size_t start = 0, fitting = 0;

	while (text.len - start >= needle->stretch) {
		size_t end = start + needle->stretch, at = end;

		while (at > fitting &&
		       byte_set_has(&needle->at[0],
		                    (unsigned char)text.data[at - 1]))
			at--;
		if (at == fitting)
			return text.data + start;
		start = at;
		fitting = end;
	}
	return NULL;
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,bmi,popcnt")))
#define STRIDE ((size_t)64)

#define BATCH (16 * STRIDE)

static bool
has_avx2(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
}

static inline AVX2 __m256i
load(const char *bytes)
{
	return _mm256_loadu_si256((const void *)bytes);
}

static inline AVX2 __m256i
look_up(const uint8_t table[16], __m256i indexes)
{
	return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(
					   (const void *)table)),
	                           indexes);
}

/*
 * The buckets ruled out at each of 32 places, in a third of the work that
 * admitted() does. The lookup gives 0 for a byte outside ASCII, which so rules
 * out nothing.
 */
static inline AVX2 __m256i
refused(const struct teddy_probe *probes, const char *place)
{
	__m256i buckets = _mm256_setzero_si256();

#pragma GCC unroll 4
	for (size_t k = 0; k < PROBES; k++)
		buckets |= look_up(probes[k].refused,
		                   load(place + probes[k].distance));
	return buckets;
}

/* A bit for each of 32 places at which some bucket passes. */
static inline AVX2 uint64_t
admitted(const struct teddy_probe *probes, const char *place)
{
	const __m256i half = _mm256_set1_epi8(15);
	__m256i buckets = _mm256_set1_epi8(-1);

#pragma GCC unroll 4
	for (size_t k = 0; k < PROBES; k++) {
		__m256i bytes = load(place + probes[k].distance);

		buckets &= look_up(probes[k].low, bytes & half) &
		           look_up(probes[k].high,
		                   _mm256_srli_epi16(bytes, 4) & half);
	}
	return ~(uint32_t)_mm256_movemask_epi8(
		_mm256_cmpeq_epi8(buckets, _mm256_setzero_si256()));
}

static inline AVX2 uint64_t
admitted_in_stride(const struct teddy_probe *probes, const char *place)
{
	return admitted(probes, place) | admitted(probes, place + 32) << 32;
}

static inline AVX2 bool
is_stride_refused(const struct teddy_probe *probes, const char *place)
{
	return _mm256_movemask_epi8(_mm256_cmpeq_epi8(
		       refused(probes, place) & refused(probes, place + 32),
		       _mm256_set1_epi8(-1))) == -1;
}

/* Seldom run. Inlined, it would take the registers of the loops around it. */
static AVX2 __attribute__((noinline)) const char *
find_in_stride(const struct prefilter *prefilter, struct span text, size_t at)
{
	for (uint64_t left =
	             admitted_in_stride(prefilter->probes, text.data + at);
	     left != 0; left &= left - 1)
		if (is_at(prefilter, text, at + _tzcnt_u64(left)))
			return text.data + at + _tzcnt_u64(left);
	return NULL;
}

static AVX2 const char *
find_few(const struct prefilter *prefilter, struct span text, size_t at)
{
	size_t reach = prefilter->probes[PROBES - 1].distance + STRIDE;
	const char *found;

	for (; at + reach <= text.len; at += STRIDE)
		if (!is_stride_refused(prefilter->probes, text.data + at) &&
		    (found = find_in_stride(prefilter, text, at)) != NULL)
			return found;
	return find_from(prefilter, text, at);
}

/*
 * Lists the admitted places of a batch. Writing four whether or not there are
 * as many costs less than a branch that cannot be predicted.
 */
static inline AVX2 size_t
list_admitted(const struct teddy_probe *probes, const char *batch,
              uint16_t *restrict places)
{
	size_t count = 0;

	for (size_t at = 0; at < BATCH; at += STRIDE) {
		uint64_t left = admitted_in_stride(probes, batch + at);
		/* Or gcc packs the four into a vector, which is slower. */
		volatile uint16_t *next = places + count;

		count += (size_t)__builtin_popcountll(left);
		do {
#pragma GCC unroll 4
			for (size_t i = 0; i < 4; i++, left &= left - 1)
				*next++ = (uint16_t)(at + _tzcnt_u64(left));
		} while (left != 0);
	}
	return count;
}

static AVX2 const char *
find_many(const struct prefilter *prefilter, struct span text)
{
	size_t at = 0, reach = prefilter->probes[PROBES - 1].distance + BATCH;
	uint16_t places[BATCH + 4];

	for (; at + reach <= text.len; at += BATCH) {
		size_t count = list_admitted(prefilter->probes, text.data + at,
		                             places);

		for (size_t i = 0; i < count; i++)
			if (is_at(prefilter, text, at + places[i]))
				return text.data + at + places[i];
	}
	return find_few(prefilter, text, at);
}

static AVX2 size_t
count_avx2(struct span text)
{
	const __m256i newline = _mm256_set1_epi8('\n');
	size_t count = 0, at = 0;

#pragma GCC unroll 4
	for (; at + 32 <= text.len; at += 32)
		count += (size_t)__builtin_popcount(
			(unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi8(
				load(text.data + at), newline)));
	return count + count_newlines_portable(span_skip(text, at));
}
#endif

const char *
prefilter_find(const struct prefilter *prefilter, struct span text)
{
	if (is_stretch(prefilter))
		return find_stretch(&prefilter->needles.items[0], text);
#ifdef __x86_64__
	if (has_avx2())
		return prefilter->needles.count <= FEW_NEEDLES
		               ? find_few(prefilter, text, 0)
		               : find_many(prefilter, text);
#endif
	return prefilter_find_portable(prefilter, text);
}

size_t
count_newlines(struct span text)
{
#ifdef __x86_64__
	if (has_avx2())
		return count_avx2(text);
#endif
	return count_newlines_portable(text);
}
