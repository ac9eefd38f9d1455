/*
 * Needles are sorted into eight buckets, one for each bit of a byte. At each
 * place in the text, four bytes at fixed distances are probed: each is looked
 * up in a table that gives the buckets it could belong to. Only where a bucket
 * survives all four are its needles compared. Split by halves of a byte, the
 * tables have 16 entries, which one instruction looks up for 32 bytes.
 */
#include "atlas/logs/sieve.h"
#include "atlas/base/alloc.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define BUCKETS 8
#define PROBES 4

struct probe {
	size_t distance;
	uint8_t buckets[256];
	uint8_t low[16], high[16];
	uint8_t refused[16]; /* by the low half of an ASCII byte */
};

struct member {
	const struct needle *needle;
	size_t lead; /* how many of its bytes come before the probed place */
};

struct bucket {
	struct member *members;
	size_t count;
	uint16_t low[PROBES], high[PROBES]; /* the halves that it admits */
};

struct sieve {
	struct probe probes[PROBES];
	struct bucket buckets[BUCKETS];
	struct needles needles;
};

static const struct byte_set *
probed_set(const struct member *member, const struct probe *probe)
{
	static const struct byte_set any = {{~0ULL, ~0ULL, ~0ULL, ~0ULL}};
	size_t at = member->lead + probe->distance;

	return at < member->needle->len ? &member->needle->at[at] : &any;
}

/*
 * Probes the rarest byte in each quarter of the shortest needle. Bytes that lie
 * apart say more than neighbours, which many words share.
 */
static void
place_probes(struct sieve *sieve)
{
	const struct needle *shortest = &sieve->needles.items[0];
	size_t first = 0;

	for (size_t i = 1; i < sieve->needles.count; i++) {
		const struct needle *needle = &sieve->needles.items[i];

		if (!needle->stray && needle->len < shortest->len)
			shortest = needle;
	}

	size_t len = shortest->len > PROBES ? shortest->len : PROBES;
	for (size_t k = 0; k < PROBES; k++) {
		size_t best = len * k / PROBES;

		for (size_t at = best + 1; at < len * (k + 1) / PROBES; at++)
			if (byte_set_share(&shortest->at[at]) <
			    byte_set_share(&shortest->at[best]))
				best = at;
		first = k == 0 ? best : first;
		sieve->probes[k].distance = best - first;
	}
}

static struct member
align_member(const struct sieve *sieve, const struct needle *needle)
{
	struct member best = {.needle = needle};
	double shares[NEEDLE_MAX * 2], least = 2;

	for (size_t at = 0; at < ARRAY_LEN(shares); at++)
		shares[at] =
			at < needle->len ? byte_set_share(&needle->at[at]) : 1;
	for (size_t lead = 0; lead < needle->len; lead++) {
		double share = 1;

		for (size_t k = 0; k < PROBES; k++)
			share *= shares[lead + sieve->probes[k].distance];
		if (share < least) {
			least = share;
			best.lead = lead;
		}
	}
	return best;
}

/* The bucket of one member, without its list. */
static struct bucket
halves_of(const struct sieve *sieve, const struct member *member)
{
	struct bucket own = {0};

	for (size_t k = 0; k < PROBES; k++) {
		const struct byte_set *set =
			probed_set(member, &sieve->probes[k]);

		for (unsigned high = 0; high < 16; high++) {
			uint16_t row = (uint16_t)(set->bits[high / 4] >>
			                          (high % 4 * 16));

			own.low[k] |= row;
			own.high[k] |= (uint16_t)((row != 0) << high);
		}
	}
	return own;
}

/* Grows with the share of a log that two buckets would let through as one. */
static double
breadth(const struct bucket *a, const struct bucket *b)
{
	/* How common the bytes 0x0_ to 0xf_ are. */
	static const uint8_t rows[16] = {1, 1, 16, 28, 4, 3, 40, 28,
	                                 1, 1, 1,  1,  1, 1, 1,  1};
	double product = 1;

	for (size_t k = 0; k < PROBES; k++) {
		unsigned sum = 0;

		for (unsigned left = a->high[k] | b->high[k]; left != 0;
		     left &= left - 1)
			sum += rows[__builtin_ctz(left)];
		product *=
			sum * (double)__builtin_popcount(a->low[k] | b->low[k]);
	}
	return product;
}

static void
add_member(struct sieve *sieve, const struct needle *needle)
{
	struct member member = align_member(sieve, needle);
	struct bucket own = halves_of(sieve, &member);
	size_t chosen = 0;
	double least = 0;

	for (size_t i = 0; i < BUCKETS; i++) {
		const struct bucket *bucket = &sieve->buckets[i];
		double added = breadth(bucket, &own) - breadth(bucket, bucket);

		if (i == 0 || added < least) {
			least = added;
			chosen = i;
		}
	}

	struct bucket *bucket = &sieve->buckets[chosen];
	uint8_t bit = (uint8_t)(1U << chosen);

	*array_push(bucket->members, bucket->count) = member;
	for (size_t k = 0; k < PROBES; k++) {
		struct probe *probe = &sieve->probes[k];
		const struct byte_set *set = probed_set(&member, probe);

		bucket->low[k] |= own.low[k];
		bucket->high[k] |= own.high[k];
		for (unsigned c = 0; (c = byte_set_next(set, c)) < 256; c++) {
			probe->buckets[c] |= bit;
			probe->low[c & 15] |= bit;
			probe->high[c >> 4] |= bit;
			if (c < 0x80)
				probe->refused[c & 15] &= (uint8_t)~bit;
		}
	}
}

struct sieve *
sieve_new(struct needles *needles)
{
	struct sieve *sieve = xcalloc(1, sizeof(*sieve));

	sieve->needles = *needles;
	*needles = (struct needles){0};
	place_probes(sieve);
	for (size_t k = 0; k < PROBES; k++)
		memset(sieve->probes[k].refused, 0xff, 16);
	for (size_t i = 0; i < sieve->needles.count; i++)
		add_member(sieve, &sieve->needles.items[i]);
	return sieve;
}

void
sieve_free(struct sieve *sieve)
{
	if (sieve == NULL)
		return;
	for (size_t i = 0; i < BUCKETS; i++)
		free(sieve->buckets[i].members);
	needles_free(&sieve->needles);
	free(sieve);
}

/* Whether a needle of one of these buckets is at the probed place. */
static bool
confirm(const struct sieve *sieve, struct span text, size_t at,
        unsigned buckets)
{
	for (; buckets != 0; buckets &= buckets - 1) {
		const struct bucket *bucket =
			&sieve->buckets[__builtin_ctz(buckets)];

		for (size_t i = 0; i < bucket->count; i++) {
			const struct member *member = &bucket->members[i];

			if (member->lead <= at &&
			    needle_starts(member->needle,
			                  span_skip(text, at - member->lead)))
				return true;
		}
	}
	return false;
}

/* The buckets that pass at a place which has every probe within the text. */
static inline unsigned
probe_place(const struct sieve *sieve, const char *place)
{
	const struct probe *p = sieve->probes;
	const unsigned char *bytes = (const unsigned char *)place;

	return p[0].buckets[bytes[0]] & p[1].buckets[bytes[p[1].distance]] &
	       p[2].buckets[bytes[p[2].distance]] &
	       p[3].buckets[bytes[p[3].distance]];
}

static const char *
find_from(const struct sieve *sieve, struct span text, size_t at)
{
	size_t reach = sieve->probes[PROBES - 1].distance;

	for (; at < text.len; at++) {
		unsigned buckets =
			at + reach < text.len
				? probe_place(sieve, text.data + at)
				: sieve->probes[0]
					  .buckets[(uint8_t)text.data[at]];

		if (buckets != 0 && confirm(sieve, text, at, buckets))
			return text.data + at;
	}
	return NULL;
}

const char *
sieve_find_portable(const struct sieve *sieve, struct span text)
{
	return find_from(sieve, text, 0);
}

size_t
sieve_count_newlines_portable(struct span text)
{
	size_t count = 0;

	for (const char *found; (found = memchr(text.data, '\n', text.len));
	     count++)
		text = span_between(found + 1, span_end(text));
	return count;
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,popcnt")))
#define STRIDE 64

/* Processors do not read ahead across pages by themselves. */
#define READ_AHEAD 4096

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
refused(const struct probe *probes, const char *place)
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
admitted(const struct probe *probes, const char *place)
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

static AVX2 const char *
find_avx2(const struct sieve *sieve, struct span text)
{
	const struct probe *probes = sieve->probes;
	size_t at = 0, reach = probes[PROBES - 1].distance + STRIDE;

	for (; at + reach <= text.len; at += STRIDE) {
		const char *place = text.data + at;

		__builtin_prefetch(place + READ_AHEAD, 0, 2);
		if (_mm256_testc_si256(refused(probes, place) &
		                               refused(probes, place + 32),
		                       _mm256_set1_epi8(-1)))
			continue;
		for (uint64_t left = admitted(probes, place) |
		                     admitted(probes, place + 32) << 32;
		     left != 0; left &= left - 1) {
			size_t i = (size_t)__builtin_ctzll(left);
			unsigned buckets = probe_place(sieve, place + i);

			if (buckets != 0 &&
			    confirm(sieve, text, at + i, buckets))
				return place + i;
		}
	}
	return find_from(sieve, text, at);
}

static inline AVX2 uint64_t
newlines(const char *place)
{
	return (uint32_t)_mm256_movemask_epi8(
		_mm256_cmpeq_epi8(load(place), _mm256_set1_epi8('\n')));
}

static AVX2 size_t
count_avx2(struct span text)
{
	size_t at = 0, count = 0;

	for (; at + STRIDE <= text.len; at += STRIDE) {
		const char *place = text.data + at;

		__builtin_prefetch(place + READ_AHEAD, 0, 2);
		count += (size_t)__builtin_popcountll(
			newlines(place) | newlines(place + 32) << 32);
	}
	return count + sieve_count_newlines_portable(span_skip(text, at));
}
#endif

const char *
sieve_find(const struct sieve *sieve, struct span text)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return find_avx2(sieve, text);
#endif
	return sieve_find_portable(sieve, text);
}

size_t
sieve_count_newlines(struct span text)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return count_avx2(text);
#endif
	return sieve_count_newlines_portable(text);
}
