#include "runner/health/learned_ports.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/clock.h"
#include "runner/health/port_owner.h"

#include <stdio.h>

/* Where Linux begins to pick ports for those who name none. */
#define FIRST_EPHEMERAL 32768

/* Without tcp_diag a list takes 10 ms, so it is used for longer. */
#define SLOW_LIST_AGE_MS 1000

/* Of Node, Bun, debugpy, the JVM, Delve and Erlang; and Vite's old HMR. */
#define DEBUGGERS "9229 9230 6499 5678 5005 2345 4369 24678 "

/* Of SMTP, MySQL, NATS, PostgreSQL, AMQP, Redis, Kafka, memcached and MongoDB.
 */
#define NOT_HTTP "25 1025 3306 4222 5432 5672 6379 9092 11211 27017 "

struct port_digits {
	char text[8];
};

static struct port_digits
digits_of(uint16_t port)
{
	struct port_digits digits;

	snprintf(digits.text, sizeof(digits.text), "%u", port);
	return digits;
}

static bool
is_among(uint16_t port, const char *list)
{
	struct port_digits digits = digits_of(port);

	return ascii_listed(span_of(digits.text), list);
}

static const struct listeners *
all_listeners(int64_t max_age_ms)
{
	static struct listeners slow;
	static int64_t slow_ms;
	const struct listeners *all = listeners_recent(max_age_ms);

	if (all == NULL && clock_steady_ms() - slow_ms >= SLOW_LIST_AGE_MS) {
		listeners_free(&slow);
		slow = listeners_from_proc(0, 0);
		slow_ms = clock_steady_ms();
	}
	return all != NULL ? all : &slow;
}

static bool
is_deliberate(const struct learned_ports *learned,
              const struct service_config *service, uint16_t port)
{
	struct port_digits digits = digits_of(port);
	bool named = strstr(service->command, digits.text) != NULL;

	for (size_t i = 0; i < service->env.count; i++)
		named |= strcmp(service->env.items[i].value, digits.text) == 0;
	return port < FIRST_EPHEMERAL || named || port == service->port ||
	       port == learned->earlier;
}

/* The lowest is the main one. It stays so while it is open. */
static uint32_t
rank_of(const struct learned_ports *learned,
        const struct service_config *service, uint16_t port)
{
	return (uint32_t)(port != service->port) << 18 |
	       (uint32_t)!is_deliberate(learned, service, port) << 17 |
	       (uint32_t)(port != learned->known) << 16 | port;
}

static void
insert(struct learned_ports *learned, const struct service_config *service,
       uint16_t port)
{
	uint32_t rank = rank_of(learned, service, port);
	size_t at = 0;

	while (at < learned->count &&
	       rank_of(learned, service, learned->ports[at]) < rank)
		at++;
	if (at == LEARNED_PORTS_MAX ||
	    (at < learned->count && learned->ports[at] == port))
		return;
	learned->count += learned->count < LEARNED_PORTS_MAX;
	memmove(learned->ports + at + 1, learned->ports + at,
	        (learned->count - at - 1) * sizeof(*learned->ports));
	learned->ports[at] = port;
}

bool
learned_ports_look(struct learned_ports *learned,
                   const struct service_config *service, pid_t keeper,
                   int64_t max_age_ms)
{
	const struct listeners *all = all_listeners(max_age_ms);
	struct learned_ports now = {.known = learned->known,
	                            .earlier = learned->earlier};
	auto_listeners struct listeners own = {0};

	for (size_t i = 0; i < all->count; i++)
		now.sockets += span_hash(
			(struct span){(const char *)&all->items[i].socket,
		                      sizeof(all->items[i].socket)});
	if (now.sockets == learned->sockets || keeper == 0)
		return false;
	for (size_t i = 0; i < all->count; i++)
		*array_push(own.items, own.count) = all->items[i];

	auto_tree struct tree tree = tree_below(keeper);

	port_sockets_held(&own, &tree);
	for (size_t i = 0; i < own.count; i++)
		if (own.items[i].found &&
		    (own.items[i].port == service->port ||
		     !is_among(own.items[i].port, DEBUGGERS)))
			insert(&now, service, own.items[i].port);
	if (now.count > 0) {
		now.known = now.ports[0];
		now.deliberate = is_deliberate(&now, service, now.known);
	}

	bool changed =
		memcmp(now.ports, learned->ports, sizeof(now.ports)) != 0;

	*learned = now;
	return changed;
}

void
learned_ports_reset(struct learned_ports *learned)
{
	*learned = (struct learned_ports){
		.earlier = learned->known != 0 ? learned->known
	                                       : learned->earlier};
}

void
learned_ports_url(const struct service_config *service, uint16_t port,
                  struct buf *out)
{
	const char *probe = service->health != NULL  ? service->health
	                    : service->ready != NULL ? service->ready->http
	                                             : NULL;
	auto_free char *suffix = xasprintf(":%u", port);
	bool secure = probe != NULL && span_starts(span_of(probe), "https:") &&
	              strstr(probe, suffix) != NULL;

	buf_printf(out, "%s://localhost%s",
	           secure                     ? "https"
	           : is_among(port, NOT_HTTP) ? "tcp"
	                                      : "http",
	           suffix);
}
