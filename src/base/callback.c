#include "atlas/base/callback.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

#include <string.h>

struct hook
hook_make(struct event_base *loop, hook_fn *run, void *context)
{
	return (struct hook){.loop = loop, .run = run, .context = context};
}

void
hook_free(struct hook *hook)
{
	if (hook->event != NULL)
		event_free(steal(&hook->event));
}

static void
fire(evutil_socket_t fd, short what, void *context)
{
	struct hook *hook = context;

	(void)fd, (void)what;
	hook->run(hook->context);
}

static void
arm(struct hook *hook, int fd, short what, const struct timeval *delay)
{
	if (hook->event == NULL) {
		hook->event =
			xcheck(event_new(hook->loop, fd, what, fire, hook));
	} else {
		event_del(hook->event);
		event_assign(hook->event, hook->loop, fd, what, fire, hook);
	}
	if (event_add(hook->event, delay) < 0)
		fatal("cannot wait for an event: %s", strerror(errno));
}

void
hook_after(struct hook *hook, int64_t ms)
{
	struct timeval delay = clock_timeval(ms);

	arm(hook, -1, 0, &delay);
}

void
hook_on(struct hook *hook, int fd, short what)
{
	arm(hook, fd, (short)(what | EV_PERSIST), NULL);
}

void
hook_cancel(struct hook *hook)
{
	if (hook->event != NULL)
		event_del(hook->event);
}

bool
hook_pending(const struct hook *hook)
{
	return hook->event != NULL &&
	       event_pending(hook->event, EV_TIMEOUT | EV_READ | EV_WRITE,
	                     NULL) != 0;
}
