#include "atlas/base/io.h"
#include "atlas/base/alloc.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

bool
io_read_all(int fd, size_t max, struct buf *out)
{
	size_t start = out->len;

	for (;;) {
		char *end = buf_room(out, 4096);
		ssize_t count = read(fd, end, out->cap - out->len - 1);

		if (count == 0)
			return true;
		if (count < 0 && errno != EINTR)
			return false;
		out->len += count > 0 ? (size_t)count : 0;
		if (out->len - start > max) {
			errno = EFBIG;
			return false;
		}
	}
}

bool
io_read_file(int dir, const char *path, size_t max, struct buf *out)
{
	auto_close int fd =
		openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	return fd >= 0 && io_read_all(fd, max, out);
}

bool
io_write_all(int fd, struct span bytes)
{
	while (bytes.len > 0) {
		ssize_t count = write(fd, bytes.data, bytes.len);

		if (count < 0 && errno != EINTR)
			return false;
		bytes = span_skip(bytes, count > 0 ? (size_t)count : 0);
	}
	return true;
}

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(IO_FDS_MAX * sizeof(int))];
};

ssize_t
io_send_fds(int socket, struct span bytes, const int *fds, size_t count)
{
	struct iovec data = {(char *)bytes.data, bytes.len};
	union rights control = {.bytes = {0}};
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen =
			count > 0 ? CMSG_SPACE(count * sizeof(*fds)) : 0};

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(count * sizeof(*fds));
	memcpy(CMSG_DATA(&control.header), fds, count * sizeof(*fds));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t
io_receive_fds(int socket, void *bytes, size_t size, int *fds, size_t room)
{
	struct iovec data = {bytes, size};
	union rights control = {.bytes = {0}};
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = room > 0 ? &control : NULL,
		.msg_controllen = room > 0 ? CMSG_LEN(room * sizeof(*fds)) : 0};
	ssize_t len =
		TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	if (len > 0 && message.msg_controllen > CMSG_LEN(0) &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(&control.header),
		       control.header.cmsg_len - CMSG_LEN(0));
	/* With room for them, MSG_CTRUNC means no descriptor was free. */
	return (message.msg_flags &
	        (MSG_TRUNC | (room == 0 ? MSG_CTRUNC : 0))) == 0
	               ? len
	               : -1;
}

int
io_listen_unix(const struct sockaddr_un *address)
{
	auto_close int fd =
		socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* The file takes its mode from the socket. */
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -1;
	return steal_fd(&fd);
}

int
io_signals(const int *numbers)
{
	sigset_t signals;

	sigemptyset(&signals);
	for (; *numbers != 0; numbers++)
		sigaddset(&signals, *numbers);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Older gVisor refuses a range that ends past INT_MAX. */
void
io_close_others(const int *keep, size_t count)
{
	for (unsigned first = STDERR_FILENO + 1;;) {
		unsigned kept = INT_MAX;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)first && (unsigned)keep[i] < kept)
				kept = (unsigned)keep[i];
		if (kept > first && close_range(first, kept - 1, 0) < 0)
			fatal("cannot close descriptors: %s", strerror(errno));
		if (kept == INT_MAX)
			return;
		first = kept + 1;
	}
}

struct fd_path
io_fd_path(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static bool
is_dots(const char *name)
{
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

DIR *
dir_open_at(int at, const char *path)
{
	int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 ? xcheck(fdopendir(fd)) : NULL;
}

void
dir_close(DIR **dir)
{
	if (*dir != NULL)
		closedir(steal(dir));
}

const struct dirent *
dir_next(DIR *dir)
{
	const struct dirent *entry = dir != NULL ? readdir(dir) : NULL;

	return entry != NULL && is_dots(entry->d_name) ? dir_next(dir) : entry;
}

bool
io_list(int dir, bool (*visit)(void *arg, const char *name), void *arg)
{
	_Alignas(struct dirent64) char entries[16384];
	ssize_t len;

	while ((len = getdents64(dir, entries, sizeof(entries))) > 0)
		for (ssize_t at = 0; at < len;) {
			const struct dirent64 *entry =
				(const void *)&entries[at];

			if (!is_dots(entry->d_name) &&
			    !visit(arg, entry->d_name))
				return true;
			at += entry->d_reclen;
		}
	return len == 0;
}
