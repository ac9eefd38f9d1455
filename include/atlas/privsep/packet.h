/* Small messages to and from a broker, one a SOCK_SEQPACKET packet. */
#ifndef ATLAS_PRIVSEP_PACKET_H
#define ATLAS_PRIVSEP_PACKET_H

#include "atlas/privsep/message.h"

#define PACKET_MAX 4608

struct packet {
	struct message message; /* a NUL follows its body */
	char bytes[PACKET_MAX + 1];
};

/* A connected pair of sockets for packets, both close-on-exec. */
bool packet_pair(int *ours, int *theirs);

/* Never blocks. A body that does not fit is cut. */
bool packet_send(int socket, struct message message);

/* The same with a descriptor, which only a broker's policy allows. */
bool packet_send_fd(int socket, struct message message, int fd);
bool packet_send_fds(int socket, struct message message, const int *fds,
                     size_t count);

/*
 * Waits for a packet. False at end of file, and for anything but one whole
 * message. With fd NULL a descriptor is such a fault, and is never received;
 * otherwise *fd is the one that came, or -1.
 */
bool packet_receive(int socket, struct packet *packet, int *fd);
bool packet_receive_fds(int socket, struct packet *packet, int *fds,
                        size_t room);

#endif
