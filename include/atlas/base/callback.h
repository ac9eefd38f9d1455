/* A function that the event loop calls after a delay, or for a descriptor. */
#ifndef ATLAS_BASE_CALLBACK_H
#define ATLAS_BASE_CALLBACK_H

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

typedef void hook_fn(void *context);

/* It waits for one thing at a time, and must not move while it does. */
struct hook {
	struct event_base *loop;
	hook_fn *run;
	void *context;
	struct event *event; /* made when first needed */
};

struct hook hook_make(struct event_base *loop, hook_fn *run, void *context);
void hook_free(struct hook *hook);

void hook_after(struct hook *hook, int64_t ms);

/* Until cancelled, which must come before fd is closed. what is EV_READ etc. */
void hook_on(struct hook *hook, int fd, short what);

void hook_cancel(struct hook *hook);
bool hook_pending(const struct hook *hook);

#endif
