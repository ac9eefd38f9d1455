/* Waiting for new lines in the logs. */
#include "atlas/base/clock.h"
#include "atlas/reader/log_calls.h"
#include "atlas/reader/wait.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>

/* A wait rests for this many times what a read took, if logs change or not. */
#define BUSY_REST 4
#define IDLE_REST 100
#define REST_MAX_MS 250

/* One new line may wake hundreds of waits, and each read takes memory. */
#define READS_AT_ONCE 4

static sem_t turns;

static void
make_turns(void)
{
	sem_init(&turns, 0, READS_AT_ONCE);
}

/* Reading hundreds of logs takes a while, and must not fill a processor. */
static bool
await_change(struct wait *wait, int64_t read_ms)
{
	int64_t idle_ms = clock_steady_ms() + read_ms * IDLE_REST;
	int64_t rest_ms = read_ms * BUSY_REST;
	uint64_t seen = wait->seen;

	if (clock_steady_ms() + rest_ms < wait->deadline_ms && rest_ms > 0)
		poll(NULL, 0,
		     rest_ms < REST_MAX_MS ? (int)rest_ms : REST_MAX_MS);
	while (wait_next(wait, "waiting for a log line"))
		if (wait->seen != seen || clock_steady_ms() >= idle_ms)
			return true;
	return false;
}

static bool
has_answer(const struct log_follower *follower,
           const struct log_records *records)
{
	if (follower->until != NULL)
		return follower->matched;
	return records->count > 0 || follower->losses.len > 0 || follower->more;
}

bool
logs_await(struct call *call, const struct log_query *query,
           struct log_follower *follower, int64_t timeout_s,
           struct log_records *records, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct wait wait = wait_begin(call, CHANGE_LOGS, timeout_s);

	pthread_once(&once, make_turns);
	for (follower->patient = timeout_s > 0 || !follower->placed;;) {
		bool starting = !follower->placed;

		TEMP_FAILURE_RETRY(sem_wait(&turns));

		int64_t began_ms = clock_steady_ms();
		bool ok = log_follow_read(query, follower, records, err);

		sem_post(&turns);
		if (!ok || !follower->patient || has_answer(follower, records))
			return ok;
		/* Only a second read tries "until", which may be invalid. */
		if (!starting)
			follower->patient = await_change(
				&wait, clock_steady_ms() - began_ms);
	}
}
