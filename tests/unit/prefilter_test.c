#include "atlas/base/alloc.h"
#include "log/search/prefilter.h"
#include "log/search/teddy.h"

#include "unit.h"

/* Few letters, so that needles nearly match all the time. */
static const char letters[] = "abAB01 q\xc3\xa9\xff";

static char
random_letter(uint64_t *seed)
{
	return letters[random_below(seed, sizeof(letters) - 1)];
}

static struct needle
random_needle(uint64_t *seed, size_t least)
{
	struct needle needle = {.len = least + random_below(seed, 6)};

	for (size_t i = 0; i < needle.len; i++)
		do
			byte_set_add(&needle.at[i],
			             (unsigned char)random_letter(seed),
			             random_below(seed, 2) == 0);
		while (random_below(seed, 4) == 0);
	return needle;
}

/* Exactly as long as it says, for the sanitizers' sake. */
static struct span
random_text(uint64_t *seed)
{
	size_t len = random_below(seed, random_below(seed, 20) ? 3000 : 70000);
	char *text = xmalloc(len);

	for (size_t i = 0; i < len; i++)
		text[i] = (char)(random_below(seed, 40) ? random_letter(seed)
		                                        : '\n');
	return (struct span){text, len};
}

static size_t
newlines_before(struct span text, const char *place)
{
	size_t count = 0;

	for (const char *at = text.data; at < place; at++)
		count += *at == '\n';
	return count;
}

static size_t
line_of(struct span text, const char *place)
{
	return place != NULL ? newlines_before(text, place) : SIZE_MAX;
}

static const char *
plain_find(const struct needles *needles, struct span text)
{
	for (; text.len > 0; text = span_skip(text, 1))
		for (size_t i = 0; i < needles->count; i++)
			if (needle_starts(&needles->items[i], text))
				return text.data;
	return NULL;
}

static const struct teddy_loops *const all_loops[] = {
	&teddy_wide, &teddy_narrow, &teddy_scalar};

static void
compare(struct needles *needles, struct span text)
{
	size_t line = line_of(text, plain_find(needles, text));
	size_t newlines = newlines_before(text, span_end(text));
	struct prefilter *prefilter = prefilter_new(needles);

	assert_int_equal(line_of(text, prefilter_find(prefilter, text)), line);
	assert_int_equal(count_newlines(text), newlines);
	for (size_t i = 0; i < ARRAY_LEN(all_loops); i++) {
		const struct teddy_loops *loops = all_loops[i];

		if (loops->supported == NULL || !loops->supported())
			continue;
		assert_int_equal(line_of(text, loops->find(prefilter, text)),
		                 line);
		assert_int_equal(loops->count_newlines(text), newlines);
	}
	prefilter_free(prefilter);
}

TEST(finds_the_line_that_a_plain_search_finds)
{
	for (uint64_t round = 0; round < 1500; round++) {
		uint64_t seed = round;
		size_t count = 1 + random_below(&seed, round % 8 ? 12 : 150);
		size_t least = 1 + random_below(&seed, 9);
		struct needles needles = {0};
		struct span text = random_text(&seed);

		while (count-- > 0) {
			struct needle needle = random_needle(&seed, least);

			needles_add(&needles, &needle);
		}
		compare(&needles, text);
		free((char *)text.data);
	}
}

TEST(finds_a_needle_at_every_offset)
{
	char text[1400];

	for (size_t at = 0; at + strlen("needle") <= sizeof(text); at++) {
		struct needle needle = needle_of(SPAN("NEEDLE"), true);
		struct needles needles = {0};

		memset(text, '\n', sizeof(text));
		memcpy(text + at, SPAN("needle").data, needle.len);
		needles_add(&needles, &needle);
		compare(&needles, (struct span){text, sizeof(text)});
	}
}

TEST(finds_stretches)
{
	for (uint64_t round = 0; round < 500; round++) {
		uint64_t seed = round;
		struct needle needle = {.len = 3 + random_below(&seed, 20)};
		struct needles needles = {0};
		struct span text = random_text(&seed);

		needle.stretch = needle.len;
		for (size_t i = 0; i < needle.len; i++)
			for (const char *c = "ab01q"; *c != '\0'; c++)
				byte_set_add(&needle.at[i], (unsigned char)*c,
				             true);
		needles_add(&needles, &needle);
		compare(&needles, text);
		free((char *)text.data);
	}
}

TEST(counts_a_long_run_of_newlines)
{
	static char text[70001];
	struct needle needle = needle_of(SPAN("x"), true);
	struct needles needles = {0};

	memset(text, '\n', sizeof(text));
	needles_add(&needles, &needle);
	compare(&needles, (struct span){text, sizeof(text)});
#ifdef __AARCH64EL__
	assert_true(teddy_narrow.supported());
#endif
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_the_line_that_a_plain_search_finds),
		cmocka_unit_test(finds_a_needle_at_every_offset),
		cmocka_unit_test(finds_stretches),
		cmocka_unit_test(counts_a_long_run_of_newlines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
