#include "atlas/base/callback.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

#include <string.h>

struct callback
callback_make(struct event_base *loop, callback_fn *run, void *context)
{
	return (struct callback){.loop = loop, .run = run, .context = context};
}

void
callback_free(struct callback *callback)
{
	if (callback->event != NULL)
		event_free(steal(&callback->event));
}

static void
fire(evutil_socket_t fd, short what, void *context)
{
	struct callback *callback = context;

	(void)fd, (void)what;
	callback->run(callback->context);
}

static void
arm(struct callback *callback, int fd, short what, const struct timeval *delay)
{
	if (callback->event == NULL) {
		callback->event = xcheck(
			event_new(callback->loop, fd, what, fire, callback));
	} else {
		event_del(callback->event);
		event_assign(callback->event, callback->loop, fd, what, fire,
		             callback);
	}
	if (event_add(callback->event, delay) < 0)
		fatal("cannot wait for an event: %s", strerror(errno));
}

void
callback_after(struct callback *callback, int64_t ms)
{
	struct timeval delay = clock_timeval(ms);

	arm(callback, -1, 0, &delay);
}

void
callback_on(struct callback *callback, int fd, short what)
{
	arm(callback, fd, (short)(what | EV_PERSIST), NULL);
}

void
callback_cancel(struct callback *callback)
{
	if (callback->event != NULL)
		event_del(callback->event);
}

bool
callback_pending(const struct callback *callback)
{
	return callback->event != NULL &&
	       event_pending(callback->event, EV_TIMEOUT | EV_READ | EV_WRITE,
	                     NULL) != 0;
}
