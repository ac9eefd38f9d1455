#include "log/search/prefilter_plan.h"
#include "atlas/base/alloc.h"

/* A needle's first bucket depends on its turn, so each is placed again. */
#define ROUNDS 3
#define REPLACED_MAX 128

/* Of comparing a needle in full, against that of a place passing its bucket. */
#define COMPARE_COST 200

/* The share of a log's places at which a line starts. */
#define LINE_SHARE 0.01F

/* Sets of the nibbles of a byte, for each probe. */
struct nibbles {
	uint16_t low[PROBES], high[PROBES];
};

struct teddy_planner {
	struct prefilter *prefilter;
	float row_shares[16][2]
			[256]; /* by high nibble, and 8 low nibbles each */
	struct placing {
		struct nibbles nibbles;
		size_t bucket;
	} * placings;
};

static const struct byte_set *
probed_set(const struct needle *needle, size_t lead,
           const struct teddy_probe *probe)
{
	static const struct byte_set any = {{~0ULL, ~0ULL, ~0ULL, ~0ULL}};
	size_t at = lead + probe->distance;

	return at < needle->len ? &needle->at[at] : &any;
}

/* Short needles have the least choice of a place, so they choose first. */
static int
compare_needles(const void *left, const void *right)
{
	const struct needle *a = left, *b = right;

	if (a->rare != b->rare)
		return a->rare - b->rare;
	return COMPARE(a->len, b->len);
}

/*
 * Probes the rarest byte in each quarter of the shortest needle. Bytes that lie
 * apart say more than neighbours, which many words share.
 */
static void
place_probes(struct prefilter *prefilter)
{
	const struct needle *shortest = &prefilter->needles.items[0];
	size_t first = 0;
	size_t len = shortest->len > PROBES ? shortest->len : PROBES;
	for (size_t k = 0; k < PROBES; k++) {
		size_t best = len * k / PROBES;

		for (size_t at = best + 1; at < len * (k + 1) / PROBES; at++)
			if (byte_set_share(&shortest->at[at]) <
			    byte_set_share(&shortest->at[best]))
				best = at;
		first = k == 0 ? best : first;
		prefilter->probes[k].distance = best - first;
	}
}

static void
sum_rows(struct teddy_planner *planner)
{
	for (unsigned eighth = 0; eighth < 32; eighth++) {
		float *sums = planner->row_shares[eighth / 2][eighth % 2];

		for (unsigned bit = 0; bit < 8; bit++) {
			float share = (float)byte_share(eighth * 8 + bit);

			for (unsigned rest = 0; rest < 1U << bit; rest++)
				sums[1U << bit | rest] = sums[rest] + share;
		}
	}
}

static struct nibbles
nibbles_of(const struct prefilter *prefilter, const struct needle *needle,
           size_t lead)
{
	struct nibbles nibbles = {0};

	for (size_t k = 0; k < PROBES; k++) {
		const struct byte_set *set =
			probed_set(needle, lead, &prefilter->probes[k]);

		for (unsigned high = 0; high < 16; high++) {
			uint16_t row = (uint16_t)(set->bits[high / 4] >>
			                          (high % 4 * 16));

			nibbles.low[k] |= row;
			nibbles.high[k] |= (uint16_t)((row != 0) << high);
		}
	}
	return nibbles;
}

static struct nibbles
joined(struct nibbles a, const struct nibbles *b)
{
	for (size_t k = 0; k < PROBES; k++) {
		a.low[k] |= b->low[k];
		a.high[k] |= b->high[k];
	}
	return a;
}

/* The share of a log's places that a bucket would let through. */
static float
bucket_share(const struct teddy_planner *planner, struct nibbles bucket)
{
	float product = 1;

	for (size_t k = 0; k < PROBES; k++) {
		float sum = 0;

		for (unsigned rows = bucket.high[k]; rows != 0;
		     rows &= rows - 1) {
			const float(*row)[256] =
				planner->row_shares[__builtin_ctz(rows)];

			sum += row[0][bucket.low[k] & 255] +
			       row[1][bucket.low[k] >> 8];
		}
		product *= sum;
	}
	return product;
}

static bool
passes_probes(const struct prefilter *prefilter, const struct needle *needle,
              size_t lead, const char *text)
{
	for (size_t k = 0; k < PROBES; k++)
		if (!byte_set_has(
			    probed_set(needle, lead, &prefilter->probes[k]),
			    (unsigned char)text[prefilter->probes[k].distance]))
			return false;
	return true;
}

/* The share of a log's places where the needle would be compared in full. */
static float
compared_share(const struct teddy_planner *planner, const struct needle *needle,
               size_t lead, struct nibbles own)
{
	/* Text that many logs have on every line, then NULs for the probes. */
	static const char everyday[4 * NEEDLE_MAX] =
		"12:34:56 [stdout] [stderr] {\"level\":\"info\",\"time\":";
	float share = bucket_share(planner, own);

	for (const char *at = everyday; *at != '\0'; at++)
		if (passes_probes(planner->prefilter, needle, lead, at))
			share += LINE_SHARE;
	return share;
}

/* Chooses the lead and the bucket with which a needle adds the least work. */
static void
place_needle(struct teddy_planner *planner, size_t index)
{
	struct prefilter *prefilter = planner->prefilter;
	const struct needle *needle = &prefilter->needles.items[index];
	struct nibbles buckets[BUCKETS + 1] = {0};
	size_t reach = prefilter->probes[PROBES - 1].distance;
	float shares[BUCKETS], least = 0;

	planner->placings[index].bucket = BUCKETS;
	for (size_t i = 0; i < prefilter->needles.count; i++) {
		const struct placing *other = &planner->placings[i];

		buckets[other->bucket] =
			joined(buckets[other->bucket], &other->nibbles);
	}
	for (size_t b = 0; b < BUCKETS; b++)
		shares[b] = bucket_share(planner, buckets[b]);
	for (size_t lead = 0; lead == 0 || lead + reach < needle->len; lead++) {
		struct nibbles own = nibbles_of(prefilter, needle, lead);
		float cost = COMPARE_COST *
		             compared_share(planner, needle, lead, own);

		for (size_t b = 0; b < BUCKETS; b++) {
			float added = cost +
			              bucket_share(planner,
			                           joined(buckets[b], &own)) -
			              shares[b];

			if (lead + b > 0 && added >= least)
				continue;
			least = added;
			prefilter->leads[index] = lead;
			planner->placings[index] = (struct placing){own, b};
		}
	}
}

static void
enter_needle(struct prefilter *prefilter, size_t index, size_t bucket)
{
	uint8_t bit = (uint8_t)(1U << bucket);

	for (size_t k = 0; k < PROBES; k++) {
		struct teddy_probe *probe = &prefilter->probes[k];
		const struct byte_set *set =
			probed_set(&prefilter->needles.items[index],
		                   prefilter->leads[index], probe);

		for (unsigned c = 0; (c = byte_set_next(set, c)) < 256; c++) {
			probe->needles[c] |=
				UINT64_C(1)
				<< (index < 64 ? index : 32 + index % 32);
			probe->low[c & 15] |= bit;
			probe->high[c >> 4] |= bit;
			if (c < 0x80)
				probe->refused[c & 15] &= (uint8_t)~bit;
		}
	}
}

void
prefilter_plan(struct prefilter *prefilter)
{
	size_t count = prefilter->needles.count;
	auto_free struct teddy_planner *planner = xcalloc(1, sizeof(*planner));
	auto_free struct placing *placings = xcalloc(count, sizeof(*placings));
	size_t rounds = count > BUCKETS && count <= REPLACED_MAX ? ROUNDS : 1;

	planner->prefilter = prefilter;
	planner->placings = placings;
	prefilter->leads = xcalloc(count, sizeof(*prefilter->leads));
	qsort(prefilter->needles.items, count, sizeof(struct needle),
	      compare_needles);
	sum_rows(planner);
	place_probes(prefilter);
	for (size_t i = 0; i < count * rounds; i++)
		place_needle(planner, i % count);
	for (size_t k = 0; k < PROBES; k++)
		memset(prefilter->probes[k].refused, 0xff, 16);
	for (size_t i = 0; i < count; i++)
		enter_needle(prefilter, i, placings[i].bucket);
}
