#include "runner/health/port_owner.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "atlas/project/files.h"
#include "runner/health/port_listeners.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>

#define COMMAND_CHARS 120

/* Programs that listen on behalf of a container. */
static const char *const forwarders[] = {
	"com.docker", "conmon", "containerd",  "docker",       "gvproxy",
	"pasta",      "podman", "rootlesskit", "rootlessport", "slirp4netns",
};

static const char *const container_clients[] = {"docker", "nerdctl", "podman"};

static bool
mark_socket(const char *target, void *context)
{
	struct listeners *listeners = context;
	uint64_t socket = 0;
	bool all = true;

	sscanf(target, "socket:[%" SCNu64, &socket);
	for (size_t i = 0; i < listeners->count; i++) {
		listeners->items[i].found |=
			listeners->items[i].socket == socket;
		all &= listeners->items[i].found;
	}
	return all;
}

/* Marks those that the process has open. True once all are marked. */
static bool
search_process(pid_t pid, struct listeners *listeners)
{
	bool all = process_find_file(pid, mark_socket, listeners);

	listeners->hidden |= !all && errno == EACCES;
	return all;
}

static bool
is_named(pid_t pid, const char *const *prefixes, size_t count)
{
	auto_buf struct buf name = {0};

	process_read(pid, "comm", &name);
	for (size_t i = 0; i < count; i++)
		if (span_starts(buf_span(&name), prefixes[i]))
			return true;
	return false;
}

static char *
command_of(pid_t pid, const struct secret_set *secrets)
{
	auto_buf struct buf raw = {0}, words = {0}, masked = {0};
	struct buf command = {0};

	process_read(pid, "cmdline", &raw);
	buf_add(&words, secret_set_mask(secrets, buf_span(&raw), &masked));
	for (size_t i = 0; i < words.len; i++)
		if (words.data[i] == '\0' || words.data[i] == '\n')
			words.data[i] = ' ';
	utf8_printable(&command,
	               utf8_prefix(span_trim(buf_span(&words)), COMMAND_CHARS));
	return buf_take(&command);
}

static bool
take_if_holder(pid_t pid, void *context)
{
	struct port_holder *holder = context;
	struct listening_socket wanted = {.socket = holder->socket};

	if (!search_process(pid,
	                    &(struct listeners){.items = &wanted, .count = 1}))
		return false;
	holder->pid = pid;
	return true;
}

void
port_holder_clear(struct port_holder *holder)
{
	free(holder->command);
	free(holder->cwd);
	*holder = (struct port_holder){0};
}

static void
identify(const struct port_query *query,
         const struct listening_socket *listener, struct port_holder *holder)
{
	if (holder->socket == listener->socket)
		return;
	port_holder_clear(holder);
	holder->socket = listener->socket;
	holder->port = query->port;
	holder->uid = listener->uid;
	process_find(take_if_holder, holder);
	if (holder->pid == 0)
		return;
	holder->forwarder =
		is_named(holder->pid, forwarders, ARRAY_LEN(forwarders));
	holder->command = command_of(holder->pid, query->secrets);
	holder->cwd = process_link(holder->pid, "cwd");
}

bool
port_names_container_client(const char *command)
{
	for (size_t i = 0; command != NULL && i < ARRAY_LEN(container_clients);
	     i++)
		if (strstr(command, container_clients[i]) != NULL)
			return true;
	return false;
}

/* Its command says so, or a script of its has started a client. */
static bool
runs_containers(const struct port_query *query, const struct tree *tree)
{
	if (port_names_container_client(query->command))
		return true;
	for (size_t i = 0; i < tree->count; i++)
		if (is_named(tree->members[i].pid, container_clients,
		             ARRAY_LEN(container_clients)))
			return true;
	return false;
}

/* Whether a listener outside the service's tree still stands for it. */
static bool
is_proxy(const struct port_query *query, const struct port_holder *holder,
         const struct tree *tree, bool tree_hidden)
{
	bool trusted = files_trusted_owner(holder->uid);
	bool unseen = holder->pid == 0;

	if (query->contested)
		return trusted && (holder->forwarder || unseen) &&
		       runs_containers(query, tree);
	if (unseen && tree_hidden)
		return true;
	return trusted && (holder->forwarder || unseen || query->launched);
}

bool
port_sockets_held(struct listeners *sockets, const struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (search_process(tree->members[i].pid, sockets))
			return true;
	return false;
}

bool
port_find_conflict(const struct port_query *query, struct port_holder *holder)
{
	auto_listeners struct listeners listeners = listeners_on(query->port);
	auto_tree struct tree tree = tree_below(query->keeper);

	port_sockets_held(&listeners, &tree);
	for (size_t i = 0; i < listeners.count; i++) {
		if (listeners.items[i].found)
			continue;
		identify(query, &listeners.items[i], holder);
		if (!is_proxy(query, holder, &tree, listeners.hidden))
			return true;
	}
	port_holder_clear(holder);
	return false;
}

/* A stopped supervisor is no matter while its workers go on accepting. */
pid_t
port_stopped_holder(uint16_t port, pid_t keeper)
{
	auto_tree struct tree tree = tree_below(keeper);
	bool any_stopped = false;
	pid_t holder = 0;

	for (size_t i = 0; i < tree.count; i++)
		any_stopped |= tree.members[i].stat.stopped;
	for (size_t i = 0; any_stopped && i < tree.count; i++) {
		auto_listeners struct listeners listeners = listeners_on(port);

		if (listeners.count == 0 ||
		    !search_process(tree.members[i].pid, &listeners))
			continue;
		if (!tree.members[i].stat.stopped)
			return 0;
		holder = tree.members[i].pid;
	}
	return holder;
}

bool
port_of_other_user(uint16_t port)
{
	auto_listeners struct listeners listeners = listeners_on(port);

	for (size_t i = 0; i < listeners.count; i++)
		if (!files_trusted_owner(listeners.items[i].uid))
			return true;
	return false;
}

/* Binding disturbs no listener, and is far quicker than reading the tables. */
static bool
cannot_bind(const struct sockaddr *address, socklen_t len)
{
	auto_close int fd =
		socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	return bind(fd, address, len) < 0 &&
	       (errno == EADDRINUSE || errno == EACCES);
}

bool
port_in_use(uint16_t port)
{
	struct sockaddr_in v4 = {.sin_family = AF_INET,
	                         .sin_port = htons(port),
	                         .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct sockaddr_in6 v6 = {.sin6_family = AF_INET6,
	                          .sin6_port = htons(port),
	                          .sin6_addr = in6addr_loopback};

	if (!cannot_bind((struct sockaddr *)&v4, sizeof(v4)) &&
	    !cannot_bind((struct sockaddr *)&v6, sizeof(v6)))
		return false;

	auto_listeners struct listeners listeners = listeners_on(port);

	return listeners.count > 0;
}

/* A URL that goes through another service does not claim its port. */
struct port_claim
port_claim_make(const struct config *stack, uint16_t port,
                const struct address *url)
{
	struct port_claim claim = {.own.number = port,
	                           .url.number = url->loopback ? url->port : 0};

	for (size_t i = 0; i < stack->service_count; i++)
		if (stack->services[i].port == url->port)
			claim.url.number = 0;
	return claim;
}

static bool
is_open(const struct claimed_port *port)
{
	return port->number != 0 && port_in_use(port->number);
}

bool
port_claim_begin(struct port_claim *claim)
{
	claim->own.contested = is_open(&claim->own);
	claim->url.contested = is_open(&claim->url);
	if (claim->own.contested || claim->url.contested)
		return true;
	port_holder_clear(&claim->conflict);
	return false;
}

void
port_claim_review(struct port_claim *claim)
{
	claim->own.contested = claim->own.contested && is_open(&claim->own);
	claim->url.contested = claim->url.contested && is_open(&claim->url);
}

/*
 * While the service's own port is closed, an answer from another port is not
 * a proxy's on its behalf, and so that port must be the service's.
 */
bool
port_claim_find_conflict(struct port_claim *claim, struct port_query query)
{
	const struct claimed_port *port =
		claim->url.number != 0 && !is_open(&claim->own) ? &claim->url
								: &claim->own;

	query.port = port->number;
	query.contested = port->contested;
	return port->number != 0 &&
	       port_find_conflict(&query, &claim->conflict);
}
