/*
 * One thread watches .logs for all the waits, and only while there are any.
 * It merely hurries them: each also looks twice a second, which covers a
 * directory that is absent, or a user who has no inotify instance left.
 */
#include "atlas/reader/wait.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/thread.h"
#include "atlas/project/names.h"

#include <poll.h>
#include <sys/inotify.h>

#define TICK_MS 500
#define PROGRESS_MS 1000

/* After a burst of so many changes, a flood wakes the waits only this often. */
#define BURST_READS 20
#define REST_MS 5

/*
 * A process that has used inotify takes some milliseconds to exit, which is as
 * long as a quick restart. So for this long a wait polls, if no thread watches.
 */
#define POLLING_MS 50

static struct {
	pthread_mutex_t lock;
	pthread_cond_t wanted;
	size_t waits;
	bool started;
	struct {
		pthread_cond_t changed;
		uint64_t count;
	} of[CHANGE_LOGS + 1];
} watch = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.wanted = PTHREAD_COND_INITIALIZER,
	.of = {{.changed = PTHREAD_COND_INITIALIZER},
               {.changed = PTHREAD_COND_INITIALIZER}},
};

static void
announce(bool status, bool logs)
{
	const bool changed[] = {[CHANGE_STATUS] = status, [CHANGE_LOGS] = logs};

	pthread_mutex_lock(&watch.lock);
	for (size_t i = 0; i < ARRAY_LEN(changed); i++) {
		if (!changed[i])
			continue;
		watch.of[i].count++;
		pthread_cond_broadcast(&watch.of[i].changed);
	}
	pthread_mutex_unlock(&watch.lock);
}

static void
rest_in_flood(void)
{
	static int64_t last_ms;
	static int burst;
	int64_t now = clock_steady_ms();

	burst = now - last_ms > 2 * REST_MS ? 0 : burst + (burst < BURST_READS);
	if (burst == BURST_READS)
		poll(NULL, 0, REST_MS);
	last_ms = clock_steady_ms();
}

/* False once the watch is lost, or may have missed events. */
static bool
read_events(int fd)
{
	_Alignas(struct inotify_event) char bytes[16384];
	ssize_t len = read(fd, bytes, sizeof(bytes));
	bool status = false, logs = false;

	INOTIFY_FOREACH(event, bytes, len) {
		if (event->mask & (IN_IGNORED | IN_MOVE_SELF | IN_Q_OVERFLOW))
			return false;
		if (event->len > 0) {
			status |= strcmp(event->name, NAME_STATUS) == 0;
			logs |= span_ends(span_of(event->name), SUFFIX_LOG);
		}
	}
	announce(status, logs);
	/* A full read means a backlog, from while nothing waited. */
	if (len < (ssize_t)sizeof(bytes) / 2)
		rest_in_flood();
	return true;
}

static void
await_waits(void)
{
	pthread_mutex_lock(&watch.lock);
	while (watch.waits == 0)
		pthread_cond_wait(&watch.wanted, &watch.lock);
	pthread_mutex_unlock(&watch.lock);
}

static void *
watch_changes(void *project)
{
	for (;;) {
		await_waits();

		auto_error struct error err = {0};
		auto_close int fd =
			project_open(project, FILE_CHANGES, NULL, NULL, &err);
		struct pollfd events = {.fd = fd, .events = POLLIN};

		if (fd < 0) {
			poll(NULL, 0, TICK_MS);
			continue;
		}
		announce(true, true); /* whatever came before the watch */
		do {
			await_waits();
			poll(&events, 1, -1);
		} while (read_events(fd));
	}
	return NULL;
}

struct wait
wait_begin(struct call *call, enum change change, int64_t timeout_s)
{
	int64_t now = clock_steady_ms();

	pthread_mutex_lock(&watch.lock);
	uint64_t seen = watch.of[change].count;
	pthread_mutex_unlock(&watch.lock);
	return (struct wait){.call = call,
	                     .change = change,
	                     .seen = seen,
	                     .started_ms = now,
	                     .deadline_ms = now + timeout_s * 1000,
	                     .reported_ms = now - PROGRESS_MS};
}

static void
sleep_until(struct wait *wait, int64_t wake_ms)
{
	const struct timespec wake = {.tv_sec = (time_t)(wake_ms / 1000),
	                              .tv_nsec =
	                                      (long)(wake_ms % 1000) * 1000000};

	pthread_mutex_lock(&watch.lock);
	if (!watch.started && wait->change == CHANGE_STATUS &&
	    clock_steady_ms() - wait->started_ms < POLLING_MS) {
		pthread_mutex_unlock(&watch.lock);
		poll(NULL, 0, 1);
		return;
	}
	if (!watch.started)
		watch.started = thread_start(NULL, watch_changes,
		                             (void *)wait->call->project);
	watch.waits++;
	pthread_cond_signal(&watch.wanted);
	while (watch.of[wait->change].count == wait->seen &&
	       pthread_cond_clockwait(&watch.of[wait->change].changed,
	                              &watch.lock, CLOCK_MONOTONIC, &wake) == 0)
		continue;
	wait->seen = watch.of[wait->change].count;
	watch.waits--;
	pthread_mutex_unlock(&watch.lock);
}

/* In turns, or hundreds of waits would crowd other calls out at the broker. */
bool
wait_look(const struct wait *wait, struct stack_status *status,
          struct error *err)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&turn);
	bool live = status_require(wait->call->project, status, err);
	pthread_mutex_unlock(&turn);
	return live;
}

bool
wait_next(struct wait *wait, const char *message)
{
	struct call *call = wait->call;
	int64_t now = clock_steady_ms();

	if (now >= wait->deadline_ms || call->cancelled)
		return false;
	if (message != NULL && call->progress != NULL &&
	    now - wait->reported_ms >= PROGRESS_MS) {
		call->progress(call, message);
		wait->reported_ms = now;
	}

	/* Counted from the start, so that a tick ends the settling time. */
	int64_t tick = now + TICK_MS - (now - wait->started_ms) % TICK_MS;
	sleep_until(wait, tick < wait->deadline_ms ? tick : wait->deadline_ms);
	return !call->cancelled;
}
