/* A function that the event loop calls after a delay, or for a descriptor. */
#ifndef ATLAS_BASE_CALLBACK_H
#define ATLAS_BASE_CALLBACK_H

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

typedef void callback_fn(void *context);

/* It waits for one thing at a time, and must not move while it does. */
struct callback {
	struct event_base *loop;
	callback_fn *run;
	void *context;
	struct event *event; /* made when first needed */
};

struct callback callback_make(struct event_base *loop, callback_fn *run,
                              void *context);
void callback_free(struct callback *callback);

void callback_after(struct callback *callback, int64_t ms);

/* Until cancelled, which must come before fd is closed. what is EV_READ etc. */
void callback_on(struct callback *callback, int fd, short what);

void callback_cancel(struct callback *callback);
bool callback_pending(const struct callback *callback);

#endif
