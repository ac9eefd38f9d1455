#include "atlas/privsep/packet.h"
#include "atlas/base/io.h"

#include <sys/socket.h>

#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

bool
packet_pair(int *ours, int *theirs)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return false;
	*ours = pair[0];
	*theirs = pair[1];
	return true;
}

static size_t
encode(char bytes[PACKET_MAX], struct message message)
{
	const size_t room = PACKET_MAX - sizeof(struct message_header);

	if (message.body.len > room)
		message.body.len = room;

	struct message_header header = message_header(message);
	memcpy(bytes, &header, sizeof(header));
	if (header.len > 0)
		memcpy(bytes + sizeof(header), message.body.data, header.len);
	return sizeof(header) + header.len;
}

bool
packet_send(int socket, struct message message)
{
	char bytes[PACKET_MAX];

	return send(socket, bytes, encode(bytes, message), SEND_FLAGS) > 0;
}

bool
packet_send_fds(int socket, struct message message, const int *fds,
                size_t count)
{
	char bytes[PACKET_MAX];

	return io_send_fds(socket, (struct span){bytes, encode(bytes, message)},
	                   fds, count) > 0;
}

bool
packet_send_fd(int socket, struct message message, int fd)
{
	return packet_send_fds(socket, message, &fd, 1);
}

static bool
decode(struct packet *packet, size_t len)
{
	struct span bytes = {packet->bytes, len};

	packet->bytes[len] = '\0';
	return message_take(&bytes, &packet->message) == MESSAGE_WHOLE &&
	       bytes.len == 0;
}

bool
packet_receive_fds(int socket, struct packet *packet, int *fds, size_t room)
{
	for (size_t i = 0; i < room; i++)
		fds[i] = -1;

	ssize_t len =
		io_receive_fds(socket, packet->bytes, PACKET_MAX, fds, room);
	bool whole = len > 0 && decode(packet, (size_t)len);

	for (size_t i = 0; !whole && i < room; i++)
		cleanup_close(&fds[i]);
	return whole;
}

bool
packet_receive(int socket, struct packet *packet, int *fd)
{
	return packet_receive_fds(socket, packet, fd, fd != NULL);
}
