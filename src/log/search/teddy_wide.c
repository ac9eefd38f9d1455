/* The vector loops on 32 bytes, for AVX2. */
#include "log/search/teddy.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <sys/platform/x86.h>

#define LOOPS teddy_wide
#define TARGET __attribute__((target("avx2,bmi")))
#define SUPPORTED (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1))

typedef uint8_t vector __attribute__((vector_size(32)));

static inline TARGET vector
look_up(const uint8_t table[16], vector bytes)
{
	__m128i half = _mm_loadu_si128((const void *)table);

	return (vector)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(half),
	                                   (__m256i)bytes);
}

static inline TARGET uint32_t
bits_of(vector flags)
{
	return (uint32_t)_mm256_movemask_epi8((__m256i)flags);
}

#include "log/search/teddy_loops.h"
#else
const struct teddy_loops teddy_wide = {0};
#endif
