#include "front/http/http_output.h"

#include <event2/event.h>
#include <sys/uio.h>

#define ALLOWANCE (48 << 20)

static struct {
	/* Those that are not empty, the one that moved last at the end. */
	TAILQ_HEAD(, outbox) waiting;
	size_t held;
} self = {.waiting = TAILQ_HEAD_INITIALIZER(self.waiting)};

static void
empty(struct outbox *outbox)
{
	if (outbox_is_empty(outbox))
		return;
	TAILQ_REMOVE(&self.waiting, outbox, entry);
	self.held -= outbox->bytes.cap;
	buf_free(&outbox->bytes);
	outbox->sent = 0;
}

void
outbox_break(struct outbox *outbox)
{
	empty(outbox);
	outbox->broken = true;
}

static size_t
write_some(struct outbox *outbox, const struct span *parts, size_t count)
{
	struct iovec vector[OUTBOX_PARTS_MAX];

	for (size_t i = 0; i < count; i++)
		vector[i] = (struct iovec){(char *)parts[i].data, parts[i].len};

	ssize_t sent = writev(outbox->fd, vector, (int)count);
	if (sent < 0 && errno != EAGAIN && errno != EINTR)
		outbox_break(outbox);
	return sent > 0 ? (size_t)sent : 0;
}

/* One response alone may be larger than the allowance. */
static void
make_room(size_t wanted)
{
	while (self.held + wanted > ALLOWANCE && !TAILQ_EMPTY(&self.waiting)) {
		struct outbox *stuck = TAILQ_FIRST(&self.waiting);

		outbox_break(stuck);
		event_active(stuck->wake, 0, 0);
	}
}

static void
keep(struct outbox *outbox, const struct span *parts, size_t count, size_t skip)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += parts[i].len;
	if (total == skip || outbox->broken)
		return;
	make_room(total - skip);
	if (outbox->broken)
		return;
	if (outbox_is_empty(outbox))
		TAILQ_INSERT_TAIL(&self.waiting, outbox, entry);
	self.held -= outbox->bytes.cap;
	buf_drop(&outbox->bytes, outbox->sent);
	outbox->sent = 0;
	buf_room(&outbox->bytes, total - skip);
	self.held += outbox->bytes.cap;
	for (size_t i = 0; i < count; i++) {
		struct span rest = span_skip(parts[i], skip);

		buf_add(&outbox->bytes, rest);
		skip -= parts[i].len - rest.len;
	}
}

void
outbox_send(struct outbox *outbox, const struct span *parts, size_t count)
{
	bool direct = outbox_is_empty(outbox) && !outbox->broken;

	keep(outbox, parts, count,
	     direct ? write_some(outbox, parts, count) : 0);
}

size_t
outbox_flush(struct outbox *outbox)
{
	struct span rest = span_skip(buf_span(&outbox->bytes), outbox->sent);
	size_t sent = rest.len > 0 ? write_some(outbox, &rest, 1) : 0;

	if (sent == rest.len) {
		empty(outbox);
	} else if (sent > 0) {
		outbox->sent += sent;
		TAILQ_REMOVE(&self.waiting, outbox, entry);
		TAILQ_INSERT_TAIL(&self.waiting, outbox, entry);
	}
	return sent;
}
