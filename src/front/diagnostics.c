#include "front/diagnostics.h"
#include "atlas/base/callback.h"
#include "atlas/base/io.h"
#include "atlas/base/utf8.h"

#include <fcntl.h>

/* Less than a pipe holds, so a client that never reads cannot block us. */
#define RELAYED_MAX (32 << 10)

static struct {
	int fd;
	struct callback readable;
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
	if (count == 0 || self.relayed >= RELAYED_MAX)
		callback_cancel(&self.readable);
}

static void
on_readable(void *arg)
{
	(void)arg;
	diagnostics_flush();
}

void
diagnostics_relay(struct event_base *base)
{
	self.readable = callback_make(base, on_readable, NULL);
	callback_on(&self.readable, self.fd, EV_READ);
}
