#include "front/diagnostics.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/utf8.h"

#include <event2/event.h>
#include <fcntl.h>

/* Less than a pipe holds, so a client that never reads cannot block us. */
#define RELAYED_MAX (32 << 10)

static struct {
	int fd;
	struct event *readable;
	size_t relayed;
} self = {.fd = -1};

int
diagnostics_open(struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
		error_sys(err, "cannot make a pipe");
		return -1;
	}
	self.fd = ends[0];
	return ends[1];
}

int
diagnostics_source(void)
{
	return self.fd;
}

void
diagnostics_flush(void)
{
	char bytes[8192];
	ssize_t count = read(self.fd, bytes, sizeof(bytes));
	auto_buf struct buf text = {0};

	if (count > 0 && self.relayed < RELAYED_MAX) {
		utf8_printable(&text, (struct span){bytes, (size_t)count});
		self.relayed += text.len;
		io_write_all(STDERR_FILENO, buf_span(&text));
	}
	if (self.readable != NULL &&
	    (count == 0 || self.relayed >= RELAYED_MAX))
		event_del(self.readable);
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	diagnostics_flush();
}

void
diagnostics_relay(struct event_base *base)
{
	self.readable = xcheck(event_new(base, self.fd, EV_READ | EV_PERSIST,
	                                 on_readable, NULL));
	event_add(self.readable, NULL);
}
