#include "atlas/base/alloc.h"
#include "runner/process/oom.h"

#include "unit.h"

#include <stdio.h>

static void
set_kills(const char *path, int kills)
{
	FILE *file = xcheck(fopen(path, "w"));

	fprintf(file, "oom_kill_disable 7\noom 9\noom_kill %d\n", kills);
	fclose(file);
}

TEST(only_a_fresh_kill_counts)
{
	struct oom_counter counter = {.path = xstrdup("/tmp/atlas-oom-XXXXXX")};

	close(mkstemp(counter.path));
	set_kills(counter.path, 3);
	oom_counter_refresh(&counter, 1000);
	assert_false(oom_counter_grew(&counter, 1000, 2000));

	set_kills(counter.path, 4);
	oom_counter_refresh(&counter, 5000);
	assert_true(oom_counter_grew(&counter, 1000, 5500));
	assert_false(oom_counter_grew(&counter, 5200, 5600));
	assert_false(oom_counter_grew(&counter, 1000, 9000));

	set_kills(counter.path, 5);
	assert_true(oom_counter_grew(&counter, 1000, 9001));
	unlink(counter.path);
	oom_counter_free(&counter);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_fresh_kill_counts)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
