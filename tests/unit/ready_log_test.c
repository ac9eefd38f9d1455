#include "atlas/base/buf.h"
#include "atlas/config/ready_log.h"
#include "unit.h"

static bool
matches(const char *pattern, const char *line)
{
	auto_error struct error err = {0};
	auto_ready_log struct ready_log *compiled =
		ready_log_compile(pattern, &err);

	if (compiled == NULL)
		fail_msg("%s: %s", pattern, err.text);
	return ready_log_matches(compiled, span_of(line));
}

TEST(rust_syntax)
{
	static const struct {
		const char *pattern, *hit, *miss;
	} cases[] = {
		{"Local:.*5173", "  Local: http://localhost:5173/",
	         "local: 5173"},
		{"(?i)^ready$", "READY", "already"},
		{"(?P<port>\\d{4})\\z", "on 3000", "3000 ms"},
		{"^\\w+ up", "caf\xc3\xa9 up", "- up"},
		{"\\<up\\>", "is up.", "setup"},
		{"\\b{start}up\\b{end}", "is up.", "upper"},
		{"(?u)\\u2713 \\u{2713} [\\U00002713]",
	         "\xe2\x9c\x93 \xe2\x9c\x93 \xe2\x9c\x93", "u2713"},
		{"\\\\<", "\\<", "<"},
		{"[]a][^]][[:digit:]\\[][--]", "]b[-", "]]1-"},
		{"ready", "\xff ready", "\xff"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(matches(cases[i].pattern, cases[i].hit));
		assert_false(matches(cases[i].pattern, cases[i].miss));
	}
}

TEST(what_would_be_misread_is_refused)
{
	const char *const patterns[] = {"(",           "a\\",       "[a",
	                                "\\C",         "\\u12",     "[a[bc]]",
	                                "[a-z&&[^x]]", "[\\w--\\d]"};

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
		auto_error struct error err = {0};

		assert_null(ready_log_compile(patterns[i], &err));
		assert_non_null(strstr(err.text, "invalid regex"));
	}
}

TEST(backtracking_ends)
{
	char line[16384] = "";

	memset(line, 'a', sizeof(line) - 2);
	line[sizeof(line) - 2] = '!';
	assert_false(matches("(a+)+$", line));
	assert_true(matches("^(a|b)*!", line));
}

/* Each of these takes half a second a line if nothing bounds it. */
TEST(a_ready_line_matches_after_many_long_words)
{
	static const char *const patterns[] = {"\\S+ listening on \\d+",
	                                       "(\\S+)\\s\\w+\\s\\w+\\s\\d+$",
	                                       "(?i)\\w.*\\w.*ON.*\\d{4}$"};
	char word[16384] = "";

	for (size_t i = 0; i + 1 < sizeof(word); i++)
		word[i] = "eyJ2ZXJzaW9uIjoz"[i % 16];
	for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
		auto_error struct error err = {0};
		auto_ready_log struct ready_log *ready =
			ready_log_compile(patterns[i], &err);
		auto_buf struct buf line = {0};

		for (size_t n = 0; n < 100; n++)
			assert_false(ready_log_matches(ready, span_of(word)));
		assert_true(ready_log_matches(ready,
		                              SPAN("api listening on 3000")));
		buf_printf(&line, "%s listening on 3000", word);
		assert_true(ready_log_matches(ready, buf_span(&line)));
	}
}

/* The bound is on work, so it shows as a match that is not reached. */
TEST(backtracking_is_bounded_for_the_whole_output)
{
	auto_error struct error err = {0};
	auto_ready_log struct ready_log *ready =
		ready_log_compile("\\S+ listening on \\d+", &err);
	auto_buf struct buf line = {0};
	size_t matched = 0;

	buf_printf(&line, "%03000d: api listening on 3000", 0);
	for (size_t n = 0; n < 100; n++)
		matched += ready_log_matches(ready, buf_span(&line));
	assert_in_range(matched, 1, 10);
	assert_true(ready_log_matches(ready, SPAN("api listening on 3000")));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rust_syntax),
		cmocka_unit_test(what_would_be_misread_is_refused),
		cmocka_unit_test(backtracking_ends),
		cmocka_unit_test(a_ready_line_matches_after_many_long_words),
		cmocka_unit_test(backtracking_is_bounded_for_the_whole_output),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
