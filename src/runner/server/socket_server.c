#include "runner/server/socket_server.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/line_reader.h"
#include "atlas/base/write_queue.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "runner/runner.h"
#include "runner/server/peer.h"
#include "runner/server/socket_commands.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CLIENTS_MAX 64

struct socket_client {
	struct socket_server *server;
	struct line_reader in;
	struct write_queue out;
	struct callback readable;
	struct callback next; /* its turn for another request */
	struct socket_peer peer;
	bool closing; /* once its output has gone */
	LIST_ENTRY(socket_client) link;
};

struct socket_server {
	struct runner *runner;
	int fd;
	int node;         /* the socket's file, to know it again */
	char *spare_name; /* NULL if that is in .logs */
	struct callback incoming;
	LIST_HEAD(, socket_client) clients;
	size_t client_count;
};

static void
drop(struct socket_client *client)
{
	socket_peer_gone(&client->peer);
	client->server->client_count--;
	LIST_REMOVE(client, link);
	callback_free(&client->readable);
	callback_free(&client->next);
	line_reader_free(&client->in);
	write_queue_free(&client->out);
	close(client->out.fd);
	free(client);
}

static void
answer(struct socket_client *client, enum line_read read, struct span line)
{
	auto_buf struct buf reply = {0};

	/* Before blank lines are skipped: the mark is white space. */
	client->peer.agent |= span_starts(line, WIRE_AGENT_MARK);
	if (read == LINE_READ_TOO_LONG) {
		wire_write_refusal(
			&reply, &(struct error){.text = "request too large"});
		client->closing = true;
	} else if (span_trim(line).len > 0) {
		socket_answer(client->server->runner, &client->peer, line,
		              &reply);
	}
	write_queue_send(&client->out, buf_span(&reply));
	client->closing |= client->peer.handed_over;
}

/*
 * One request a turn, and the next when its reply has gone: a client that
 * pipelines gets no more of the loop than any other, and one that does not read
 * is not read from.
 */
static void
serve(void *context)
{
	struct socket_client *client = context;
	struct span line;
	enum line_read read = LINE_READ_NONE;

	callback_cancel(&client->readable);
	if (write_queue_len(&client->out) > 0)
		return;
	if (!client->closing && !client->out.broken)
		read = line_reader_next(&client->in, &line);
	if (read != LINE_READ_NONE) {
		answer(client, read, line);
		callback_after(&client->next, 0);
	} else if (client->closing || client->out.broken || client->in.at_end) {
		drop(client);
	} else {
		callback_on(&client->readable, client->out.fd, EV_READ);
	}
}

static void
on_readable(void *context)
{
	struct socket_client *client = context;

	line_reader_fill(&client->in, client->out.fd);
	serve(client);
}

static void
on_writable(void *context)
{
	struct socket_client *client = context;

	write_queue_flush(&client->out);
	serve(client);
}

static void
turn_away(int fd, struct error why)
{
	auto_buf struct buf reply = {0};

	wire_write_refusal(&reply, &why);
	send(fd, reply.data, reply.len, MSG_NOSIGNAL);
}

static void
on_incoming(void *context)
{
	struct socket_server *server = context;
	auto_close int fd =
		accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	/* With no descriptor to be had, callers wait for
	 * socket_server_recover(). */
	if (fd < 0 && errno != EAGAIN)
		callback_cancel(&server->incoming);
	if (fd < 0 || !files_peer_is_user(fd))
		return;
	if (server->client_count +
	            server->runner->runtime.logger.state.subscribers >=
	    CLIENTS_MAX) {
		turn_away(fd, (struct error){.text = WIRE_BUSY});
		return;
	}

	enum peer_kind peer = peer_classify(fd, &server->runner->runtime.jobs);

	if (peer == PEER_SERVICE) {
		turn_away(fd,
		          (struct error){.kind = ERROR_DENIED,
		                         .text = "the sandbox does not let a "
		                                 "service reach " NAME_LOGS
		                                 "/" NAME_SOCKET});
		return;
	}

	struct event_base *loop = server->runner->runtime.loop;
	struct socket_client *client = xcalloc(1, sizeof(*client));

	client->server = server;
	client->peer.agent = peer != PEER_FREE;
	client->peer.fd = fd;
	client->in.max = WIRE_LINE_MAX - 1;
	client->readable = callback_make(loop, on_readable, client);
	client->next = callback_make(loop, serve, client);
	write_queue_init(&client->out, loop, steal_fd(&fd), on_writable,
	                 client);
	callback_on(&client->readable, client->out.fd, EV_READ);
	LIST_INSERT_HEAD(&server->clients, client, link);
	server->client_count++;
}

static void
stop_listening(struct socket_server *server)
{
	callback_cancel(&server->incoming);
	cleanup_close(&server->fd);
	cleanup_close(&server->node);
}

/* By way of the directory's descriptor, any project's path fits sun_path. */
static bool
listen_in(struct socket_server *server, int dir, const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s",
	         io_fd_path(dir).text, name);
	unlinkat(dir, name, 0);

	int fd = io_listen_unix(&address);

	if (fd < 0)
		return false;
	stop_listening(server);
	server->fd = fd;
	server->node = openat(dir, name, O_PATH | O_CLOEXEC);
	callback_on(&server->incoming, server->fd, EV_READ);
	return true;
}

static bool
start_listening(struct socket_server *server)
{
	const struct runtime *runtime = &server->runner->runtime;

	free(steal(&server->spare_name));
	if (listen_in(server, runtime->dir.fd, NAME_SOCKET))
		return true;
	if (errno != EOPNOTSUPP && errno != EPERM && errno != EINVAL &&
	    errno != ENOSYS && errno != EIO)
		return false;

	auto_close int spare = files_open_spare_sockets(true);

	/* Some file systems leave a plain file behind. */
	unlinkat(runtime->dir.fd, NAME_SOCKET, 0);
	server->spare_name = files_spare_socket_name(runtime->project);
	return spare >= 0 && listen_in(server, spare, server->spare_name);
}

/* -1 unless the socket is in the spare directory. */
static int
open_spare(const struct socket_server *server)
{
	return server->spare_name != NULL ? files_open_spare_sockets(false)
	                                  : -1;
}

struct socket_server *
socket_server_new(struct runner *runner, struct error *err)
{
	auto_free struct socket_server *server = xmalloc(sizeof(*server));

	*server = (struct socket_server){
		.runner = runner,
		.fd = -1,
		.node = -1,
		.incoming = callback_make(runner->runtime.loop, on_incoming,
	                                  server),
	};
	if (start_listening(server))
		return steal(&server);
	error_sys(err, "cannot listen on " NAME_LOGS "/" NAME_SOCKET);
	free(server->spare_name);
	return NULL;
}

void
socket_server_free(struct socket_server *server)
{
	if (server == NULL)
		return;

	auto_close int spare = open_spare(server);

	unlinkat(server->runner->runtime.dir.fd, NAME_SOCKET, 0);
	if (spare >= 0)
		unlinkat(spare, server->spare_name, 0);
	free(server->spare_name);
	stop_listening(server);
	while (!LIST_EMPTY(&server->clients))
		drop(LIST_FIRST(&server->clients));
	callback_free(&server->incoming);
	free(server);
}

void
socket_server_recover(struct socket_server *server)
{
	if (server == NULL)
		return;

	struct logdir *dir = &server->runner->runtime.dir;
	auto_close int spare = open_spare(server);
	bool there =
		spare >= 0 ? faccessat(spare, server->spare_name, F_OK, 0) == 0
			   : logdir_names(dir, NAME_SOCKET, server->node);

	if (!there && !start_listening(server))
		logdir_failed(dir, NAME_SOCKET);
	if (!callback_pending(&server->incoming))
		callback_on(&server->incoming, server->fd, EV_READ);
}
