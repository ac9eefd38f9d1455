/* Time, in milliseconds. */
#ifndef ATLAS_BASE_CLOCK_H
#define ATLAS_BASE_CLOCK_H

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define US_PER_S INT64_C(1000000)

int64_t clock_us_of(struct timespec time);

/* Any clock of clock_gettime(), in microseconds. */
int64_t clock_read_us(clockid_t clock);

/* For durations and deadlines: never jumps. */
int64_t clock_steady_ms(void);

/* Since the epoch. */
int64_t clock_wall_ms(void);
int64_t clock_wall_us(void);

/* A time since the epoch, on the steady clock. 0 stays 0. */
int64_t clock_steady_ms_at(int64_t wall_us);

/* The reverse. Rounded down, so that nothing of that millisecond lies before.
 */
int64_t clock_wall_us_at(int64_t steady_ms);

/* Since boot, time asleep included: the clock of /proc/PID/stat. */
int64_t clock_boot_ms(void);

/* For libevent's timers. A negative duration is zero. */
struct timeval clock_timeval(int64_t ms);

#endif
