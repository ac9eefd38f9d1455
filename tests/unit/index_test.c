/* An index only ever skips work, whatever has happened to it or to its log. */
#include "atlas/log/line.h"
#include "index_answers.h"
#include "log/search/filter_run.h"

#include "unit.h"

#define PICK(seed, choices) (choices)[random_below(seed, ARRAY_LEN(choices))]

static const char *const rare[] = {
	"ERROR disk full",
	"ERROR disk 7 full",
	"WARN slow query",
	"fatal: bad ref, password=opensesame1",
	"0 errors",
	"Größe ΣΊΣΥΦΟΣ Москва",
	"GRÖẞE \u1c82осква",
	"bad \xff\xc3 bytes",
	"password=opensesame1 ok",
	"\u212aelvin ٣٤٥ \u017flow",
	"kelvin 345",
	"took 512ms",
	"id=0123456789abcdef0123",
	"TypeError: x is null\n    at run (a.js:1:2)",
	"Traceback (most recent call last):\n  File \"a\", line 1\nKeyError",
};

static const char *const queries[] = {
	"disk FULL",
	"/fatal|slow q|kelvin/",
	"größe",
	"GRÖẞE",
	"σίσυφος",
	"москва",
	"/bad .. bytes/",
	"\xef\xbf\xbd byt",
	"opensesame",
	"password=[masked] ok",
	"/=.{8} ok$/",
	"/kelvin \\d{3}/",
	"/took [45]12ms\\b/",
	"slow",
	"ref",
	"456789abcdef",
	"/[0-9a-f]{20}/",
	"/^\\s+at /",
	":07 [stderr]",
	"tick 77 ",
	"/(disk|took) (7|5)/",
	"absent",
	"/\\w+\\s\\S+\\s\\w{4}$/",
	"/^.{0,25}$/",
};

static void
add_text(struct buf *text, uint64_t *seed, size_t size)
{
	size_t rarity = (size_t)1 << (3 + random_below(seed, 8));

	while (text->len < size) {
		bool odd = random_below(seed, rarity) == 0;
		char prefix[LINE_PREFIX_LEN];

		line_prefix(prefix, (int64_t)(text->len / 1000) * 1000,
		            odd ? STREAM_STDERR : STREAM_STDOUT);
		buf_add(text, (struct span){prefix, sizeof(prefix)});
		if (odd)
			buf_puts(text, PICK(seed, rare));
		else
			buf_printf(
				text, "tick %zu %*s.", random_below(seed, 1000),
				(int)random_below(seed, random_below(seed, 3000)
			                                        ? 200
			                                        : 100000),
				"");
		buf_puts(text, random_below(seed, 9) ? "\n" : "\r\n");
	}
}

static void
ask_some(int text, int index, uint64_t *seed)
{
	const struct filter_terms terms[] = {
		{.level = random_below(seed, 2) ? LEVEL_WARN : LEVEL_ERROR},
		{.level = LEVEL_ERROR, .signatures = true, .merged = true},
		{.level = LEVEL_ERROR, .query = PICK(seed, queries)},
		{.query = PICK(seed, queries), .unmasked = true},
		{.query = PICK(seed, queries)},
		{.query = PICK(seed, queries)},
		{.query = PICK(seed, queries)},
	};

	for (size_t i = 0; i < ARRAY_LEN(terms); i++) {
		struct question question = {.terms = terms[i],
		                            .since = SCAN_ANY_TIME};

		if (random_below(seed, 3) == 0) {
			question.from = random_below(seed, 200000);
			question.to = random_below(seed, 200000);
		}
		if (random_below(seed, 4) == 0)
			question.since = (WRITTEN_S / 86400 * 86400 +
			                  (int64_t)random_below(seed, 600)) *
			                 1000000;
		if (!answers_alike(text, index, question))
			fail_msg("terms %zu: %s", i, terms[i].query ?: "");
	}
}

static void
damage(int index, uint64_t *seed)
{
	auto_buf struct buf bytes = {0};

	read_whole(index, &bytes);

	size_t at = random_below(seed, bytes.len), len = (bytes.len - at) / 2;
	switch (random_below(seed, 4)) {
	case 0:
		bytes.len = at;
		break;
	case 1:
		memset(bytes.data + at, 0, len);
		break;
	case 2:
		memmove(bytes.data + at, bytes.data + at + len, len);
		break;
	default:
		for (size_t n = 0; n < 200; n++)
			bytes.data[600 + random_below(seed, bytes.len - 600)] =
				0;
	}
	write_version(index, buf_span(&bytes), 0);
}

/* Changes that no writer of the store makes. */
static void
tamper(struct buf *text, uint64_t *seed, bool closed)
{
	size_t at = random_below(seed, text->len / 2), size = text->len;

	switch (random_below(seed, 3)) {
	case 0:
		memcpy(text->data + at, "\nERROR disk full\n", 17);
		/* While it is being written, only a log's length can tell. */
		size += closed ? 100 : 0;
		break;
	case 1:
		buf_drop(text, 1 + at);
		size += 100;
		break;
	default:
		text->len = at;
		size = random_below(seed, 2 * size);
	}
	add_text(text, seed, size);
}

static void
run_round(uint64_t seed, size_t size)
{
	auto_close int text = memfd_create("text", 0);
	auto_close int index = memfd_create("index", 0);
	auto_buf struct buf bytes = {0};
	long version = 0;

	for (size_t step = 0; step < 3; step++) {
		bool closed = random_below(&seed, 3) == 0;

		add_text(&bytes, &seed, bytes.len + size);
		/* A write may be half done. */
		write_version(text, (struct span){bytes.data, bytes.len - 5},
		              ++version);
		index_fully(text, index, false);
		add_text(&bytes, &seed, bytes.len + random_below(&seed, size));
		write_version(text, buf_span(&bytes), ++version);
		ask_some(text, index, &seed);
		index_fully(text, index, closed);
		if (random_below(&seed, 2) == 0) {
			damage(index, &seed);
		} else {
			tamper(&bytes, &seed, closed);
			write_version(text, buf_span(&bytes), ++version);
		}
		ask_some(text, index, &seed);
		index_fully(text, index, false);
	}
}

TEST(answers_are_the_same_with_any_index)
{
	const char *rounds = getenv("ATLAS_TEST_ROUNDS");

	for (long seed = rounds != NULL ? strtol(rounds, NULL, 10) : 8;
	     seed > 0; seed--)
		run_round((uint64_t)seed, seed % 8 == 0 ? 2000000 : 250000);
}

static uint64_t
candidates(const struct index_file *file, const char *query)
{
	struct error err = {0};
	struct filter *filter =
		filter_new(&(struct filter_terms){.query = query}, &err);
	CLEANUP(chunk_close) struct chunk_reader chunk = chunk_open(file, 0);
	uint64_t blocks = gram_query_run(filter_grams(filter),
	                                 (UINT64_C(1) << chunk.blocks) - 1, 0,
	                                 chunk_row, &chunk);

	filter_free(filter);
	return blocks;
}

/* Six indexed blocks, with the line in the third. */
static void
index_line(int text, int index, const char *line)
{
	auto_buf struct buf bytes = {0};

	for (size_t i = 0; bytes.len < 7 * LOG_BLOCK; i++)
		buf_printf(&bytes, "12:00:00 [stdout] %s\n",
		           i == 4000 ? line : "GET /health 200 ok");
	write_version(text, buf_span(&bytes), 1);
	index_fully(text, index, true);
}

TEST(it_rules_out_the_blocks_without_a_match)
{
	auto_close int text = memfd_create("text", 0);
	auto_close int index = memfd_create("index", 0);
	static const char *const found[] = {
		"REFUSED",  "oom",    "7f3a9c21",     "/killed|refused/",
		"ok GET /", "москва", "/req=\\w+ ok/"};

	index_line(text, index, "refused OOM req=7f3a9c21 ok GET / МОСКВА");

	CLEANUP(close_log) struct log_file log = open_log(text, index);
	assert_non_null(index_of(&log));
	for (size_t i = 0; i < ARRAY_LEN(found); i++)
		assert_int_equal(candidates(index_of(&log), found[i]), 1 << 2);
	assert_int_equal(candidates(index_of(&log), "segfault"), 0);
	assert_int_equal(candidates(index_of(&log), "health"), 63);
}

TEST(it_is_the_same_whatever_the_secret)
{
	static const char *const lines[] = {
		"ERROR no login: password=opensesame",
		"ERROR no login: password=\u212a9x-٣pq"};
	struct buf indexes[2] = {0};

	for (size_t i = 0; i < 2; i++) {
		auto_close int text = memfd_create("text", 0);
		auto_close int index = memfd_create("index", 0);

		index_line(text, index, lines[i]);
		read_whole(index, &indexes[i]);
	}
	assert_true(indexes[0].len > 10000);
	assert_int_equal(indexes[0].len, indexes[1].len);
	assert_memory_equal(indexes[0].data, indexes[1].data, indexes[0].len);
	buf_free(&indexes[0]);
	buf_free(&indexes[1]);
}

TEST(one_made_by_other_rules_is_not_used_but_made_again)
{
	auto_close int text = memfd_create("text", 0);
	auto_close int index = memfd_create("index", 0);

	index_line(text, index, "ERROR disk full");
	index_rules++;

	CLEANUP(close_log) struct log_file before = open_log(text, index);
	assert_null(index_of(&before));
	index_fully(text, index, true);

	CLEANUP(close_log) struct log_file after = open_log(text, index);
	assert_non_null(index_of(&after));
	assert_int_equal(index_of(&after)->header.blocks, 6);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(answers_are_the_same_with_any_index),
		cmocka_unit_test(it_rules_out_the_blocks_without_a_match),
		cmocka_unit_test(it_is_the_same_whatever_the_secret),
		cmocka_unit_test(
			one_made_by_other_rules_is_not_used_but_made_again),
	};

	setenv("TZ", "UTC0", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
