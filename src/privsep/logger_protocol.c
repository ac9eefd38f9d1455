#include "atlas/privsep/logger_protocol.h"
#include "atlas/privsep/packet.h"

#include <poll.h>

#define PART_BYTES 4096

/* The start of each packet's body. */
struct logger_header {
	uint32_t op;
	uint32_t arg;
};

static bool
send_packet(int socket, struct logger_message message, int fd, int wait_ms)
{
	struct logger_header header = {message.op, message.arg};
	char bytes[sizeof(header) + PART_BYTES];
	struct message packet = {MSG_CALL,
	                         message.id,
	                         {bytes, sizeof(header) + message.body.len}};
	struct pollfd peer = {.fd = socket, .events = POLLOUT};

	memcpy(bytes, &header, sizeof(header));
	if (message.body.len > 0)
		memcpy(bytes + sizeof(header), message.body.data,
		       message.body.len);
	while (!(fd >= 0 ? packet_send_fd(socket, packet, fd)
	                 : packet_send(socket, packet)))
		if (errno != EAGAIN ||
		    TEMP_FAILURE_RETRY(poll(&peer, 1, wait_ms)) <= 0)
			return false;
	return true;
}

bool
logger_send(int socket, struct logger_message message, int fd, int wait_ms)
{
	for (; message.body.len > PART_BYTES;
	     message.body = span_skip(message.body, PART_BYTES)) {
		struct logger_message part = {
			.op = LOGGER_PART,
			.body = {message.body.data, PART_BYTES}};

		if (!send_packet(socket, part, -1, wait_ms))
			return false;
	}
	return send_packet(socket, message, fd, wait_ms);
}

bool
logger_receive(int socket, struct buf *parts, struct logger_message *message,
               int *fd)
{
	struct logger_header header;
	struct packet packet;

	if (!packet_receive(socket, &packet, fd) ||
	    packet.message.body.len < sizeof(header))
		return false;
	memcpy(&header, packet.message.body.data, sizeof(header));
	if (header.op > LOGGER_STATE)
		return false;
	buf_add(parts, span_skip(packet.message.body, sizeof(header)));
	*message = (struct logger_message){(enum logger_op)header.op,
	                                   packet.message.id,
	                                   header.arg,
	                                   {buf_string(parts), parts->len}};
	return true;
}

bool
logger_body_as(struct span body, void *value, size_t size)
{
	if (body.len == size)
		memcpy(value, body.data, size);
	return body.len == size;
}
