/* What every unit test includes. */
#ifndef ATLAS_TESTS_UNIT_H
#define ATLAS_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* The next number below bound from a seed, the same on every machine. */
static inline size_t
random_below(uint64_t *seed, size_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(*seed >> 33) % bound;
}

#endif
