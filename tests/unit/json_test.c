/* Our own JSON writing and scanning agree with jansson. */
#include "atlas/base/json.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"
#include "atlas/tools/tool.h"
#include "unit.h"

static void
random_bytes(uint64_t *seed, struct buf *out)
{
	static const char *const pieces[] = {
		"\"",       "\\",
		"\n",       "\t",
		"\x01",     "\x7f",
		"{",        "]",
		",",        ":",
		" ",        "é",
		"𝄞",        "\xff",
		"\xc3",     "\xed\xa0\x80",
		"\xc0\x80", "\xf4\x90\x80\x80",
		"a",        "a run of plain text, longer than a vector"};

	for (size_t left = random_below(seed, 12); left > 0; left--)
		buf_puts(out, pieces[random_below(seed, ARRAY_LEN(pieces))]);
}

static json_t *
random_value(uint64_t *seed, int depth)
{
	auto_buf struct buf text = {0};
	size_t kind = random_below(seed, depth > 0 ? 5 : 3);

	random_bytes(seed, &text);
	if (kind < 3)
		return kind == 0   ? json_from_bytes(buf_span(&text))
		       : kind == 1 ? json_real(-1.5e20)
		                   : json_null();

	json_t *container = kind == 3 ? json_array() : json_object();
	for (size_t left = random_below(seed, 5); left > 0; left--) {
		json_auto_t *member = random_value(seed, depth - 1),
			    *key = random_value(seed, 0);

		json_array_append(container, member);
		json_object_set(container, json_string_value(key), member);
	}
	return container;
}

TEST(strings_read_back_as_repaired)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		auto_buf struct buf bytes = {0}, written = {0}, repaired = {0};

		random_bytes(&seed, &bytes);
		json_write_string(&written, buf_span(&bytes));
		utf8_repair(&repaired, buf_span(&bytes));

		json_auto_t *read =
			json_loads(buf_string(&written), JSON_DECODE_ANY, NULL);
		assert_non_null(read);
		assert_string_equal(json_string_value(read),
		                    buf_string(&repaired));
	}
}

TEST(raw_members_are_those_that_jansson_finds)
{
	uint64_t seed = 2;

	for (int i = 0; i < 5000; i++) {
		json_auto_t *object = random_value(&seed, 3);
		auto_buf struct buf text = {0};
		const char *key;
		json_t *member;

		json_write(&text, object,
		           i % 2 ? JSON_COMPACT
		                 : JSON_INDENT(1) | JSON_ENSURE_ASCII);
		json_object_foreach(object, key, member) {
			struct span raw = rawjson_member(buf_span(&text), key);
			json_auto_t *found = json_loadb(raw.data, raw.len,
			                                JSON_DECODE_ANY, NULL);

			assert_true(json_equal(found, member));
		}
		assert_int_equal(rawjson_member(buf_span(&text), "absent").len,
		                 0);
	}
}

TEST(limits_count_brackets_outside_strings)
{
	assert_true(rawjson_within(SPAN("[[\"[[[\\\"[\"], 1]"), 2, 4));
	assert_false(rawjson_within(SPAN("[[[]]]"), 2, 9));
	assert_false(rawjson_within(SPAN("[1,2,3]"), 9, 3));
}

TEST(arguments_are_coerced_clamped_and_keep_their_digits)
{
	static const struct param params[] = {
		{.name = "n", .type = PARAM_INTEGER, .min = 1, .max = 500},
		{.name = "key", .type = PARAM_KEY},
		{.name = "on", .type = PARAM_BOOLEAN},
		{.name = "data", .type = PARAM_OBJECT},
		{.name = "text"},
		{0},
	};
	/* NULL for an error. */
	static const char *const cases[][2] = {
		{"{\"n\":\" 50 \",\"on\":\"true\"}", "{\"n\":50,\"on\":true}"},
		{"{\"n\":5.0,\"other\":1}", "{\"n\":5}"},
		{"{\"n\":0}", "{\"n\":1}"},
		{"{\"n\":99999999999999999999999}", "{\"n\":500}"},
		{"{\"n\":null,\"text\":\" \\n\",\"key\":\"\"}", "{}"},
		{"{\"key\":\"18446744073709551615\"}",
	         "{\"key\":18446744073709551615}"},
		{"{\"data\":{\"a\":19.99}}", "{\"data\":{\"a\":19.99}}"},
		{"{\"key\":18446744073709551616}", NULL},
		{"{\"key\":-1}", NULL},
		{"{\"n\":1.5}", NULL},
		{"{\"text\":1}", NULL},
		{"{\"on\":1}", NULL},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		auto_buf struct buf out = {0};
		auto_error struct error err = {0};

		assert_int_equal(
			params_check(params, span_of(cases[i][0]), &out, &err),
			cases[i][1] != NULL);
		if (cases[i][1] != NULL)
			assert_string_equal(buf_string(&out), cases[i][1]);
	}
}

TEST(strings_are_read_as_jansson_reads_them)
{
	static const char *const parts[] = {
		"a", "plain words, a block", "\\n", "\\\"", "\\\\", "\\/",
		"\\b", "\\u0000", "\\u00e9", "\\u20AC", "\\ud83d\\ude00",
		"\xc3\xa9", "\xf0\x9f\x98\x80", "\x7f",
		/* Each is wrong by itself. */
		"\\", "\\x", "\\u12", "\\u+123", "\\ud83d", "\\ude00", "\"",
		"\n", "\xff", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
	uint64_t seed = 3;

	for (int round = 0; round < 50000; round++) {
		auto_buf struct buf text = {0}, read = {0};

		buf_putc(&text, '"');
		for (size_t n = random_below(&seed, 12); n > 0; n--)
			buf_puts(
				&text,
				parts[random_below(
					&seed, n % 4 ? 14 : ARRAY_LEN(parts))]);
		buf_putc(&text, '"');

		json_auto_t *expected =
			json_loadb(text.data, text.len,
		                   JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		bool valid = json_read_string(
			(struct span){text.data + 1, text.len - 2}, &read);
		assert_int_equal(valid, expected != NULL);
		assert_int_equal(read.len, json_string_length(expected));
		if (read.len > 0)
			assert_memory_equal(read.data,
			                    json_string_value(expected),
			                    read.len);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_are_read_as_jansson_reads_them),
		cmocka_unit_test(strings_read_back_as_repaired),
		cmocka_unit_test(raw_members_are_those_that_jansson_finds),
		cmocka_unit_test(limits_count_brackets_outside_strings),
		cmocka_unit_test(
			arguments_are_coerced_clamped_and_keep_their_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
