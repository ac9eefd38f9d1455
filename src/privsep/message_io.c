#include "atlas/privsep/message_io.h"
#include "atlas/base/io.h"

#include <sys/uio.h>

#define READ_BYTES (64 << 10)

enum peer_state
message_receive(int fd, struct buf *in, message_fn *take, void *arg)
{
	char *end = buf_room(in, READ_BYTES);
	ssize_t count = read(fd, end, in->cap - in->len - 1);

	if (count < 0 && (errno == EINTR || errno == EAGAIN))
		return PEER_OPEN;
	if (count <= 0)
		return PEER_GONE;
	in->len += (size_t)count;

	struct span rest = buf_span(in);
	struct message message;
	enum message_parse parsed;

	while ((parsed = message_take(&rest, &message)) == MESSAGE_WHOLE)
		if (!take(arg, message))
			return PEER_BREACH;
	buf_drop(in, in->len - rest.len);
	buf_relax(in);
	return parsed == MESSAGE_PARTIAL ? PEER_OPEN : PEER_BREACH;
}

enum peer_state
message_read(int fd, struct buf *in, struct message *message)
{
	struct message_header header = {0};
	struct span rest;
	enum message_parse parsed;

	while (rest = buf_span(in),
	       (parsed = message_take(&rest, message)) == MESSAGE_PARTIAL) {
		if (in->len >= sizeof(header))
			memcpy(&header, in->data, sizeof(header));

		size_t missing = sizeof(header) + header.len - in->len;
		ssize_t count = TEMP_FAILURE_RETRY(
			read(fd, buf_room(in, missing), missing));

		if (count <= 0)
			return PEER_GONE;
		in->len += (size_t)count;
	}
	return parsed == MESSAGE_WHOLE ? PEER_OPEN : PEER_BREACH;
}

bool
message_write(int fd, struct message message)
{
	struct message_header header = message_header(message);
	struct span head = {(char *)&header, sizeof(header)};
	struct iovec parts[] = {{&header, head.len},
	                        {(char *)message.body.data, message.body.len}};
	ssize_t count = TEMP_FAILURE_RETRY(writev(fd, parts, ARRAY_LEN(parts)));

	if (count < 0)
		return false;

	size_t sent = (size_t)count;
	if (sent == head.len + message.body.len)
		return true;
	return io_write_all(fd, span_skip(head, sent)) &&
	       io_write_all(fd,
	                    span_skip(message.body,
	                              sent > head.len ? sent - head.len : 0));
}
