#include "atlas/base/buf.h"
#include "atlas/base/glob.h"
#include "unit.h"

TEST(what_matches)
{
	static const struct {
		const char *pattern;
		const char *path;
		bool matches;
	} cases[] = {
		{"*.go", "main.go", true},
		{"*.go", "cmd/main.go", false},
		{"*.go", ".#main.go", false},
		{"**/*.go", "main.go", true},
		{"**/*.go", "a/b/main.go", true},
		{"**/*.js", "node_modules/a/index.js", false},
		{"node_modules/a/**", "node_modules/a/index.js", true},
		{"./src//", "src/a/b.c", true},
		{"src", "src/.b.c.swp", false},
		{"src", "src/b.c~", false},
		{"src", "src2/b.c", false},
		{".", "a/b", true},
		{".env*", ".env.local", true},
		{"{a,b{1,2}}/*.{c,h}", "b2/x.h", true},
		{"x{,.bak}", "x", true},
		{"../lib/*.[ch]", "../lib/x.c", true},
		{"/etc/app/*", "/etc/app/x", true},
		{"/etc/app/*", "etc/app/x", false},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct globs globs = {0};

		globs_add(&globs, cases[i].pattern);
		if (globs_match(&globs, cases[i].path) != cases[i].matches)
			fail_msg("%s against %s", cases[i].pattern,
			         cases[i].path);
		globs_free(&globs);
	}
}

TEST(only_directories_that_matter_are_reached)
{
	struct globs globs = {0};

	globs_add(&globs, "src/*/test/*.c");
	assert_true(globs_reach(&globs, "src/a"));
	assert_false(globs_reach(&globs, "src/a/doc"));
	assert_false(globs_reach(&globs, "build"));
	assert_false(globs_reach(&globs, "/"));
	globs_free(&globs);
}

static void
add_parts(struct buf *out, const char *const *parts, size_t count,
          uint64_t *seed)
{
	for (size_t left = 1 + random_below(seed, 5); left > 0; left--)
		buf_join(out, "/", parts[random_below(seed, count)]);
}

TEST(every_directory_above_a_match_is_reached)
{
	static const char *const parts[] = {"a", "b", ".c", "*", "**", "{a,b}"};
	uint64_t seed = 1;
	size_t matched = 0;

	for (int round = 0; round < 20000; round++) {
		auto_buf struct buf pattern = {0}, path = {0};
		struct globs globs = {0};

		add_parts(&pattern, parts, ARRAY_LEN(parts), &seed);
		add_parts(&path, parts, 3, &seed);
		globs_add(&globs, buf_string(&pattern));
		if (globs_match(&globs, buf_string(&path))) {
			matched++;
			while (path.len-- > 0)
				if (path.len == 0 || path.data[path.len] == '/')
					assert_true(globs_reach(
						&globs, buf_string(&path)));
		}
		globs_free(&globs);
	}
	assert_true(matched > 1000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_matches),
		cmocka_unit_test(only_directories_that_matter_are_reached),
		cmocka_unit_test(every_directory_above_a_match_is_reached),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
