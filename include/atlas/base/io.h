/* Whole reads and writes on descriptors. All set errno when they fail. */
#ifndef ATLAS_BASE_IO_H
#define ATLAS_BASE_IO_H

#include "atlas/base/buf.h"

/* Appends up to end of file; fails with EFBIG past max bytes. */
bool io_read_all(int fd, size_t max, struct buf *out);

/* The same for a path, relative to dir or AT_FDCWD. It follows links. */
bool io_read_file(int dir, const char *path, size_t max, struct buf *out);

/* When a file was last modified; -1 if it does not exist. */
int64_t io_modified_ns(const char *path);

bool io_write_all(int fd, struct span bytes);

/*
 * Calls visit with each name in a directory but "." and "..", until it returns
 * false. It needs no call but getdents64(), unlike readdir().
 */
bool io_list(int dir, bool (*visit)(void *arg, const char *name), void *arg);

/* Sends bytes and a descriptor on a unix socket, without blocking. */
ssize_t io_send_fd(int socket, struct span bytes, int fd);

/*
 * Receives bytes, and sets *fd if a descriptor came with them. Fails on a
 * packet that does not fit, and with fd NULL on a descriptor.
 */
ssize_t io_receive_fd(int socket, void *bytes, size_t size, int *fd);

/* Closes every descriptor above standard error but those in keep. */
void io_close_others(const int *keep, size_t count);

/* The path of an open descriptor, to reach what it names with no new lookup. */
struct fd_path {
	char text[32];
};
struct fd_path io_fd_path(int fd);

#endif
