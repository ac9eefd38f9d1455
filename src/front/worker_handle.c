#include "front/worker_handle.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/privsep/broker.h"
#include "atlas/privsep/channel.h"
#include "atlas/privsep/packet.h"

#include <event2/event.h>
#include <sys/wait.h>

#define START_MS 15000 /* backoff included */

struct link {
	const struct role *role;
	enum link_state state;
	pid_t pid; /* the broker's */
	int socket;
	uint32_t generation; /* of the worker last asked for */
	struct channel *channel;
	char *refusal; /* why that worker says it cannot start */
	struct event *readable;
	struct event *overdue;
	const struct link_handlers *handlers;
};

static void
lose(struct link *link, enum link_state state, const char *why)
{
	bool was_up = link->state == LINK_UP;

	channel_free(steal(&link->channel));
	evtimer_del(link->overdue);
	link->state = state;
	link->handlers->lost(link, was_up, why);
}

void
link_abandon(struct link *link, const char *why)
{
	link_hang_up(link);
	lose(link, LINK_DEAD, why);
}

static void
tell_broker(struct link *link, enum message_type type)
{
	packet_send(link->socket,
	            (struct message){.type = type, .id = ++link->generation});
}

void
link_drop(struct link *link, const char *what)
{
	auto_free char *why = link->refusal != NULL
	                              ? steal(&link->refusal)
	                              : xasprintf("the %s worker %s; the next "
	                                          "call gets a new one",
	                                          link->role->name, what);

	tell_broker(link, MSG_STOP);
	lose(link, LINK_IDLE, why);
}

static bool
on_worker_message(void *arg, struct message message)
{
	struct link *link = arg;

	if (link->state == LINK_UP)
		return link->handlers->message(link, message);
	if (message.type == MSG_ERROR)
		link->refusal = xstrndup(message.body.data, message.body.len);
	if (message.type != MSG_READY)
		return false;
	evtimer_del(link->overdue);
	link->state = LINK_UP;
	link->handlers->up(link);
	return true;
}

static void
on_worker_ended(void *link, bool breach)
{
	link_drop(link, breach ? "broke the protocol and was stopped" : "died");
}

static void
take_worker(struct link *link, struct message message, int *fd)
{
	static const struct channel_handlers handlers = {
		.message = on_worker_message, .ended = on_worker_ended};

	if (message.id != link->generation || link->channel != NULL)
		return;
	if (*fd >= 0) {
		link->channel = channel_new(event_get_base(link->readable),
		                            steal_fd(fd), &handlers, link);
		return;
	}

	auto_free char *what =
		xasprintf("could not be started (%s)",
	                  message.type == MSG_ERROR ? message.body.data
	                                            : strerror(EMFILE));
	link_drop(link, what);
}

static void
on_broker(evutil_socket_t socket, short what, void *arg)
{
	struct link *link = arg;
	struct packet packet;
	auto_close int fd = -1;

	(void)what;
	if (!packet_receive(socket, &packet, &fd)) {
		auto_free char *why =
			xasprintf(LINK_BROKER_DIED, link->role->name);

		link_abandon(link, why);
	} else if (link->state != LINK_STARTING) {
		take_worker(link, packet.message, &fd);
	} else if (packet.message.type != MSG_READY) {
		link_abandon(link, packet.message.body.data);
	} else if (link->role->start != START_ON_CALL) {
		link->state = LINK_SPAWNING;
	} else {
		evtimer_del(link->overdue);
		link->state = LINK_IDLE;
		link->handlers->up(link);
	}
}

static void
on_overdue(evutil_socket_t fd, short what, void *link)
{
	(void)fd, (void)what;
	link_drop(link, "did not start in time");
}

static void
expect_start(struct link *link)
{
	struct timeval limit = clock_timeval(START_MS);

	evtimer_add(link->overdue, &limit);
}

struct link *
link_fork(const struct role *role, int diagnostics, struct error *err)
{
	auto_free struct link *link = xcalloc(1, sizeof(*link));

	link->role = role;
	link->pid = broker_fork(role, diagnostics, &link->socket, err);
	if (link->pid < 0)
		return NULL;
	if (role->start != START_ON_CALL)
		tell_broker(link, MSG_SPAWN);
	return steal(&link);
}

void
link_attach(struct link *link, struct event_base *base,
            const struct link_handlers *handlers)
{
	link->handlers = handlers;
	link->readable = xcheck(event_new(
		base, link->socket, EV_READ | EV_PERSIST, on_broker, link));
	link->overdue = xcheck(evtimer_new(base, on_overdue, link));
	event_add(link->readable, NULL);
	expect_start(link);
}

int
link_socket(const struct link *link)
{
	return link->socket;
}

bool
link_is_awaited(const struct link *link)
{
	return link->role->start == START_AWAITED &&
	       (link->state == LINK_STARTING || link->state == LINK_SPAWNING);
}

enum link_state
link_state(const struct link *link)
{
	return link->state;
}

void
link_spawn(struct link *link)
{
	if (link->state != LINK_IDLE)
		return;
	link->state = LINK_SPAWNING;
	tell_broker(link, MSG_SPAWN);
	expect_start(link);
}

bool
link_send(struct link *link, struct message message)
{
	return channel_send(link->channel, message);
}

void
link_pause(struct link *link, bool paused)
{
	if (link->channel != NULL)
		channel_pause(link->channel, paused);
}

void
link_hang_up(struct link *link)
{
	if (link->readable != NULL)
		event_del(link->readable);
	cleanup_close(&link->socket);
}

void
link_reap(struct link *link)
{
	/* One that is stopped ends with the front. */
	TEMP_FAILURE_RETRY(waitpid(link->pid, NULL, WUNTRACED));
}
