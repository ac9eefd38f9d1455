#include "front/http/body_budget.h"

#include <event2/event.h>

/* A request is copied several times on its way to a worker. */
#define ROOM_BYTES (24 << 20)

static struct {
	TAILQ_HEAD(, share) queue;
	size_t taken;
} self = {.queue = TAILQ_HEAD_INITIALIZER(self.queue)};

static void
resize(struct share *share, size_t bytes)
{
	self.taken = self.taken - share->bytes + bytes;
	share->bytes = bytes;
	if (share->queued)
		TAILQ_REMOVE(&self.queue, share, entry);
	share->queued = false;
	if (!TAILQ_EMPTY(&self.queue))
		event_active(TAILQ_FIRST(&self.queue)->wake, 0, 0);
}

bool
share_take(struct share *share, size_t bytes)
{
	if (!share->queued)
		TAILQ_INSERT_TAIL(&self.queue, share, entry);
	share->queued = true;
	if (TAILQ_FIRST(&self.queue) != share ||
	    self.taken + bytes > ROOM_BYTES)
		return false;
	resize(share, bytes);
	return true;
}

void
share_shrink(struct share *share, size_t bytes)
{
	if (share->queued || bytes < share->bytes)
		resize(share, bytes < share->bytes ? bytes : share->bytes);
}
