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
packet_send_fd(int socket, struct message message, int fd)
{
	char bytes[PACKET_MAX];

	return io_send_fd(socket, (struct span){bytes, encode(bytes, message)},
	                  fd) > 0;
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
packet_receive(int socket, struct packet *packet, int *fd)
{
	auto_close int passed = -1;
	ssize_t len = io_receive_fd(socket, packet->bytes, PACKET_MAX,
	                            fd != NULL ? &passed : NULL);

	if (len <= 0 || !decode(packet, (size_t)len))
		return false;
	if (fd != NULL)
		*fd = steal_fd(&passed);
	return true;
}
