#include "runner/health/port_listeners.h"
#include "atlas/base/alloc.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

void
listeners_free(struct listeners *listeners)
{
	free(listeners->items);
}

static bool
reaches_loopback(int family, const uint32_t words[4])
{
	struct in6_addr v6;

	memcpy(&v6, words, sizeof(v6));
	if (family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&v6))
		return IN6_IS_ADDR_UNSPECIFIED(&v6) ||
		       IN6_IS_ADDR_LOOPBACK(&v6);

	uint32_t v4 = ntohl(words[family == AF_INET ? 0 : 3]);

	return v4 == INADDR_ANY || v4 == INADDR_LOOPBACK;
}

static void
consider(const struct inet_diag_msg *row, uint16_t port,
         struct listeners *listeners)
{
	if (ntohs(row->id.idiag_sport) == port &&
	    reaches_loopback(row->idiag_family, row->id.idiag_src))
		*array_push(listeners->items, listeners->count) =
			(struct listening_socket){.socket = row->idiag_inode,
		                                  .uid = row->idiag_uid};
}

/* Listeners come first in these tables, and the rest can be very long. */
static void
read_table(const char *path, uint8_t family, uint16_t wanted,
           struct listeners *listeners)
{
	FILE *table = fopen(path, "re");
	struct inet_diag_msg row = {.idiag_family = family};
	uint32_t *words = row.id.idiag_src;
	char line[256], address[33];
	unsigned port, state;

	while (table != NULL && fgets(line, sizeof(line), table) != NULL) {
		if (sscanf(line,
		           "%*s %32[0-9A-F]:%x %*s %x %*s %*s %*s %u %*s %u",
		           address, &port, &state, &row.idiag_uid,
		           &row.idiag_inode) != 5)
			continue;
		if (state != TCP_LISTEN)
			break;
		/* An address is printed as words in the machine's order. */
		sscanf(address, "%8x%8x%8x%8x", words, words + 1, words + 2,
		       words + 3);
		row.id.idiag_sport = htons((uint16_t)port);
		consider(&row, wanted, listeners);
	}
	if (table != NULL)
		fclose(table);
}

struct listeners
listeners_from_proc(uint16_t port)
{
	struct listeners listeners = {0};

	read_table("/proc/net/tcp", AF_INET, port, &listeners);
	read_table("/proc/net/tcp6", AF_INET6, port, &listeners);
	return listeners;
}

/* True if the list came whole. */
static bool
read_dump(int fd, uint16_t port, struct listeners *listeners)
{
	_Alignas(struct nlmsghdr) char bytes[8192];

	for (ssize_t len; (len = recv(fd, bytes, sizeof(bytes), 0)) > 0;) {
		for (ssize_t at = 0; at < len;) {
			struct nlmsghdr *head = (void *)(bytes + at);

			if (head->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return head->nlmsg_type == NLMSG_DONE &&
				       *(int *)NLMSG_DATA(head) == 0;
			consider(NLMSG_DATA(head), port, listeners);
			at += NLMSG_ALIGN(head->nlmsg_len);
		}
	}
	return false;
}

static bool
ask_kernel(uint8_t family, uint16_t port, struct listeners *listeners)
{
	auto_close int fd =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
	               NETLINK_SOCK_DIAG);
	const struct {
		struct nlmsghdr head;
		struct inet_diag_req_v2 body;
	} request = {
		.head = {.nlmsg_len = sizeof(request),
	                 .nlmsg_type = SOCK_DIAG_BY_FAMILY,
	                 .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
		.body = {.sdiag_family = family,
	                 .sdiag_protocol = IPPROTO_TCP,
	                 .idiag_states = 1 << TCP_LISTEN,
	                 .id.idiag_sport = htons(port)},
	};

	return fd >= 0 && send(fd, &request, sizeof(request), 0) > 0 &&
	       read_dump(fd, port, listeners);
}

/* /proc walks the table of all connections, which takes 10 ms even if empty. */
struct listeners
listeners_on(uint16_t port)
{
	struct listeners listeners = {0};

	if (ask_kernel(AF_INET, port, &listeners) &&
	    ask_kernel(AF_INET6, port, &listeners))
		return listeners;
	listeners_free(&listeners);
	return listeners_from_proc(port);
}
