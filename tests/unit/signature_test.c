#include "atlas/base/buf.h"
#include "log/level/signature.h"

#include "unit.h"

static bool
same(const char *a, const char *b)
{
	return signature_add(0, span_of(a)) == signature_add(0, span_of(b));
}

TEST(numbers_times_and_ids_are_ignored)
{
	assert_true(same("attempt 9 took 12ms", "attempt 1,024 took -1.5s"));
	assert_true(
		same("Mon Jan 5 9:00 AM failed", "Tue Feb 16 11:59 PM failed"));
	assert_true(same("no route to 10.0.0.1:80", "no route to [::1]:8080"));
	assert_true(same("commit deadbeef is bad", "commit 3f2a9c1d is bad"));
	assert_true(
		same("job V1StGXR8_ZjdHiB-myT", "job kQ7-aBcXyZ_pLmNoPqRsT"));
	assert_true(same("worker1 lost ord_8f3k2", "worker123 lost ord_z9x1q"));
	assert_true(same("after 350µs, 2 kB", "after 1.5 s, 900 bytes"));
	assert_true(same("pod api-7d9f8b6c5-xkqzp", "pod api-5c4b7f9d8-wvts2"));
	assert_true(same("no cart c7", "no cart c7001"));
}

TEST(words_are_not)
{
	assert_false(same("KeyError: 'id'", "KeyError: 'name'"));
	assert_false(same("s3 is down", "db1 is down"));
	assert_false(same("OAuth2TokenError", "Base64DecodeError"));
	assert_false(same("CACHE_URL is not set", "QUEUE_URL is not set"));
	assert_false(same("no CartService", "no OrderService"));
	assert_false(same("a before b", "b before a"));
	assert_false(same("error: 接続", "error: 認証"));
}

TEST(any_uuid_is_ignored)
{
	uint64_t seed = 5;

	for (int round = 0; round < 20000; round++) {
		char text[] = "order xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx lost";

		for (char *at = text; (at = strchr(at, 'x')) != NULL;)
			*at = "0123456789abcdef"[random_below(&seed, 16)];
		if (!same(text, "order 1 lost"))
			fail_msg("%s", text);
	}
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_times_and_ids_are_ignored),
		cmocka_unit_test(words_are_not),
		cmocka_unit_test(any_uuid_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
