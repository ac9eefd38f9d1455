/* The vector loops on 16 bytes, for SSSE3 and NEON. */
#include "log/search/teddy.h"

#define LOOPS teddy_narrow

typedef uint8_t vector __attribute__((vector_size(16)));

#if defined(__x86_64__)
#include <immintrin.h>
#include <sys/platform/x86.h>

#define TARGET __attribute__((target("ssse3")))
#define SUPPORTED CPU_FEATURE_ACTIVE(SSSE3)

static inline TARGET vector
look_up(const uint8_t table[16], vector bytes)
{
	return (vector)_mm_shuffle_epi8(_mm_loadu_si128((const void *)table),
	                                (__m128i)bytes);
}

static inline TARGET uint32_t
bits_of(vector flags)
{
	return (uint32_t)_mm_movemask_epi8((__m128i)flags);
}

#include "log/search/teddy_loops.h"
#elif defined(__AARCH64EL__)
#include <arm_neon.h>

#define TARGET
#define SUPPORTED true

static inline vector
look_up(const uint8_t table[16], vector bytes)
{
	return vqtbl1q_u8(vld1q_u8(table), bytes & 0x8f);
}

static inline uint32_t
bits_of(vector flags)
{
	flags &= (vector){1, 2, 4, 8, 16, 32, 64, 128,
	                  1, 2, 4, 8, 16, 32, 64, 128};
	return vaddvq_u16(vreinterpretq_u16_u8(
		vzip1q_u8(flags, vextq_u8(flags, flags, 8))));
}

#include "log/search/teddy_loops.h"
#else
const struct teddy_loops teddy_narrow = {0};
#endif
