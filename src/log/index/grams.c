#include "log/index/grams.h"
#include "atlas/base/alloc.h"

#include <stdatomic.h>

/* Past this many alternatives, some row is nearly always set. */
#define VARIANTS_MAX 4

/* About as many rows can be read in the time that it takes to scan a block. */
#define ROWS_PER_BLOCK 6

/* The last bytes of some text, folded, and a bit for each that is a digit. */
struct gram_window {
	uint64_t bytes;
	unsigned digits;
};

/* A place in a needle. A block must have one of these grams. */
struct gram_choice {
	struct gram_window variants[VARIANTS_MAX];
	unsigned count, len;
};

struct gram_needle {
	struct gram_choice *choices;
	size_t count;
	bool rare;
	atomic_size_t start; /* the choice that did best in the last run */
};

/* A block must pass some needle of each set. */
struct gram_query {
	struct gram_needle *needles[LITERAL_SETS_MAX];
	size_t counts[LITERAL_SETS_MAX];
};

/*
 * Outside ASCII this only has to make a letter's cases alike often, as it does
 * for Latin-1, Greek and Cyrillic: a query tries each variant that is left.
 */
static inline uint8_t
fold(unsigned byte)
{
	if (byte >= 'A' && byte <= 'Z')
		return (uint8_t)(byte | 0x20);
	if (byte >= 0x80 && byte < 0xe0)
		return (uint8_t)(byte & (byte < 0xc0 ? ~0x20U : ~1U));
	return (uint8_t)byte;
}

static inline struct gram_window
shift_in(struct gram_window window, uint8_t folded)
{
	return (struct gram_window){window.bytes << 8 | folded,
	                            window.digits << 1 | (folded - 0x30U < 10)};
}

/* For multiply-shift hashing. */
static uint64_t
multiplier_of(size_t salt)
{
	uint64_t mixed = ((uint64_t)salt + 1) * 0x9e3779b97f4a7c15;

	return (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9 | 1;
}

/* Where the rows for a window's last bytes start; ROW_COUNT if no gram. */
static size_t
region_of(unsigned digits, unsigned len)
{
	if ((digits & (len == 6 ? 0x3e : (1U << len) - 1)) == 0)
		return 0;
	return len == 4 ? GRAM_WORD_ROWS : ROW_COUNT;
}

/* The shift makes the product drop all but the last len bytes. */
static inline size_t
hash_of(uint64_t bytes, unsigned len, uint64_t multiplier)
{
	return (size_t)(bytes * (multiplier << (64 - 8 * len)) >> 48) *
	               GRAM_WORD_ROWS >>
	       16;
}

static size_t
row_of(struct gram_window window, unsigned len, uint64_t multiplier)
{
	return region_of(window.digits, len) +
	       hash_of(window.bytes, len, multiplier);
}

void
grams_mark(uint8_t rows[GRAM_MARKS], struct span text, size_t salt)
{
	uint64_t multiplier = multiplier_of(salt);
	struct gram_window window = {0}, singles[256];
	uint8_t *regions[7][64];

	for (unsigned byte = 0; byte < 256; byte++)
		singles[byte] = shift_in(window, fold(byte));
	for (unsigned len = 3; len <= 6; len++)
		for (unsigned digits = 0; digits < 64; digits++)
			regions[len][digits] = rows + region_of(digits, len);
	for (size_t i = 0; i < text.len; i++) {
		const struct gram_window *next =
			&singles[(uint8_t)text.data[i]];
		uint64_t bytes = window.bytes = window.bytes << 8 | next->bytes;
		unsigned digits = window.digits =
			(window.digits * 2 + next->digits) % 64;

		regions[3][digits][hash_of(bytes, 3, multiplier)] = 1;
		regions[4][digits][hash_of(bytes, 4, multiplier)] = 1;
		regions[6][digits][hash_of(bytes, 6, multiplier)] = 1;
	}
}

/* Goes on with any byte of a set. False if that gives too many variants. */
static bool
extend_choice(struct gram_choice *choice, const struct byte_set *set)
{
	struct gram_choice longer = {.len = choice->len + 1};
	struct byte_set seen = {0};

	for (unsigned c = 0; (c = byte_set_next(set, c)) < 256; c++) {
		if (byte_set_has(&seen, fold(c)))
			continue;
		if (longer.count + choice->count > VARIANTS_MAX)
			return false;
		byte_set_add(&seen, fold(c), false);
		for (size_t i = 0; i < choice->count; i++)
			longer.variants[longer.count++] =
				shift_in(choice->variants[i], fold(c));
	}
	*choice = longer;
	return true;
}

static bool
is_indexed(const struct gram_choice *choice)
{
	for (size_t i = 0; i < choice->count; i++)
		if (region_of(choice->variants[i].digits, choice->len) ==
		    ROW_COUNT)
			return false;
	return choice->len == 3 || choice->len == 4 || choice->len == 6;
}

static void
add_choices(struct gram_needle *grams, const struct needle *needle)
{
	grams->rare = needle->rare;
	for (size_t start = 0; start < needle->len; start++) {
		struct gram_choice choice = {.count = 1};

		while (choice.len < 6 && start + choice.len < needle->len &&
		       extend_choice(&choice, &needle->at[start + choice.len]))
			if (is_indexed(&choice))
				*array_push(grams->choices, grams->count) =
					choice;
	}
}

struct gram_query *
gram_query_new(const struct literals *literals)
{
	struct gram_query *query = xcalloc(1, sizeof(*query));

	for (size_t i = 0; i < literals->count; i++)
		for (size_t k = 0; k < literals->sets[i].count; k++)
			add_choices(
				array_push(query->needles[i], query->counts[i]),
				&literals->sets[i].items[k]);
	return query;
}

void
gram_query_free(struct gram_query *query)
{
	if (query == NULL)
		return;
	for (size_t i = 0; i < LITERAL_SETS_MAX; i++) {
		for (size_t k = 0; k < query->counts[i]; k++)
			free(query->needles[i][k].choices);
		free(query->needles[i]);
	}
	free(query);
}

struct row_source {
	gram_row_fn *read;
	void *arg;
	uint64_t multiplier;
};

static uint64_t
run_choice(const struct gram_choice *choice, const struct row_source *rows)
{
	uint64_t blocks = 0;

	for (size_t i = 0; i < choice->count; i++)
		blocks |= rows->read(row_of(choice->variants[i], choice->len,
		                            rows->multiplier),
		                     rows->arg);
	return blocks;
}

/* Stops early once scanning the blocks that are left would be quicker. */
static uint64_t
run_needle(struct gram_needle *needle, uint64_t blocks,
           const struct row_source *rows)
{
	size_t start = needle->start;
	int most = 0, useless = 0;

	if (needle->rare)
		return blocks & rows->read(ROW_RARE_FORM, rows->arg);
	for (size_t i = 0;
	     i < needle->count &&
	     useless < ROWS_PER_BLOCK * __builtin_popcountll(blocks);
	     i++) {
		size_t at = (start + i) % needle->count;
		uint64_t passed = run_choice(&needle->choices[at], rows);
		int removed = __builtin_popcountll(blocks & ~passed);

		blocks &= passed;
		useless = removed > 0 ? 0 : useless + 1;
		if (removed > most) {
			most = removed;
			needle->start = at;
		}
	}
	return blocks;
}

uint64_t
gram_query_run(struct gram_query *query, uint64_t blocks, size_t salt,
               gram_row_fn *read_row, void *arg)
{
	const struct row_source rows = {read_row, arg, multiplier_of(salt)};

	for (size_t i = 0; i < LITERAL_SETS_MAX && query->counts[i] > 0; i++) {
		uint64_t passed = 0;

		for (size_t k = 0; k < query->counts[i] && passed != blocks;
		     k++)
			passed |= run_needle(&query->needles[i][k],
			                     blocks & ~passed, &rows);
		blocks = passed;
	}
	return blocks;
}
