#include "atlas/base/alloc.h"
#include "atlas/project/names.h"
#include "unit.h"

TEST(action_stems)
{
	static const char *const cases[][2] = {
		{"Run checks", "action-run-checks"},
		{" Gate (bun run check)! ", "action-gate-bun-run-check"},
		{"ÉTÉ/../数据 2", "action-été-数据-2"},
		{"$1 \\L", "action-1-l"},
		{"?!", "action-unnamed"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		auto_free char *stem = names_action_stem(cases[i][0]);

		assert_string_equal(stem, cases[i][1]);
	}
}

TEST(a_long_label_still_names_a_file)
{
	auto_free char *label = xasprintf("%0238dé%0300d", 0, 0);
	auto_free char *stem = names_action_stem(label);

	assert_true(names_valid_stem(stem));
	assert_int_equal(strlen(stem), strlen("action-") + 238);
}

TEST(stems_stay_inside_the_directory)
{
	static const char *const bad[] = {"",     ".",    "..",
	                                  "../x", "a\\b", "a\nb"};

	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(names_valid_stem(bad[i]));
	assert_true(names_valid_stem("dev:web 2"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(action_stems),
		cmocka_unit_test(a_long_label_still_names_a_file),
		cmocka_unit_test(stems_stay_inside_the_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
