/* The front's handle on one role: its broker, and the worker of the moment. */
#ifndef ATLAS_FRONT_WORKER_HANDLE_H
#define ATLAS_FRONT_WORKER_HANDLE_H

#include "atlas/privsep/message.h"
#include "atlas/privsep/role.h"

/* A format that takes the role's name. */
#define LINK_BROKER_DIED "the %s broker has died; restart atlas mcp"

struct event_base;
struct link;

enum link_state {
	LINK_STARTING, /* the broker has not yet said that it is confined */
	LINK_IDLE,     /* there is no worker */
	LINK_SPAWNING,
	LINK_UP,
	LINK_DEAD, /* the broker is gone, and the confined front cannot fork */
};

struct link_handlers {
	/* A reply or progress. False if it breaks the protocol. */
	bool (*message)(struct link *link, struct message message);
	/* Calls that were queued can go on. */
	void (*up)(struct link *link);
	/* With was_up false, no worker could be started. */
	void (*lost)(struct link *link, bool was_up, const char *why);
};

/* Forks the role's broker. */
struct link *link_fork(const struct role *role, int diagnostics,
                       struct error *err);

void link_attach(struct link *link, struct event_base *base,
                 const struct link_handlers *handlers);
int link_socket(const struct link *link);
enum link_state link_state(const struct link *link);

/* Whether the server must not serve yet. */
bool link_is_awaited(const struct link *link);

/* Asks for a worker, unless there is one or one is on its way. */
void link_spawn(struct link *link);

/* To a worker that is up. If that fails, the handlers hear of it later. */
bool link_send(struct link *link, struct message message);

/* Stops or resumes reading from the worker of the moment, if there is one. */
void link_pause(struct link *link, bool paused);

/* Ends the worker. what completes "the reader worker ...". */
void link_drop(struct link *link, const char *what);

/* Ends the broker, and fails the role's calls for good. */
void link_abandon(struct link *link, const char *why);

/* Tells the broker to end; link_reap() then waits until it has. */
void link_hang_up(struct link *link);
void link_reap(struct link *link);

#endif
