#include "runner/health/port_listeners.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

/* Linux 6.8 added a state for bound sockets, and lists those of every port. */
#define CONNECTION_STATES (((2U << TCP_CLOSING) - 1) & ~(1U << TCP_LISTEN))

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

typedef void diag_fn(const struct nlmsghdr *message, void *context);

static void
add_listener(const struct inet_diag_msg *row, struct listeners *listeners)
{
	if (row->idiag_inode != 0 &&
	    reaches_loopback(row->idiag_family, row->id.idiag_src))
		*array_push(listeners->items, listeners->count) =
			(struct listening_socket){
				.socket = row->idiag_inode,
				.port = ntohs(row->id.idiag_sport),
				.uid = row->idiag_uid,
				.backlog = row->idiag_rqueue > 0};
}

/* Listeners come first in these tables, and the rest can be very long. */
static void
read_table(const char *path, uint8_t family, uint16_t wanted, uint16_t peer,
           struct listeners *listeners)
{
	FILE *table = fopen(path, "re");
	struct inet_diag_msg row = {.idiag_family = family};
	uint32_t *words = row.id.idiag_src;
	char line[256], address[33];
	unsigned port, from, state;

	while (table != NULL && fgets(line, sizeof(line), table) != NULL) {
		if (sscanf(line,
		           "%*s %32[0-9A-F]:%x %*[0-9A-F]:%x %x %*s %*s %*s %u "
		           "%*s %u",
		           address, &port, &from, &state, &row.idiag_uid,
		           &row.idiag_inode) != 6)
			continue;
		if (peer == 0 && state != TCP_LISTEN)
			break;
		/* An address is printed as words in the machine's order. */
		sscanf(address, "%8x%8x%8x%8x", words, words + 1, words + 2,
		       words + 3);
		row.id.idiag_sport = htons((uint16_t)port);
		if ((port == wanted || wanted == 0) && from == peer)
			add_listener(&row, listeners);
	}
	if (table != NULL)
		fclose(table);
}

struct listeners
listeners_from_proc(uint16_t port, uint16_t peer)
{
	struct listeners listeners = {0};

	read_table("/proc/net/tcp", AF_INET, port, peer, &listeners);
	read_table("/proc/net/tcp6", AF_INET6, port, peer, &listeners);
	return listeners;
}

/* True if the list came whole. */
static bool
read_dump(int fd, diag_fn *visit, void *context)
{
	_Alignas(struct nlmsghdr) char bytes[8192];

	for (ssize_t len; (len = recv(fd, bytes, sizeof(bytes), 0)) > 0;) {
		for (ssize_t at = 0; at < len;) {
			struct nlmsghdr *head = (void *)(bytes + at);

			if (head->nlmsg_type != TCPDIAG_GETSOCK)
				return head->nlmsg_type == NLMSG_DONE &&
				       *(int *)NLMSG_DATA(head) == 0;
			visit(head, context);
			at += NLMSG_ALIGN(head->nlmsg_len);
		}
	}
	return false;
}

/*
 * Visits the TCP sockets that the query selects. Its port 0 is any. The older
 * form of request covers IPv4 and IPv6 in one walk of the kernel's table.
 */
static bool
ask_kernel(struct inet_diag_req query, diag_fn *visit, void *context)
{
	auto_close int fd =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
	               NETLINK_SOCK_DIAG);
	const struct {
		struct nlmsghdr head;
		struct inet_diag_req body;
	} request = {
		.head = {.nlmsg_len = sizeof(request),
	                 .nlmsg_type = TCPDIAG_GETSOCK,
	                 .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
		.body = query,
	};

	return fd >= 0 && send(fd, &request, sizeof(request), 0) > 0 &&
	       read_dump(fd, visit, context);
}

static void
visit_listener(const struct nlmsghdr *message, void *context)
{
	add_listener(NLMSG_DATA(message), context);
}

static bool
ask_for_listeners(uint16_t port, uint16_t peer, struct listeners *listeners)
{
	return ask_kernel(
		(struct inet_diag_req){.idiag_states =
	                                       peer == 0 ? 1U << TCP_LISTEN
	                                                 : CONNECTION_STATES,
	                               .id.idiag_sport = htons(port),
	                               .id.idiag_dport = htons(peer)},
		visit_listener, listeners);
}

const struct listeners *
listeners_recent(int64_t max_age_ms)
{
	static struct listeners all;
	static int64_t asked_ms;
	static bool known;

	if (asked_ms == 0 || clock_steady_ms() - asked_ms >= max_age_ms) {
		all.count = 0;
		known = ask_for_listeners(0, 0, &all);
		asked_ms = clock_steady_ms();
	}
	return known ? &all : NULL;
}

/* /proc walks the table of all connections, which takes 10 ms even if empty. */
struct listeners
listeners_serving(uint16_t port, uint16_t peer)
{
	struct listeners listeners = {0};

	if (ask_for_listeners(port, peer, &listeners))
		return listeners;
	listeners_free(&listeners);
	return listeners_from_proc(port, peer);
}

struct listeners
listeners_on(uint16_t port)
{
	return listeners_serving(port, 0);
}

/* Until it is accepted a connection has no inode, and sends no data. */
static void
visit_connection(const struct nlmsghdr *message, void *context)
{
	const struct inet_diag_msg *row = NLMSG_DATA(message);
	const char *at = (const char *)(row + 1);
	const char *end = (const char *)message + message->nlmsg_len;
	uint32_t *longest_ms = context;

	while (row->idiag_inode == 0 && at < end) {
		const struct nlattr *attribute = (const void *)at;
		const struct tcp_info *info = (const void *)(attribute + 1);

		if (attribute->nla_type == INET_DIAG_INFO &&
		    info->tcpi_last_data_sent > *longest_ms)
			*longest_ms = info->tcpi_last_data_sent;
		at += NLMSG_ALIGN(attribute->nla_len);
	}
}

uint32_t
listeners_longest_wait_ms(uint16_t port)
{
	uint32_t longest_ms = 0;

	ask_kernel(
		(struct inet_diag_req){.idiag_states = 1 << TCP_ESTABLISHED |
	                                               1 << TCP_CLOSE_WAIT,
	                               .idiag_ext = 1 << (INET_DIAG_INFO - 1),
	                               .id.idiag_sport = htons(port)},
		visit_connection, &longest_ms);
	return longest_ms;
}
