/* Long replies of the engine, read in parts. */
#include "atlas/base/alloc.h"
#include "atlas/base/json.h"
#include "atlas/base/utf8.h"
#include "engine/excerpt.h"
#include "unit.h"

static json_t *
random_text(uint64_t *seed, size_t bound)
{
	static const char *const pieces[] = {"a", "é", "\"", "\\",
	                                     "]", "}", ",",  "😀"};
	auto_buf struct buf text = {0};

	for (size_t n = random_below(seed, bound); n > 0; n--)
		buf_puts(&text, pieces[random_below(seed, ARRAY_LEN(pieces))]);
	return json_from_bytes(buf_span(&text));
}

static json_t *
random_list(uint64_t *seed, json_int_t *next)
{
	json_t *list = json_array();

	for (size_t n = 40 + random_below(seed, 40); n > 0; n--)
		json_array_append_new(
			list,
			json_pack("{s:I, s:o}", "key", (*next)++, "text",
		                  random_text(seed, random_below(seed, 20) == 0
		                                            ? 1500
		                                            : 60)));
	return list;
}

/* Rows are numbered in order, so each must have the next number. */
static void
check_rows(const json_t *list, json_int_t *next)
{
	const json_t *row;
	size_t index;

	json_array_foreach(list, index, row)
		assert_int_equal(json_get_int(row, "key", -1), (*next)++);
}

static void
read_in_parts(struct span json, size_t max_bytes, json_int_t total)
{
	struct excerpt want = {.max_bytes = max_bytes};
	json_int_t next = 0;

	do {
		auto_buf struct buf out = {0};
		struct excerpt_count count = excerpt_json(json, &want, &out);
		json_auto_t *part = json_loadb(out.data, out.len,
		                               JSON_REJECT_DUPLICATES, NULL);

		assert_non_null(part);
		assert_in_range(out.len, 1, max_bytes);
		check_rows(json_object_get(part, "items"), &next);
		check_rows(json_object_get(part, "frames"), &next);
		assert_int_equal(count.omitted, total - next);
		assert_true(count.shown > 0);
		assert_true(count.omitted == 0 ||
		            (json_get_bool(part, "truncated") &&
		             json_object_get(part, "nextCursor") == NULL));
		want.offset = (uint64_t)json_get_int(
			json_object_get(part, "omitted"), "nextOffset", 0);
	} while (want.offset > 0);
	assert_int_equal(next, total);
}

TEST(the_parts_hold_every_row_once)
{
	uint64_t seed = 1;

	for (int round = 0; round < 150; round++) {
		json_int_t total = 0;
		json_auto_t *reply = random_list(&seed, &total);
		auto_buf struct buf json = {0};

		if (round % 2 == 0)
			reply = json_pack("{s:i, s:o, s:[i], s:o, s:s}", "id",
			                  7, "items", reply, "short", 1,
			                  "frames", random_list(&seed, &total),
			                  "nextCursor", "1.2");
		json_write(&json, reply,
		           round % 3 == 0 ? JSON_INDENT(1) : JSON_COMPACT);
		read_in_parts(buf_span(&json), 1000 + random_below(&seed, 3000),
		              total);
	}
}

TEST(any_object_gives_valid_json_that_fits)
{
	uint64_t seed = 2;

	for (int round = 0; round < 300; round++) {
		json_auto_t *object = json_object();
		auto_buf struct buf json = {0}, out = {0};
		struct excerpt want = {.max_bytes =
		                               1000 + random_below(&seed, 1000),
		                       .offset = random_below(&seed, 3),
		                       .by_members = round % 2};

		for (size_t n = random_below(&seed, 12); n > 0; n--) {
			json_auto_t *key =
				random_text(&seed, round % 5 == 0 ? 900 : 20);
			json_t *value = random_text(&seed, 900);

			json_object_set_new(
				object, json_string_value(key),
				n % 3 == 0   ? json_pack("[o]", value)
				: n % 3 == 1 ? json_pack("{s:o}",
			                                 json_string_value(key),
			                                 value)
					     : value);
		}
		json_write(&json, object, JSON_COMPACT);
		excerpt_json(buf_span(&json), &want, &out);

		json_auto_t *part = json_loadb(out.data, out.len, 0, NULL);
		assert_non_null(part);
		assert_in_range(out.len, 1, want.max_bytes);
	}
}

TEST(the_parts_of_a_text_are_whole_characters)
{
	uint64_t seed = 3;

	for (int round = 0; round < 200; round++) {
		json_auto_t *value = random_text(&seed, 100);
		struct span text = span_of(json_string_value(value));
		struct excerpt want = {.max_bytes =
		                               1 + random_below(&seed, 30)};
		auto_buf struct buf joined = {0};

		while (joined.len < text.len) {
			auto_buf struct buf out = {0};

			want.offset = joined.len;
			excerpt_text(text, &want, &out);
			assert_true(utf8_is_valid(buf_span(&out)));
			buf_puts(&joined, strchr(buf_string(&out), '\n') + 1);
		}
		assert_string_equal(buf_string(&joined), text.data);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_hold_every_row_once),
		cmocka_unit_test(any_object_gives_valid_json_that_fits),
		cmocka_unit_test(the_parts_of_a_text_are_whole_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
