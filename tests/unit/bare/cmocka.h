/* As much of cmocka as a test needs that is built for another processor. */
#include <assert.h>

struct CMUnitTest {
	void (*run)(void **state);
};

#define cmocka_unit_test(function) \
	{                          \
		function           \
	}
#define assert_true(value) assert(value)
#define assert_int_equal(a, b) assert((a) == (b))
#define cmocka_run_group_tests(tests, setup, teardown)                     \
	({                                                                 \
		for (size_t i_ = 0; i_ < sizeof(tests) / sizeof(*(tests)); \
		     i_++)                                                 \
			(tests)[i_].run(NULL);                             \
		0;                                                         \
	})
