/* Descriptors, files and directories. All set errno when they fail. */
#ifndef ATLAS_BASE_IO_H
#define ATLAS_BASE_IO_H

#include "atlas/base/buf.h"

#include <dirent.h>

/* Appends up to end of file; fails with EFBIG past max bytes. */
bool io_read_all(int fd, size_t max, struct buf *out);

/* The same for a path, relative to dir or AT_FDCWD. It follows links. */
bool io_read_file(int dir, const char *path, size_t max, struct buf *out);

bool io_write_all(int fd, struct span bytes);

/*
 * Calls visit with each name in a directory but "." and "..", until it returns
 * false. It needs no call but getdents64(), unlike readdir().
 */
bool io_list(int dir, bool (*visit)(void *arg, const char *name), void *arg);

#define auto_dir CLEANUP(dir_close)

/* As opendir(), for a path that is relative to a directory. */
DIR *dir_open_at(int at, const char *path);

/* Both take the NULL of a failed open. dir_next() skips "." and "..". */
void dir_close(DIR **dir);
const struct dirent *dir_next(DIR *dir);

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their argument. */
#define DIR_FOREACH(entry, dir) \
	for (const struct dirent *entry; (entry = dir_next(dir)) != NULL;)

/* The events in what a read of an inotify descriptor returned. */
#define INOTIFY_FOREACH(event, bytes, count)                      \
	for (const struct inotify_event *event = (void *)(bytes); \
	     (const char *)event - (bytes) < (count);             \
	     event = (const void *)(event->name + event->len))
/* NOLINTEND(bugprone-macro-parentheses) */

#define IO_FDS_MAX 64 /* in one message */

/* Sends bytes and descriptors on a unix socket, without blocking. */
ssize_t io_send_fds(int socket, struct span bytes, const int *fds,
                    size_t count);

/*
 * Receives bytes, and fills fds with the descriptors that came with them. Fails
 * on a packet that does not fit, and with no room on a descriptor.
 */
ssize_t io_receive_fds(int socket, void *bytes, size_t size, int *fds,
                       size_t room);

/* A socket that listens at the address, whose file gets mode 0600; or -1. */
struct sockaddr_un;
int io_listen_unix(const struct sockaddr_un *address);

/* Blocks the signals of a list that ends in 0, and returns their signalfd. */
int io_signals(const int *numbers);

/* Closes every descriptor above standard error but those in keep. */
void io_close_others(const int *keep, size_t count);

/* The path of an open descriptor, to reach what it names with no new lookup. */
struct fd_path {
	char text[32];
};
struct fd_path io_fd_path(int fd);

#endif
