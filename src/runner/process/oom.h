/*
 * Whether the kernel has killed for memory. It counts such kills and does not
 * name the victim, so a SIGKILL that coincides with one is taken for it.
 */
#ifndef ATLAS_RUNNER_OOM_H
#define ATLAS_RUNNER_OOM_H

#include <stdbool.h>
#include <stdint.h>

/* {0} has not looked yet. Times are on clock_steady_ms(). */
struct oom_counter {
	char *path; /* the file that has the count */
	int64_t kills;
	int64_t read_ms;
	int64_t grew_ms; /* when it was last seen to grow, or 0 */
};

void oom_counter_free(struct oom_counter *counter);

/* Call every few seconds, so that an old kill is not taken for a new one. */
void oom_counter_refresh(struct oom_counter *counter, int64_t now_ms);

/* Whether there was one just now, and after started_ms. */
bool oom_counter_grew(struct oom_counter *counter, int64_t started_ms,
                      int64_t now_ms);

#endif
