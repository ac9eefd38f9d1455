#include "atlas/privsep/packet.h"

#include <sys/socket.h>

#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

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
	struct iovec data = {bytes, encode(bytes, message)};
	union control control = {.bytes = {0}};
	struct msghdr packet = {.msg_iov = &data,
	                        .msg_iovlen = 1,
	                        .msg_control = &control,
	                        .msg_controllen = sizeof(control)};

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &packet, SEND_FLAGS) > 0;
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
	struct iovec data = {packet->bytes, PACKET_MAX};
	union control control = {.bytes = {0}};
	struct msghdr received = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = fd != NULL ? &control : NULL,
		.msg_controllen = fd != NULL ? CMSG_LEN(sizeof(*fd)) : 0};
	ssize_t len = TEMP_FAILURE_RETRY(
		recvmsg(socket, &received, MSG_CMSG_CLOEXEC));
	auto_close int passed = -1;

	if (len <= 0)
		return false;
	if (received.msg_controllen == CMSG_LEN(sizeof(passed)) &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&passed, CMSG_DATA(&control.header), sizeof(passed));
	/* With a place for it, MSG_CTRUNC means no descriptor was free. */
	if ((received.msg_flags &
	     (MSG_TRUNC | (fd == NULL ? MSG_CTRUNC : 0))) ||
	    !decode(packet, (size_t)len))
		return false;
	if (fd != NULL)
		*fd = steal_fd(&passed);
	return true;
}
