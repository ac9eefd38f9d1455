#include "runner/debounce.h"
#include "atlas/base/alloc.h"

#include <sys/param.h>

/* A save, a checkout or a formatter touches many files in a row. */
#define QUIET_MS 200
#define WAIT_MAX_MS 2000

#define EARLY_MS 5000
#define EARLY_PATHS_MAX 10000
#define PATH_STREAK 3
#define ANY_STREAK 12 /* for files that get a new name each time */
#define HOLD_STEP_MS 700
#define HOLD_MAX_MS 30000
#define JITTER_MS 200
#define PROMPT_MS 1000

void
debounce_free(struct debounce *debounce)
{
	json_decref(debounce->early);
	json_decref(debounce->early_before);
	free(debounce->path);
	free(debounce->suspect);
}

void
debounce_spawned(struct debounce *debounce, int64_t now_ms)
{
	struct debounce next = {.spawned_ms = now_ms};

	if (debounce->early != NULL) {
		next.early_before = steal(&debounce->early);
		next.streak = debounce->streak + 1;
		next.echo_ms = debounce->echo_ms;
		next.echoes = debounce->echoes;
	}
	debounce_free(debounce);
	*debounce = next;
}

void
debounce_change(struct debounce *debounce, const char *path, bool booting,
                int64_t now_ms)
{
	bool early = debounce->spawned_ms != 0 &&
	             (booting || now_ms - debounce->spawned_ms < EARLY_MS);
	int64_t streak = json_get_int(debounce->early_before, path, 0);

	if (early && debounce->early == NULL)
		debounce->early = json_object();
	if (early && json_object_size(debounce->early) < EARLY_PATHS_MAX)
		json_object_set_new_nocheck(debounce->early, path,
		                            json_integer(streak + 1));
	if ((early || debounce->suspect_ms != 0) &&
	    (streak >= PATH_STREAK ||
	     (early && debounce->streak >= ANY_STREAK))) {
		free(debounce->suspect);
		debounce->suspect = xstrdup(path);
		debounce->suspect_ms = now_ms;
		debounce->suspect_booting = booting;
		return;
	}
	if (debounce->path == NULL) {
		debounce->path = xstrdup(path);
		debounce->first_ms = now_ms;
	}
	debounce->last_ms = now_ms;
}

int64_t
debounce_due_ms(const struct debounce *debounce)
{
	if (debounce->path != NULL)
		return MIN(debounce->last_ms + QUIET_MS,
		           debounce->first_ms + WAIT_MAX_MS);
	if (debounce->suspect_ms == 0)
		return 0;
	return debounce->suspect_ms +
	       MIN(((int64_t)debounce->streak - 1) * HOLD_STEP_MS, HOLD_MAX_MS);
}

/* A change that comes later after the start takes more to prove. */
char *
debounce_take(struct debounce *debounce)
{
	if (debounce->path != NULL || debounce->suspect_ms == 0)
		return steal(&debounce->path);

	int64_t delay_ms = debounce->suspect_ms - debounce->spawned_ms;
	bool same = llabs(delay_ms - debounce->echo_ms) <=
	            JITTER_MS + delay_ms / 10;
	bool prompt = debounce->suspect_booting || delay_ms < PROMPT_MS;

	debounce->suspect_ms = 0;
	debounce->echo_ms = delay_ms;
	debounce->echoes = same ? debounce->echoes + 1 : 1;
	return debounce->echoes > (prompt ? 1 : 2) ? NULL
	                                           : xstrdup(debounce->suspect);
}
