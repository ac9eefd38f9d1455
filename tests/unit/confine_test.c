#include "atlas/base/alloc.h"
#include "atlas/base/sha256.h"
#include "atlas/config/needs.h"
#include "atlas/confine/confine.h"
#include "atlas/confine/refusal.h"
#include "confine/path_rules.h"
#include "unit.h"

TEST(complaints_name_their_paths)
{
	static const struct {
		const char *text;
		enum refusal_kind kind;
		const char *path; /* of the newest clue */
	} cases[] = {
		{"/bin/sh: 1: cannot create atlas.yaml: Read-only file system",
	         REFUSAL_READ_ONLY, "atlas.yaml"},
		{"mkdir: cannot create directory ‘/h/a b’: Read-only file "
	         "system",
	         REFUSAL_READ_ONLY, "/h/a b"},
		{"OSError: [Errno 30] Read-only file system: '/h/x'",
	         REFUSAL_READ_ONLY, "/h/x"},
		{"Error: EROFS: read-only file system, mkdir '/h/x'",
	         REFUSAL_READ_ONLY, "/h/x"},
		{"2027/01/02 10:00:00 open /h/x: read-only file system",
	         REFUSAL_READ_ONLY, "/h/x"},
		{"java.io.FileNotFoundException: /h/x (Read-only file system)",
	         REFUSAL_READ_ONLY, "/h/x"},
		{"a.rb:1:in 'File#initialize': Read-only file system @ "
	         "rb_sysopen - /h/x (Errno::EROFS)",
	         REFUSAL_READ_ONLY, "/h/x"},
		{"error: failed to open `/h/x`\n\nCaused by:\n  Read-only file "
	         "system (os error 30)",
	         REFUSAL_READ_ONLY, "/h/x"},
		{"  File \"/usr/lib/a.py\", line 1\nOSError: [Errno 30] "
	         "Read-only file system",
	         REFUSAL_READ_ONLY, ""},
		{"FATAL:  could not create lock file \"/tmp/.s.lock\": "
	         "Permission denied",
	         REFUSAL_DENIED, "/tmp/.s.lock"},
		{"java.nio.file.AccessDeniedException: /h/x", REFUSAL_DENIED,
	         "/h/x"},
		{"mv: cannot move 'a' to 'atlas.yaml': Device or resource busy",
	         REFUSAL_DENIED, "atlas.yaml"},
		{"Error: connect ENOENT /run/x.sock", REFUSAL_MISSING,
	         "/run/x.sock"},
		{"dial unix /run/x.sock: connect: no such file or directory",
	         REFUSAL_MISSING, "/run/x.sock"},
		{"psql: connection to server on socket \"/tmp/.s\" failed: No "
	         "such file or directory",
	         REFUSAL_MISSING, "/tmp/.s"},
		{"git@example.org: Permission denied (publickey).", REFUSAL_SSH,
	         ""},
		{"npm error code E401", REFUSAL_CREDENTIALS, "~/.npmrc"},
		{"cat: x.txt: No such file or directory", REFUSAL_NONE, ""},
		{"warning Skipping preferred cache folder \"/h/x\" because it "
	         "is not writable.",
	         REFUSAL_NONE, ""},
		{"GET /a/b 200", REFUSAL_NONE, ""},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct refusal_clues clues = {0};
		auto_buf struct buf window = {0};

		for (struct span line, rest = span_of(cases[i].text);
		     span_split(&rest, '\n', &line);) {
			auto_free char *raw = xasprintf(
				"10:00:00 [stderr] %.*s\n", SPAN_ARGS(line));

			refusal_scan(&clues, &window, span_of(raw));
		}

		const struct refusal_clue *clue =
			&clues.ring[clues.count > 0 ? clues.count - 1 : 0];
		if (clue->kind != cases[i].kind ||
		    strcmp(clue->path, cases[i].path) != 0)
			fail_msg("%s: kind %d, path '%s'", cases[i].text,
			         clue->kind, clue->path);
	}
}

TEST(only_plain_needs_are_found)
{
	static const char *const needy[] = {
		"docker compose up",   "A=1 exec /usr/bin/docker ps",
		"cd x && ssh h",       "make | sudo tee x",
		"a 2>&1; (docker ps)", "a \\\n b\nscp x h:",
		"docker start db || b"};
	static const char *const others[] = {
		"echo docker",       "npm run docker",
		"echo 'a; sudo b'",  "./docker",
		"a # ; ssh h",       "a > sudo",
		"command -v docker", "if a; then docker ps; fi",
		"a || sudo a",       "cat <<E\nssh\nE",
		"docker-up",         ""};

	for (size_t i = 0; i < ARRAY_LEN(needy) + ARRAY_LEN(others); i++) {
		const char *command = i < ARRAY_LEN(needy)
		                              ? needy[i]
		                              : others[i - ARRAY_LEN(needy)];
		auto_free char *value =
			needs_sandbox_value(needs_of_command(command));

		if ((value != NULL) != (i < ARRAY_LEN(needy)))
			fail_msg("%s", command);
	}
}

static char *
random_path(uint64_t *seed)
{
	static const char *const names[] = {"/a", "/a-b", "/ab", "/b"};
	struct buf path = {0};

	for (size_t depth = 1 + random_below(seed, 3); depth > 0; depth--)
		buf_puts(&path, names[random_below(seed, ARRAY_LEN(names))]);
	return buf_take(&path);
}

TEST(the_deepest_rule_decides_and_is_mounted_last)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		auto_path_rules struct path_rules rules = {0};
		auto_free char *asked = random_path(&seed);
		const struct path_rule *last = NULL;

		path_rules_set(&rules, (struct path_rule){.path = "/"});
		for (int i = 0; i < 12; i++) {
			auto_free char *path = random_path(&seed);

			path_rules_set(&rules,
			               (struct path_rule){.path = path});
		}
		path_rules_sort(&rules);
		for (size_t i = 0; i < rules.count; i++) {
			if (path_within(asked, rules.items[i].path))
				last = &rules.items[i];
			assert_true(i == 0 ||
			            path_rules_above(&rules, &rules.items[i]) <
			                    &rules.items[i]);
		}
		assert_ptr_equal(path_rules_find(&rules, asked), last);
	}
}

TEST(paths_resolve_though_their_end_is_missing)
{
	static const char *const cases[][2] = {
		{"x/../y//z/.", "/made-up/y/z"},
		{"../..", "/"},
		{"/proc/self/root/made-up", "/made-up"}};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		auto_free char *path = path_resolve("/made-up", cases[i][0]);

		assert_string_equal(path, cases[i][1]);
	}
}

/* The examples of FIPS 180-4: one block, and padding that takes a second. */
TEST(digests_are_sha256)
{
	assert_string_equal(sha256_hex(SPAN("abc")).text,
	                    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb4"
	                    "10ff61f20015ad");
	assert_string_equal(sha256_hex(SPAN("abcdbcdecdefdefgefghfghighijhijkij"
	                                    "kljklmklmnlmnomnopnopq"))
	                            .text,
	                    "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6"
	                    "ecedd419db06c1");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(complaints_name_their_paths),
		cmocka_unit_test(only_plain_needs_are_found),
		cmocka_unit_test(the_deepest_rule_decides_and_is_mounted_last),
		cmocka_unit_test(paths_resolve_though_their_end_is_missing),
		cmocka_unit_test(digests_are_sha256),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
