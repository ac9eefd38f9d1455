#include "runner/health/port_listeners.h"
#include "unit.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/stat.h>

/* /proc repeats a row if the table changes between two reads. */
static void
expect(struct listeners listeners, size_t count, int fd)
{
	struct stat info;

	assert_int_equal(fstat(fd, &info), 0);
	assert_int_equal(listeners.count > 0, count);
	for (size_t i = 0; i < listeners.count; i++) {
		assert_int_equal(listeners.items[i].socket, info.st_ino);
		assert_int_equal(listeners.items[i].uid, geteuid());
	}
	listeners_free(&listeners);
}

static void
listen_and_expect(const char *host, size_t count)
{
	struct addrinfo *address;
	struct sockaddr_in6 bound = {0};

	assert_int_equal(
		getaddrinfo(host, "0",
	                    &(struct addrinfo){.ai_flags = AI_NUMERICHOST},
	                    &address),
		0);

	auto_close int fd = socket(address->ai_family, SOCK_STREAM, 0);
	bool open = bind(fd, address->ai_addr, address->ai_addrlen) == 0 &&
	            listen(fd, 1) == 0;

	assert_true(open || address->ai_family == AF_INET6);
	freeaddrinfo(address);
	if (!open)
		return;

	/* Both families keep the port in the same place. */
	getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof(bound)});
	expect(listeners_on(ntohs(bound.sin6_port)), count, fd);
	expect(listeners_from_proc(ntohs(bound.sin6_port), 0), count, fd);
}

TEST(both_ways_find_what_loopback_reaches)
{
	listen_and_expect("127.0.0.1", 1);
	listen_and_expect("::1", 1);
	listen_and_expect("::ffff:127.0.0.1", 1);
	listen_and_expect("127.0.0.2", 0);
}

static bool
has_backlog(uint16_t port)
{
	const struct listeners *all = listeners_recent(0);
	bool backlog = false;

	if (all == NULL)
		skip();
	for (size_t i = 0; all != NULL && i < all->count; i++)
		backlog |= all->items[i].port == port && all->items[i].backlog;
	return backlog;
}

TEST(a_connection_waits_until_it_is_accepted)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
	                              .sin_addr.s_addr =
	                                      htonl(INADDR_LOOPBACK)};
	struct sockaddr *any = (struct sockaddr *)&address;
	auto_close int server = socket(AF_INET, SOCK_STREAM, 0);
	auto_close int client = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(server, any, sizeof(address)), 0);
	assert_int_equal(listen(server, 1), 0);
	getsockname(server, any, &(socklen_t){sizeof(address)});

	uint16_t port = ntohs(address.sin_port);

	assert_false(has_backlog(port));
	assert_int_equal(connect(client, any, sizeof(address)), 0);
	for (int turn = 0; listeners_longest_wait_ms(port) < 20; turn++) {
		assert_true(turn < 5000);
		usleep(2000);
	}
	assert_in_range(listeners_longest_wait_ms(port), 20, 60000);
	assert_true(has_backlog(port));

	getsockname(client, any, &(socklen_t){sizeof(address)});

	uint16_t peer = ntohs(address.sin_port);

	expect(listeners_serving(port, peer), 0, server);
	expect(listeners_from_proc(port, peer), 0, server);

	auto_close int accepted = accept(server, NULL, NULL);

	expect(listeners_serving(port, peer), 1, accepted);
	expect(listeners_from_proc(port, peer), 1, accepted);
	expect(listeners_serving(port, port), 0, accepted);
	assert_false(has_backlog(port));
	assert_int_equal(listeners_longest_wait_ms(port), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_ways_find_what_loopback_reaches),
		cmocka_unit_test(a_connection_waits_until_it_is_accepted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
