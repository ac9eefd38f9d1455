#include "atlas/base/clock.h"

int64_t
clock_us_of(struct timespec time)
{
	return (int64_t)time.tv_sec * US_PER_S + time.tv_nsec / 1000;
}

int64_t
clock_read_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_us_of(now);
}

int64_t
clock_steady_ms(void)
{
	return clock_read_us(CLOCK_MONOTONIC) / 1000;
}

int64_t
clock_wall_ms(void)
{
	return clock_read_us(CLOCK_REALTIME) / 1000;
}

int64_t
clock_wall_us(void)
{
	return clock_read_us(CLOCK_REALTIME);
}

int64_t
clock_steady_ms_at(int64_t wall_us)
{
	return wall_us > 0
	               ? clock_steady_ms() - (clock_wall_us() - wall_us) / 1000
	               : 0;
}

int64_t
clock_wall_us_at(int64_t steady_ms)
{
	return clock_wall_us() - (clock_steady_ms() - steady_ms + 1) * 1000;
}

int64_t
clock_boot_ms(void)
{
	return clock_read_us(CLOCK_BOOTTIME) / 1000;
}

struct timeval
clock_timeval(int64_t ms)
{
	ms = ms > 0 ? ms : 0;
	return (struct timeval){.tv_sec = (time_t)(ms / 1000),
	                        .tv_usec = (suseconds_t)(ms % 1000 * 1000)};
}
