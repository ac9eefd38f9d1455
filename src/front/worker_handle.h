/* The front's handle on one role: its broker, and the worker of the moment. */
#ifndef ATLAS_FRONT_WORKER_HANDLE_H
#define ATLAS_FRONT_WORKER_HANDLE_H

#include "atlas/privsep/message.h"
#include "atlas/privsep/role.h"

/* A format that takes the role's name. */
#define HANDLE_BROKER_DIED "the %s broker has died; restart " PROGRAM " mcp"

struct event_base;
struct worker_handle;

enum handle_state {
	HANDLE_STARTING, /* the broker has not yet said that it is confined */
	HANDLE_IDLE,     /* there is no worker */
	HANDLE_SPAWNING,
	HANDLE_UP,
	HANDLE_DEAD, /* the broker is gone, and the confined front cannot fork
	              */
};

struct handle_callbacks {
	/* A reply or progress. False if it breaks the protocol. */
	bool (*message)(struct worker_handle *handle, struct message message);
	/* Calls that were queued can go on. */
	void (*up)(struct worker_handle *handle);
	/* With was_up false, no worker could be started. */
	void (*lost)(struct worker_handle *handle, bool was_up,
	             const char *why);
};

/* Forks the role's broker. */
struct worker_handle *handle_fork(const struct role *role, int diagnostics,
                                  struct error *err);

void handle_attach(struct worker_handle *handle, struct event_base *base,
                   const struct handle_callbacks *handlers);
int handle_socket(const struct worker_handle *handle);
enum handle_state handle_state(const struct worker_handle *handle);

/* Whether the server must not serve yet. */
bool handle_is_awaited(const struct worker_handle *handle);

/* Asks for a worker, unless there is one or one is on its way. */
void handle_spawn(struct worker_handle *handle);

/* To a worker that is up. If that fails, the handlers hear of it later. */
bool handle_send(struct worker_handle *handle, struct message message);

/* Stops or resumes reading from the worker of the moment, if there is one. */
void handle_pause(struct worker_handle *handle, bool paused);

/* Ends the worker. what completes "the reader worker ...". */
void handle_drop(struct worker_handle *handle, const char *what);

/* Ends the broker, and fails the role's calls for good. */
void handle_abandon(struct worker_handle *handle, const char *why);

/* Tells the broker to end; handle_reap() then waits until it has. */
void handle_hang_up(struct worker_handle *handle);
void handle_reap(struct worker_handle *handle);

/* As dispatch_awaits_roots() and dispatch_set_roots(), for one broker. */
bool handle_awaits_roots(const struct worker_handle *handle);
void handle_set_roots(struct worker_handle *handle, struct span roots);

#endif
