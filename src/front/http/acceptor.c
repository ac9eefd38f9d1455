#include "front/http/acceptor.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/files.h"
#include "front/http/connection.h"

#include <event2/event.h>
#include <sys/resource.h>

#define CONNECTIONS_MAX 1024
#define SPARE_DESCRIPTORS 24 /* the front's own, and a new worker's channel */
#define PAUSE_MS 20

static struct {
	struct event *knocks[LISTENER_SOCKETS_MAX];
	size_t count;
	struct event *resume;
	size_t connections_max;
} self;

/* The backlog keeps those who knock meanwhile. */
static void
pause_accepting(void)
{
	struct timeval pause = clock_timeval(PAUSE_MS);

	for (size_t i = 0; i < self.count; i++)
		event_del(self.knocks[i]);
	evtimer_add(self.resume, &pause);
}

static void
make_way(void)
{
	size_t before = connections_count();

	connections_evict();
	if (connections_count() == before)
		pause_accepting();
}

static void
on_knock(evutil_socket_t socket, short what, void *arg)
{
	struct sockaddr_storage peer = {0};
	socklen_t len = sizeof(peer);

	(void)what, (void)arg;
	if (connections_count() >= self.connections_max) {
		make_way();
		return;
	}

	auto_close int fd = accept4(socket, (struct sockaddr *)&peer, &len,
	                            SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd >= 0 && (peer.ss_family != AF_UNIX || files_peer_is_user(fd)))
		connection_open(steal_fd(&fd));
	else if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
		make_way();
}

static void
on_resume(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	acceptor_start();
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

void
acceptor_init(struct event_base *base, const struct listener *listener)
{
	self.connections_max = connections_max();
	self.resume = xcheck(evtimer_new(base, on_resume, NULL));
	self.count = listener->count;
	for (size_t i = 0; i < self.count; i++)
		self.knocks[i] =
			xcheck(event_new(base, listener->sockets[i],
		                         EV_READ | EV_PERSIST, on_knock, NULL));
}

void
acceptor_start(void)
{
	for (size_t i = 0; i < self.count; i++)
		event_add(self.knocks[i], NULL);
}

void
acceptor_stop(void)
{
	while (self.count > 0) {
		struct event *knock = self.knocks[--self.count];
		int socket = event_get_fd(knock);

		event_free(knock);
		close(socket);
	}
}
