/*
 * Calls on their way to the workers. Each gets exactly one answer, whatever
 * its worker does.
 */
#ifndef ATLAS_FRONT_DISPATCH_H
#define ATLAS_FRONT_DISPATCH_H

#include "atlas/privsep/message.h"
#include "atlas/privsep/role.h"
#include "atlas/tools/tool.h"

struct event_base;
struct ticket;

typedef void answer_fn(void *arg, struct answer answer);
typedef void progress_fn(void *arg, struct span text);

static inline struct answer
answer_lost(const char *why)
{
	return (struct answer){.kind = ERROR_LOST, .text = span_of(why)};
}

struct work {
	enum lane lane;
	struct call_body body;
	answer_fn *answered;
	progress_fn *progressed;
	void *arg;
};

/* Forks the roles' brokers. The roles must outlive the server. */
bool dispatch_fork(const struct role *roles, size_t count, struct error *err);

/* Closes all that the front has, but for its own sockets and that listener. */
void dispatch_close_others(int listener);

/* Runs the loop until the workers that are START_AWAITED are confined. */
bool dispatch_start(struct event_base *base, struct error *err);

/* Calls back once, if a broker dies. */
void dispatch_on_broker_death(void (*died)(const char *why));

/* Fails every call, present and future, and ends the loop soon after. */
void dispatch_abandon(const char *why);

/* Never calls back before it returns. NULL if the call is refused. */
struct ticket *dispatch_submit(const struct work *work, struct error *err);

/* Nothing more is heard of the call. */
void dispatch_cancel(struct ticket *ticket);

/* While the client does not read, calls stay queued and their replies unmade.
 */
void dispatch_hold(bool held);

/* Ends the brokers, and with them the workers. */
void dispatch_end(void);

/*
 * Calls wait until the brokers of such roles are given the client's
 * directories, each with its NUL; there may be none. Only the first time
 * counts.
 */
bool dispatch_awaits_roots(void);
void dispatch_set_roots(struct span roots);

#endif
