/*
 * A request is MSG_OPEN with a socket, on which the answer comes: MSG_OPENED
 * with an array of union ip_address, or MSG_REFUSED.
 */
#include "engine/resolver.h"
#include "atlas/base/alloc.h"
#include "atlas/engine/engine.h"
#include "atlas/privsep/packet.h"
#include "atlas/privsep/program.h"

#include <libgen.h>
#include <netdb.h>
#include <poll.h>

#define DNS_PORT 53
#define ANSWERS_MAX 512

/* In the broker. */
static int requests = -1;
static struct ip_addresses numeric;

/* Returns 0 or an error of getaddrinfo(). */
static int
look_up(const char *host, int flags, struct ip_addresses *found)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags};
	struct addrinfo *list;
	int result = getaddrinfo(host, NULL, &hints, &list);

	*found = (struct ip_addresses){0};
	if (result != 0)
		return result;
	for (const struct addrinfo *one = list;
	     one != NULL && found->count < ADDRESSES_MAX; one = one->ai_next)
		memcpy(&found->items[found->count++], one->ai_addr,
		       one->ai_addrlen);
	freeaddrinfo(list);
	return 0;
}

void
resolver_reach(struct reach *reach)
{
	static const char *const services[] = {"/run/avahi-daemon", "/run/nscd",
	                                       "/run/systemd/resolve"};
	auto_free char *config = realpath("/etc/resolv.conf", NULL);

	engine_reach_system(reach);
	for (size_t i = 0; i < ARRAY_LEN(services); i++)
		reach_path(reach, services[i], ACCESS_READ | ACCESS_CONNECT);
	/* Under /run it is replaced whenever the network changes. */
	if (config != NULL)
		reach_path(reach,
		           span_starts(span_of(config), "/run/")
		                   ? dirname(config)
		                   : config,
		           ACCESS_READ);
	reach_port(reach, DNS_PORT);
}

/*
 * One lookup answers the requests that came in while it ran. They are all taken
 * first, as one that follows an answer needs a lookup of its own.
 */
static void
answer_waiting(struct message answer)
{
	struct pollfd more = {.fd = PROGRAM_CHANNEL, .events = POLLIN};
	int replies[ANSWERS_MAX];
	size_t count = 0;

	do {
		struct packet request;

		if (!packet_receive(PROGRAM_CHANNEL, &request,
		                    &replies[count++]))
			_exit(EXIT_SUCCESS);
	} while (count < ANSWERS_MAX && poll(&more, 1, 0) > 0);
	for (size_t i = 0; i < count; i++) {
		packet_send(replies[i], answer);
		cleanup_close(&replies[i]);
	}
}

void
resolver_main(void)
{
	const char *host = program_begin().data;
	struct pollfd broker = {.fd = PROGRAM_CHANNEL, .events = POLLIN};
	struct reach reach = {0};
	struct error err = {0};

	resolver_reach(&reach);
	if (!sandbox_enter(&resolver_policy, &reach, &err))
		fatal("%s", err.text);
	while (TEMP_FAILURE_RETRY(poll(&broker, 1, -1)) > 0 &&
	       broker.revents == POLLIN) {
		struct ip_addresses found;
		int result = look_up(host, 0, &found);
		struct span list = {(char *)found.items,
		                    found.count * sizeof(found.items[0])};

		answer_waiting((struct message){
			.type = result == 0 ? MSG_OPENED : MSG_REFUSED,
			.body = result == 0 ? list
		                            : span_of(gai_strerror(result))});
	}
	_exit(EXIT_SUCCESS);
}

bool
resolver_start(const char *host, struct error *err)
{
	struct program program;
	auto_close int theirs = -1;

	if (look_up(host, AI_NUMERICHOST, &numeric) == 0)
		return true;
	if (!program_open(&program, NULL, span_of(host), err))
		return false;

	if (!packet_pair(&requests, &theirs) ||
	    program_spawn(&program, RESOLVER_NAME, theirs, -1) < 0)
		return error_sys(err, "cannot start " RESOLVER_NAME);
	close(program.executable);
	close(program.settings);
	return true;
}

static bool
send_request(int *reply, struct error *err)
{
	auto_close int theirs = -1;

	if (packet_pair(reply, &theirs) &&
	    packet_send_fd(requests, (struct message){.type = MSG_OPEN},
	                   theirs))
		return true;
	/* A confined broker cannot start another, so the server must end. */
	if (errno == EPIPE || errno == ECONNRESET)
		fatal(RESOLVER_NAME " has died");
	return error_sys(err, "cannot look up its name");
}

bool
resolver_lookup(struct ip_addresses *found, int cancel, int timeout_ms,
                struct error *err)
{
	auto_close int reply = -1;
	struct packet answer;

	*found = numeric;
	if (requests < 0)
		return true;
	if (!send_request(&reply, err))
		return false;

	struct pollfd ends[] = {{.fd = reply, .events = POLLIN},
	                        {.fd = cancel}};
	if (poll(ends, ARRAY_LEN(ends), timeout_ms) <= 0 ||
	    ends[0].revents == 0 || !packet_receive(reply, &answer, NULL))
		return error_set(err, "the lookup of its name gave no answer");

	struct span body = answer.message.body;
	if (answer.message.type != MSG_OPENED)
		return error_set(err, "%s", body.data);
	if (body.len == 0 || body.len > sizeof(found->items))
		fatal(RESOLVER_NAME " broke the protocol");
	memcpy(found->items, body.data, body.len);
	found->count = body.len / sizeof(found->items[0]);
	return true;
}
