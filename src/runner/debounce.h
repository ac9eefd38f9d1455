/*
 * When changes to watched files should restart a service. It does no I/O.
 *
 * A service that writes among its own watched files would restart for ever, and
 * the kernel does not say who wrote. So once a file has changed soon after
 * several starts in a row, its changes wait for a longer stillness each time.
 * A person's edits are then out of step with the starts. A change that still
 * comes at the same moment after each start is the service's own, and is
 * dropped.
 */
#ifndef ATLAS_RUNNER_DEBOUNCE_H
#define ATLAS_RUNNER_DEBOUNCE_H

#include "atlas/base/json.h"

/* {0} is a new one. Times are on clock_steady_ms(). */
struct debounce {
	int64_t spawned_ms;
	char *path; /* the first change that waits, or NULL */
	int64_t first_ms;
	int64_t last_ms;

	/* Each maps a path to how many starts in a row it has changed after. */
	json_t *early;        /* up to this copy */
	json_t *early_before; /* up to the last one */
	uint32_t streak;      /* the same for any path, up to the last copy */
	char *suspect;        /* the last such path that this copy has seen */
	int64_t suspect_ms;   /* when it changed; 0 once that is dealt with */
	bool suspect_booting;
	int64_t echo_ms; /* how long after its start the last copy saw that */
	uint32_t echoes; /* how many copies in a row have agreed with it */
};

void debounce_free(struct debounce *debounce);

/* A new copy sees every change so far. */
void debounce_spawned(struct debounce *debounce, int64_t now_ms);

void debounce_change(struct debounce *debounce, const char *path, bool booting,
                     int64_t now_ms);

/* When to call debounce_take(); 0 if no change waits. */
int64_t debounce_due_ms(const struct debounce *debounce);

/* The path to restart for, which the caller frees; or NULL. */
char *debounce_take(struct debounce *debounce);

#endif
