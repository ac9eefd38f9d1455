#include "front/worker_handle.h"
#include "atlas/base/alloc.h"
#include "atlas/base/callback.h"
#include "atlas/privsep/broker.h"
#include "atlas/privsep/channel.h"
#include "atlas/privsep/packet.h"

#include <poll.h>
#include <sys/wait.h>

#define START_MS 15000 /* backoff included */
#define HEAD_START_MS 5

struct worker_handle {
	const struct role *role;
	enum handle_state state;
	bool awaits_roots;
	pid_t pid; /* the broker's */
	int socket;
	uint32_t generation; /* of the worker last asked for */
	struct channel *channel;
	char *refusal; /* why that worker says it cannot start */
	struct callback readable;
	struct callback overdue;
	const struct handle_callbacks *handlers;
};

static void
lose(struct worker_handle *handle, enum handle_state state, const char *why)
{
	bool was_up = handle->state == HANDLE_UP;

	channel_free(steal(&handle->channel));
	callback_cancel(&handle->overdue);
	handle->state = state;
	handle->handlers->lost(handle, was_up, why);
}

void
handle_abandon(struct worker_handle *handle, const char *why)
{
	handle_hang_up(handle);
	lose(handle, HANDLE_DEAD, why);
}

static void
tell_broker(struct worker_handle *handle, enum message_type type)
{
	packet_send(handle->socket,
	            (struct message){.type = type, .id = ++handle->generation});
}

void
handle_drop(struct worker_handle *handle, const char *what)
{
	auto_free char *why = handle->refusal != NULL
	                              ? steal(&handle->refusal)
	                              : xasprintf("the %s worker %s; the next "
	                                          "call gets a new one",
	                                          handle->role->name, what);

	tell_broker(handle, MSG_STOP);
	lose(handle, HANDLE_IDLE, why);
}

static bool
on_worker_message(void *arg, struct message message)
{
	struct worker_handle *handle = arg;

	if (handle->state == HANDLE_UP)
		return handle->handlers->message(handle, message);
	if (message.type == MSG_ERROR)
		handle->refusal = xstrndup(message.body.data, message.body.len);
	if (message.type != MSG_READY)
		return false;
	callback_cancel(&handle->overdue);
	handle->state = HANDLE_UP;
	handle->handlers->up(handle);
	return true;
}

static void
on_worker_ended(void *handle, bool breach)
{
	handle_drop(handle,
	            breach ? "broke the protocol and was stopped" : "died");
}

static void
take_worker(struct worker_handle *handle, struct message message, int *fd)
{
	static const struct channel_handlers handlers = {
		.message = on_worker_message, .ended = on_worker_ended};

	if (message.id != handle->generation || handle->channel != NULL)
		return;
	if (*fd >= 0) {
		handle->channel = channel_new(handle->readable.loop,
		                              steal_fd(fd), &handlers, handle);
		return;
	}

	auto_free char *what =
		xasprintf("could not be started (%s)",
	                  message.type == MSG_ERROR ? message.body.data
	                                            : strerror(EMFILE));
	handle_drop(handle, what);
}

static void
on_broker(void *arg)
{
	struct worker_handle *handle = arg;
	struct packet packet;
	auto_close int fd = -1;

	if (!packet_receive(handle->socket, &packet, &fd)) {
		auto_free char *why =
			xasprintf(HANDLE_BROKER_DIED, handle->role->name);

		handle_abandon(handle, why);
	} else if (handle->state != HANDLE_STARTING) {
		take_worker(handle, packet.message, &fd);
	} else if (packet.message.type != MSG_READY) {
		handle_abandon(handle, packet.message.body.data);
	} else if (handle->role->start != START_ON_CALL) {
		handle->state = HANDLE_SPAWNING;
	} else {
		callback_cancel(&handle->overdue);
		handle->state = HANDLE_IDLE;
		handle->handlers->up(handle);
	}
}

static void
on_overdue(void *handle)
{
	handle_drop(handle, "did not start in time");
}

struct worker_handle *
handle_fork(const struct role *role, int diagnostics, struct error *err)
{
	auto_free struct worker_handle *handle = xcalloc(1, sizeof(*handle));

	handle->role = role;
	handle->pid = broker_fork(role, diagnostics, &handle->socket, err);
	if (handle->pid < 0)
		return NULL;
	handle->awaits_roots = role->awaits_roots;
	if (role->start != START_ON_CALL && !handle->awaits_roots)
		tell_broker(handle, MSG_SPAWN);
	/* That worker is the last to be ready, so nothing is to compete with
	 * it. */
	if (handle_is_awaited(handle))
		poll(&(struct pollfd){.fd = handle->socket, .events = POLLIN},
		     1, HEAD_START_MS);
	return steal(&handle);
}

void
handle_attach(struct worker_handle *handle, struct event_base *base,
              const struct handle_callbacks *handlers)
{
	handle->handlers = handlers;
	handle->readable = callback_make(base, on_broker, handle);
	handle->overdue = callback_make(base, on_overdue, handle);
	callback_on(&handle->readable, handle->socket, EV_READ);
	if (!handle->awaits_roots)
		callback_after(&handle->overdue, START_MS);
}

bool
handle_awaits_roots(const struct worker_handle *handle)
{
	return handle->awaits_roots;
}

void
handle_set_roots(struct worker_handle *handle, struct span roots)
{
	if (!handle->awaits_roots)
		return;
	handle->awaits_roots = false;
	packet_send(handle->socket,
	            (struct message){.type = MSG_ROOTS, .body = roots});
	if (handle->role->start != START_ON_CALL)
		tell_broker(handle, MSG_SPAWN);
	callback_after(&handle->overdue, START_MS);
}

int
handle_socket(const struct worker_handle *handle)
{
	return handle->socket;
}

bool
handle_is_awaited(const struct worker_handle *handle)
{
	return handle->role->start == START_AWAITED && !handle->awaits_roots &&
	       (handle->state == HANDLE_STARTING ||
	        handle->state == HANDLE_SPAWNING);
}

enum handle_state
handle_state(const struct worker_handle *handle)
{
	return handle->state;
}

void
handle_spawn(struct worker_handle *handle)
{
	if (handle->state != HANDLE_IDLE)
		return;
	handle->state = HANDLE_SPAWNING;
	tell_broker(handle, MSG_SPAWN);
	callback_after(&handle->overdue, START_MS);
}

bool
handle_send(struct worker_handle *handle, struct message message)
{
	return channel_send(handle->channel, message);
}

void
handle_pause(struct worker_handle *handle, bool paused)
{
	if (handle->channel != NULL)
		channel_pause(handle->channel, paused);
}

void
handle_hang_up(struct worker_handle *handle)
{
	callback_cancel(&handle->readable);
	cleanup_close(&handle->socket);
}

void
handle_reap(struct worker_handle *handle)
{
	/* One that is stopped ends with the front. */
	TEMP_FAILURE_RETRY(waitpid(handle->pid, NULL, WUNTRACED));
}
