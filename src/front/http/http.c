#include "atlas/front/http.h"
#include "atlas/base/alloc.h"
#include "atlas/base/callback.h"
#include "atlas/base/loop.h"
#include "atlas/base/utf8.h"
#include "atlas/project/files.h"
#include "front/dispatch.h"
#include "front/http/exchange.h"
#include "front/http/http_write.h"
#include "front/http/listener.h"
#include "front/http/token.h"

#include <stdio.h>
#include <sys/resource.h>

#define CONNECTIONS_MAX 1024
#define SPARE_DESCRIPTORS 24 /* the front's own, and a new worker's channel */
#define PAUSE_MS 20

/* After a broker's death: for the other's calls, then for the last replies. */
#define GRACE_MS 5000
#define FLUSH_MS 1000

static struct {
	struct event_base *base;
	struct listener listener;
	struct http_access access;
	struct callback accepts[LISTENER_SOCKETS_MAX];
	struct callback resume, grace, flush;
	size_t connections_max;
	char *failure;
} self;

static void
start_accepting(void *unused)
{
	(void)unused;
	for (size_t i = 0; i < self.listener.count; i++)
		callback_on(&self.accepts[i], self.listener.sockets[i],
		            EV_READ);
}

/* The backlog keeps new connections meanwhile. */
static void
pause_accepting(void)
{
	for (size_t i = 0; i < self.listener.count; i++)
		callback_cancel(&self.accepts[i]);
	callback_after(&self.resume, PAUSE_MS);
}

static void
evict_or_pause(void)
{
	size_t before = connections_count();

	connections_evict();
	if (connections_count() == before)
		pause_accepting();
}

static void
on_accept(void *context)
{
	const int *socket = context;
	struct sockaddr_storage peer = {0};
	socklen_t len = sizeof(peer);

	if (connections_count() >= self.connections_max) {
		evict_or_pause();
		return;
	}

	auto_close int fd = accept4(*socket, (struct sockaddr *)&peer, &len,
	                            SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0 && (peer.ss_family != AF_UNIX || files_peer_is_user(fd)))
		connection_open(steal_fd(&fd));
	else if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
		evict_or_pause();
}

static size_t
connections_max(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    files.rlim_cur >= CONNECTIONS_MAX + SPARE_DESCRIPTORS)
		return CONNECTIONS_MAX;
	return files.rlim_cur > SPARE_DESCRIPTORS
	               ? (size_t)files.rlim_cur - SPARE_DESCRIPTORS
	               : 1;
}

/* Closes the sockets, so that a load balancer tries another copy. */
static void
stop_accepting(void)
{
	while (self.listener.count > 0) {
		callback_free(&self.accepts[--self.listener.count]);
		close(self.listener.sockets[self.listener.count]);
	}
}

static void
leave(void)
{
	server_exit(EXIT_FAILURE);
}

static void
on_flushed(void *arg)
{
	(void)arg;
	leave();
}

static void
on_grace_over(void *arg)
{
	auto_free char *why = xasprintf("%s. The outcome of this request is "
	                                "unknown",
	                                self.failure);

	(void)arg;
	exchanges_fail(why);
	callback_after(&self.flush, FLUSH_MS);
}

/* A confined front cannot fork another, but a supervisor can restart it. */
static void
on_broker_death(const char *why)
{
	if (self.failure != NULL)
		return;
	self.failure = xstrdup(why);
	fprintf(stderr, "error: %s\n", why);
	stop_accepting();
	connections_drain(leave);
	exchanges_end_input();
	callback_after(&self.grace, GRACE_MS);
}

static bool
check_each(const char *flag, const char **values, size_t count,
           bool (*is_valid)(struct span), const char *example,
           struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!is_valid(span_of(values[i])))
			return error_set(err,
			                 "--%s takes a value like %s, not '%s'",
			                 flag, example, values[i]);
	return true;
}

static bool
take_options(const struct http_options *options, struct error *err)
{
	if (!check_each("allow-host", options->hosts, options->host_count,
	                http_is_host, "mcp.example.com", err) ||
	    !check_each("allow-origin", options->origins, options->origin_count,
	                http_is_origin, "https://app.example.com", err) ||
	    !listener_parse(&self.listener, options->address, err))
		return false;
	self.access = (struct http_access){
		.own_host = self.listener.host,
		.hosts = options->hosts,
		.host_count = options->host_count,
		.origins = options->origins,
		.origin_count = options->origin_count,
		.any_address = !listener_is_local(&self.listener),
		.engine_authenticates = options->engine_authenticates,
	};
	return !options->no_auth || listener_is_local(&self.listener) ||
	       error_set(err, "--no-auth is only for a loopback address or a "
	                      "unix socket");
}

/* NULL if the listener has no token. */
static char *
token_path(const struct server *server, const struct http_options *options)
{
	if (options->engine_authenticates || options->no_auth)
		return NULL;
	return options->token_file != NULL
	               ? xstrdup(options->token_file)
	               : token_default_path(server->roles[0].project->root);
}

/* In one write, and the address last: a script may be waiting for it. */
static void
announce(const struct listener *listener, const char *subject,
         const char *token_file)
{
	auto_buf struct buf text = {0};

	if (!listener_is_local(listener))
		buf_puts(&text, "warning: other machines can reach this "
		                "address, and credentials cross the network "
		                "unencrypted unless a proxy adds TLS\n");
	if (token_file != NULL)
		buf_printf(&text, PROGRAM " mcp: the bearer token is in %s\n",
		           token_file);
	utf8_print(stderr, "%satlas mcp: serving %s on %s\n", buf_string(&text),
	           subject, listener->url);
}

static bool
confine(struct server *server, struct error *err)
{
	self.base = loop_new(NULL);
	http_write_init();
	exchanges_init(server, &self.access);
	connections_init(self.base, &exchange_handlers);
	self.connections_max = connections_max();
	self.resume = callback_make(self.base, start_accepting, NULL);
	self.grace = callback_make(self.base, on_grace_over, NULL);
	self.flush = callback_make(self.base, on_flushed, NULL);
	for (size_t i = 0; i < self.listener.count; i++)
		self.accepts[i] = callback_make(self.base, on_accept,
		                                &self.listener.sockets[i]);
	return server_confine(server, self.base, &front_http_policy, err);
}

void
http_serve(struct server *server, const struct http_options *options,
           const char *subject, struct error *err)
{
	if (!take_options(options, err)) {
		err->kind = ERROR_USAGE;
		return;
	}
	/* Brokers come first, so that none inherits the token or a socket. */
	if (!server_fork(server, err))
		return;

	auto_free char *token_file = token_path(server, options);
	if (token_file != NULL &&
	    (self.access.token = token_load(token_file, err)) == NULL)
		return;
	dispatch_close_others(-1);
	if (!listener_bind(&self.listener, err) || !confine(server, err))
		return;
	announce(&self.listener, subject, token_file);
	dispatch_on_broker_death(on_broker_death);
	start_accepting(NULL);
	event_base_dispatch(self.base);
	server_exit(EXIT_FAILURE);
}
