#include "engine/reply_budget.h"
#include "atlas/base/alloc.h"
#include "engine/multi.h"

#include <event2/event.h>
#include <stdint.h>

#define TAKEN_MAX (32 << 20)

static struct {
	size_t taken;
	struct ration *favoured; /* it goes on past TAKEN_MAX */
	TAILQ_HEAD(, ration) paused;
	struct event *resume;
} self = {.paused = TAILQ_HEAD_INITIALIZER(self.paused)};

static bool
must_wait(struct ration *ration, size_t total)
{
	if (self.taken < TAKEN_MAX || total <= RATION_SMALL)
		return false;
	if (self.favoured == NULL)
		self.favoured = ration;
	return self.favoured != ration;
}

static void
set_paused(struct ration *ration, bool paused)
{
	if (paused && !ration->paused)
		TAILQ_INSERT_TAIL(&self.paused, ration, entry);
	else if (!paused && ration->paused)
		TAILQ_REMOVE(&self.paused, ration, entry);
	ration->paused = paused;
}

bool
ration_take(struct ration *ration, size_t bytes)
{
	set_paused(ration, must_wait(ration, ration->bytes + bytes));
	if (ration->paused)
		return false;
	ration->bytes += bytes;
	self.taken += bytes;
	return true;
}

void
ration_end(struct ration *ration)
{
	set_paused(ration, false);
	self.taken -= ration->bytes;
	ration->bytes = 0;
	if (self.favoured == ration)
		self.favoured = NULL;
	if (!TAILQ_EMPTY(&self.paused))
		event_active(self.resume, 0, 0);
}

static void
on_resume(evutil_socket_t fd, short what, void *arg)
{
	struct ration *next;

	(void)fd, (void)what, (void)arg;
	while ((next = TAILQ_FIRST(&self.paused)) != NULL &&
	       !must_wait(next, SIZE_MAX)) {
		set_paused(next, false);
		multi_resume(next->handle);
	}
}

void
rations_init(struct event_base *base)
{
	self.resume = xcheck(event_new(base, -1, 0, on_resume, NULL));
}
