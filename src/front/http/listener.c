#include "front/http/listener.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/loopback.h"
#include "atlas/base/path.h"
#include "atlas/project/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>

#define UNIX_PREFIX "unix:"
#define DEFAULT_HOST "127.0.0.1"
#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

static bool
look_up(struct listener *listener, const char *port, struct error *err)
{
	struct span host = span_of(listener->host);
	bool bracketed = span_starts(host, "[") && span_ends(host, "]");
	auto_free char *name = bracketed ? xstrndup(host.data + 1, host.len - 2)
	                                 : xstrdup(host.data);
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
	                         .ai_flags = AI_NUMERICSERV};

	if (!bracketed && strchr(name, ':') != NULL)
		return error_set(err, "--listen takes an IPv6 address in "
		                      "brackets, as in [::1]:8765");

	int result = getaddrinfo(name, port, &hints, &listener->addresses);
	return result == 0 || error_set(err, "cannot look up %s: %s", name,
	                                gai_strerror(result));
}

bool
listener_parse(struct listener *listener, const char *text, struct error *err)
{
	const char *colon = strrchr(text, ':');
	const char *port = colon != NULL ? colon + 1 : text;
	uint64_t number;

	if (span_starts(span_of(text), UNIX_PREFIX)) {
		listener->path = text + strlen(UNIX_PREFIX);
		return listener->path[0] != '\0' ||
		       error_set(err, "--listen unix: needs a path");
	}
	if (!span_to_u64(span_of(port), &number) || number > UINT16_MAX ||
	    strchr(text, '/') != NULL)
		return error_set(err,
		                 "--listen takes HOST:PORT or unix:PATH, not "
		                 "'%s'",
		                 text);
	listener->host = colon != NULL && colon > text
	                         ? xstrndup(text, (size_t)(colon - text))
	                         : xstrdup(DEFAULT_HOST);
	return look_up(listener, port, err);
}

static const void *
host_of(const struct addrinfo *address)
{
	const struct sockaddr_in *v4 = (void *)address->ai_addr;
	const struct sockaddr_in6 *v6 = (void *)address->ai_addr;

	return address->ai_family == AF_INET ? (const void *)&v4->sin_addr
	                                     : &v6->sin6_addr;
}

bool
listener_is_local(const struct listener *listener)
{
	const struct addrinfo *address = listener->addresses;

	while (address != NULL &&
	       is_loopback(address->ai_family, host_of(address)))
		address = address->ai_next;
	return address == NULL;
}

static in_port_t *
port_of(const struct addrinfo *address)
{
	struct sockaddr_in *v4 = (void *)address->ai_addr;
	struct sockaddr_in6 *v6 = (void *)address->ai_addr;

	return address->ai_family == AF_INET ? &v4->sin_port : &v6->sin6_port;
}

/* Fills in the port, if that was 0. Connections inherit TCP_NODELAY. */
static int
bind_address(struct addrinfo *address)
{
	auto_close int fd = socket(address->ai_family, SOCKET_TYPE, 0);
	const int on = 1;

	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
	    bind(fd, address->ai_addr, address->ai_addrlen) < 0 ||
	    listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, address->ai_addr, &address->ai_addrlen) < 0)
		return -1;
	return steal_fd(&fd);
}

/* A hosts file may list an address twice. */
static bool
is_repeat(const struct addrinfo *first, const struct addrinfo *address)
{
	while (first->ai_addrlen != address->ai_addrlen ||
	       memcmp(first->ai_addr, address->ai_addr, first->ai_addrlen) != 0)
		first = first->ai_next;
	return first != address;
}

static bool
bind_host(struct listener *listener, struct error *err)
{
	in_port_t port = *port_of(listener->addresses);

	for (struct addrinfo *address = listener->addresses;
	     address != NULL && listener->count < LISTENER_SOCKETS_MAX;
	     address = address->ai_next) {
		*port_of(address) = port;
		if (is_repeat(listener->addresses, address))
			continue;

		int fd = bind_address(address);
		if (fd >= 0) {
			listener->sockets[listener->count++] = fd;
			port = *port_of(address);
			continue;
		}
		error_sys(err, "cannot listen on %s:%u", listener->host,
		          ntohs(port));
		/* localhost has ::1 even where IPv6 is turned off. */
		if (err->code != EADDRNOTAVAIL && err->code != EAFNOSUPPORT)
			return false;
	}
	listener->url =
		xasprintf("http://%s:%u/mcp", listener->host, ntohs(port));
	return listener->count > 0;
}

/* Many systems give each user a group of their own, and a umask of 002. */
static bool
others_may_write(const struct stat *dir)
{
	bool own_group = dir->st_gid == getegid() && getegid() == geteuid();

	return (dir->st_mode & (own_group ? S_IWOTH : S_IWOTH | S_IWGRP)) != 0;
}

int
listener_open_dir(const char *path, const char **name, struct error *err)
{
	auto_free char *copy = xstrdup(path);
	const char *parent = dirname(copy);
	auto_close int fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat dir;

	*name = path_name(path);
	if (fd < 0 || fstat(fd, &dir) < 0)
		error_sys(err, "cannot open the directory of %s", path);
	else if (**name == '\0')
		error_set(err, "%s does not name a file", path);
	else if (!files_trusted_owner(dir.st_uid))
		error_set(err, "the directory of %s belongs to another user",
		          path);
	else if (others_may_write(&dir) && (dir.st_mode & S_ISVTX) == 0)
		error_set(err, "other users can write to the directory of %s",
		          path);
	else
		return steal_fd(&fd);
	return -1;
}

/* A confined listener cannot remove its socket, so the next one does. */
static bool
clear_stale(const char *path, const struct sockaddr_un *address,
            struct error *err)
{
	auto_close int probe = socket(AF_UNIX, SOCKET_TYPE, 0);
	struct stat node;

	if (lstat(address->sun_path, &node) < 0)
		return errno == ENOENT ||
		       error_sys(err, "cannot examine %s", path);
	if (!S_ISSOCK(node.st_mode) || node.st_uid != geteuid())
		return error_set(
			err, "%s exists, and is not a socket of this user's",
			path);
	if (connect(probe, (void *)address, sizeof(*address)) == 0 ||
	    errno == EAGAIN || errno == EPROTOTYPE)
		return error_set(err, "another server listens on %s", path);
	return (errno == ECONNREFUSED && unlink(address->sun_path) == 0) ||
	       error_sys(err, "cannot replace %s", path);
}

/* By way of the directory that was checked, however long its path. */
static bool
bind_path(struct listener *listener, struct error *err)
{
	const char *path = listener->path, *name;
	auto_close int dir = listener_open_dir(path, &name, err);
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	if (dir < 0)
		return false;
	if (snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s",
	             io_fd_path(dir).text,
	             name) >= (int)sizeof(address.sun_path))
		return error_set(err, "the last part of %s is too long", path);
	if (!clear_stale(path, &address, err))
		return false;

	auto_close int fd = io_listen_unix(&address);

	if (fd < 0)
		return error_sys(err, "cannot listen on %s", path);
	listener->sockets[listener->count++] = steal_fd(&fd);
	listener->url = xasprintf(UNIX_PREFIX "%s", path);
	return true;
}

bool
listener_bind(struct listener *listener, struct error *err)
{
	return listener->path != NULL ? bind_path(listener, err)
	                              : bind_host(listener, err);
}
