#include "runner/server/socket_server.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "runner/runner.h"
#include "runner/server/socket_commands.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define CLIENTS_MAX 64

/* Unsent bytes at which a subscriber loses log lines, and then its place. */
#define LAGGING_BYTES (1 << 20)
#define HOPELESS_BYTES (4 << 20)

struct client {
	struct server *server;
	struct bufferevent *io;
	bool agent;
	bool subscribed;
	bool hung_up;     /* it sends no more, but may still read */
	bool closing;     /* once its output has gone */
	size_t allowance; /* for a snapshot that is not sent yet */
	bool lagging;
	uint64_t skipped;
	LIST_ENTRY(client) link;
};

struct server {
	struct runner *runner;
	int fd;
	int node; /* the socket's file, to know it again */
	struct callback incoming;
	LIST_HEAD(, client) clients;
	size_t client_count;
};

static void
drop(struct client *client)
{
	if (client->subscribed)
		runner_changed(client->server->runner);
	client->server->client_count--;
	LIST_REMOVE(client, link);
	bufferevent_free(client->io);
	free(client);
}

static size_t
backlog(const struct client *client)
{
	size_t unsent = evbuffer_get_length(bufferevent_get_output(client->io));

	return unsent > client->allowance ? unsent - client->allowance : 0;
}

static void
answer(struct client *client, struct span line)
{
	auto_buf struct buf reply = {0};

	if (line.len > WIRE_LINE_MAX) {
		wire_write_refusal(
			&reply, &(struct error){.text = "request too large"});
		client->closing = true;
	} else if (control_answer(client->server->runner, line, client->agent,
	                          &reply)) {
		client->subscribed = true;
		client->allowance = reply.len;
		runner_changed(client->server->runner);
	}
	bufferevent_write(client->io, reply.data, reply.len);
}

/* The length of the next request with its LF, or 0 if it is not all there. */
static size_t
next_request(const struct client *client, struct evbuffer *input)
{
	ssize_t end = evbuffer_search(input, "\n", 1, NULL).pos;
	size_t len = evbuffer_get_length(input);

	if (end >= 0)
		return (size_t)end + 1;
	return client->hung_up || len > WIRE_LINE_MAX ? len : 0;
}

/*
 * One request at a time, and the next when its reply has gone: a client that
 * pipelines gets no more of the loop than any other, and one that does not read
 * is not read from.
 */
static void
serve(struct bufferevent *io, void *context)
{
	struct client *client = context;
	struct evbuffer *input = bufferevent_get_input(io);
	struct evbuffer *output = bufferevent_get_output(io);

	if (client->subscribed || client->closing)
		evbuffer_drain(input, SIZE_MAX);
	for (size_t len; evbuffer_get_length(output) == 0 &&
	                 (len = next_request(client, input)) > 0;) {
		struct span line = {
			(char *)evbuffer_pullup(input, (ssize_t)len), len};

		/* Before blank lines are skipped: the mark is white space. */
		client->agent |= span_starts(line, WIRE_AGENT_MARK);
		if (len > WIRE_LINE_MAX || span_trim(line).len > 0)
			answer(client, line);
		evbuffer_drain(input, len);
	}
	if (evbuffer_get_length(output) == 0 &&
	    (client->closing || client->hung_up))
		drop(client);
	else if (evbuffer_get_length(input) > WIRE_LINE_MAX)
		bufferevent_disable(io, EV_READ);
	else if (!client->hung_up)
		bufferevent_enable(io, EV_READ);
}

static void
on_sent(struct bufferevent *io, void *context)
{
	struct client *client = context;

	if (client->skipped > 0)
		evbuffer_add_printf(bufferevent_get_output(io),
		                    "{\"t\":\"gap\",\"skipped\":%" PRIu64 "}\n",
		                    client->skipped);
	client->allowance = client->skipped = 0;
	client->lagging = false;
	serve(io, client);
}

static void
on_event(struct bufferevent *io, short what, void *context)
{
	struct client *client = context;

	if (what != (BEV_EVENT_READING | BEV_EVENT_EOF) || client->subscribed) {
		drop(client);
		return;
	}
	client->hung_up = true;
	serve(io, client);
}

static void
turn_away(int fd)
{
	auto_buf struct buf reply = {0};

	wire_write_refusal(&reply, &(struct error){.text = WIRE_BUSY});
	send(fd, reply.data, reply.len, MSG_NOSIGNAL);
}

static void
on_incoming(void *context)
{
	struct server *server = context;
	auto_close int fd =
		accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	/* With no descriptor to be had, callers wait for server_recover(). */
	if (fd < 0 && errno != EAGAIN)
		callback_cancel(&server->incoming);
	if (fd < 0 || !files_peer_is_user(fd))
		return;
	if (server->client_count >= CLIENTS_MAX) {
		turn_away(fd);
		return;
	}

	struct client *client = xcalloc(1, sizeof(*client));

	client->server = server;
	client->io = xcheck(bufferevent_socket_new(
		server->runner->loop, steal_fd(&fd), BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(client->io, serve, on_sent, on_event, client);
	bufferevent_set_max_single_write(client->io, LAGGING_BYTES);
	bufferevent_enable(client->io, EV_READ);
	LIST_INSERT_HEAD(&server->clients, client, link);
	server->client_count++;
}

static void
stop_listening(struct server *server)
{
	callback_cancel(&server->incoming);
	cleanup_close(&server->fd);
	cleanup_close(&server->node);
}

/*
 * By way of the directory's descriptor, any project's path fits sun_path. The
 * file takes its mode from the socket.
 */
static bool
start_listening(struct server *server)
{
	int logs = server->runner->dir.fd;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	auto_close int fd =
		socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" NAME_SOCKET,
	         io_fd_path(logs).text);
	unlinkat(logs, NAME_SOCKET, 0);
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return false;
	stop_listening(server);
	server->fd = steal_fd(&fd);
	server->node = openat(logs, NAME_SOCKET, O_PATH | O_CLOEXEC);
	callback_on(&server->incoming, server->fd, EV_READ);
	return true;
}

struct server *
server_new(struct runner *runner, struct error *err)
{
	auto_free struct server *server = xmalloc(sizeof(*server));

	*server = (struct server){
		.runner = runner,
		.fd = -1,
		.node = -1,
		.incoming = callback_make(runner->loop, on_incoming, server),
	};
	if (start_listening(server))
		return steal(&server);
	error_sys(err, "cannot listen on " NAME_LOGS "/" NAME_SOCKET);
	return NULL;
}

void
server_free(struct server *server)
{
	if (server == NULL)
		return;
	unlinkat(server->runner->dir.fd, NAME_SOCKET, 0);
	stop_listening(server);
	while (!LIST_EMPTY(&server->clients))
		drop(LIST_FIRST(&server->clients));
	callback_free(&server->incoming);
	free(server);
}

void
server_recover(struct server *server)
{
	if (server == NULL)
		return;

	struct logdir *dir = &server->runner->dir;

	if (!logdir_names(dir, NAME_SOCKET, server->node) &&
	    !start_listening(server))
		logdir_failed(dir, NAME_SOCKET);
	if (!callback_pending(&server->incoming))
		callback_on(&server->incoming, server->fd, EV_READ);
}

/* The next subscriber after client, or the first after NULL. */
static struct client *
next_subscriber(const struct server *server, struct client *client)
{
	if (server == NULL)
		return NULL;
	client = client != NULL ? LIST_NEXT(client, link)
	                        : LIST_FIRST(&server->clients);
	while (client != NULL && !client->subscribed)
		client = LIST_NEXT(client, link);
	return client;
}

size_t
server_subscribers(const struct server *server)
{
	size_t count = 0;

	for (struct client *c = NULL; (c = next_subscriber(server, c)) != NULL;)
		count++;
	return count;
}

bool
server_wants_logs(const struct server *server)
{
	for (struct client *c = NULL; (c = next_subscriber(server, c)) != NULL;)
		if (!c->lagging)
			return true;
	return false;
}

/* The loop sees the socket shut, and drops the client at a safe moment. */
void
server_publish(struct server *server, struct span events)
{
	for (struct client *c = NULL; (c = next_subscriber(server, c)) != NULL;)
		if (backlog(c) < HOPELESS_BYTES)
			bufferevent_write(c->io, events.data, events.len);
		else
			shutdown(bufferevent_getfd(c->io), SHUT_RDWR);
}

void
server_offer(struct server *server, struct span events, size_t log_lines)
{
	for (struct client *c = NULL;
	     (c = next_subscriber(server, c)) != NULL;) {
		if (c->lagging) {
			c->skipped += log_lines;
			continue;
		}
		bufferevent_write(c->io, events.data, events.len);
		c->lagging = backlog(c) >= LAGGING_BYTES;
	}
}
