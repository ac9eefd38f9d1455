#include "atlas/front/http.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/front/dispatch.h"
#include "front/http/acceptor.h"
#include "front/http/exchange.h"
#include "front/http/http_write.h"

#include <event2/event.h>
#include <stdio.h>

/* After a broker's death: for the other's calls, then for the last replies. */
#define GRACE_MS 5000
#define FLUSH_MS 1000

static struct {
	struct event_base *base;
	char *failure;
} self;

static void
after(int64_t ms, event_callback_fn run)
{
	struct timeval delay = clock_timeval(ms);

	event_base_once(self.base, -1, EV_TIMEOUT, run, NULL, &delay);
}

static void
leave(void)
{
	server_exit(EXIT_FAILURE);
}

static void
on_flushed(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	leave();
}

static void
on_grace_over(evutil_socket_t fd, short what, void *arg)
{
	auto_free char *why = xasprintf("%s. The outcome of this request is "
	                                "unknown",
	                                self.failure);

	(void)fd, (void)what, (void)arg;
	exchanges_fail(why);
	after(FLUSH_MS, on_flushed);
}

/* A confined front cannot fork another, but a supervisor can restart it. */
static void
on_broker_death(const char *why)
{
	if (self.failure != NULL)
		return;
	self.failure = xstrdup(why);
	fprintf(stderr, "error: %s\n", why);
	acceptor_stop();
	connections_drain(leave);
	exchanges_end_input();
	after(GRACE_MS, on_grace_over);
}

bool
http_start(struct server *server, const struct listener *listener,
           const struct http_options *options, struct error *err)
{
	struct event_config *config = xcheck(event_config_new());

	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
	self.base = event_base_new_with_config(config);
	event_config_free(config);
	if (self.base == NULL)
		return error_sys(err, "cannot make an event loop");
	http_write_init();
	exchanges_init(server, options);
	connections_init(self.base, &exchange_handlers);
	acceptor_init(self.base, listener);
	return server_confine(server, self.base, &front_http_policy, err);
}

void
http_serve(void)
{
	dispatch_on_broker_death(on_broker_death);
	acceptor_start();
	event_base_dispatch(self.base);
	server_exit(EXIT_FAILURE);
}
