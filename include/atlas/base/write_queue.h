/*
 * Output that never blocks: what a descriptor does not take is kept, and sent
 * from the event loop. It leaves the descriptor's flags alone, which other
 * processes may share. libevent's bufferevent would need O_NONBLOCK.
 */
#ifndef ATLAS_BASE_WRITE_QUEUE_H
#define ATLAS_BASE_WRITE_QUEUE_H

#include "atlas/base/buf.h"
#include "atlas/base/callback.h"

/* It must not move. It does not own its descriptor. */
struct write_queue {
	int fd;
	bool nonblocking; /* set it if fd is known to be */
	bool not_socket;
	bool broken; /* a write has failed, and all output is dropped */
	struct buf bytes;
	size_t sent;
	struct callback writable;
};

/*
 * writable is called when a full descriptor can take more, and has to flush
 * the queue. NULL does just that.
 */
void write_queue_init(struct write_queue *queue, struct event_base *loop,
                      int fd, callback_fn *writable, void *context);
void write_queue_free(struct write_queue *queue);

static inline size_t
write_queue_len(const struct write_queue *queue)
{
	return queue->bytes.len - queue->sent;
}

/* Adds the parts in one piece, and flushes unless the descriptor is full. */
#define write_queue_send(queue, ...)                                  \
	write_queue_send_parts((queue), (struct span[]){__VA_ARGS__}, \
	                       ARRAY_LEN(((struct span[]){__VA_ARGS__})))
void write_queue_send_parts(struct write_queue *queue, const struct span *parts,
                            size_t count);

/* Writes what the descriptor takes now, and returns how much that was. */
size_t write_queue_flush(struct write_queue *queue);

/* Flushes, blocking while the reader never pauses for longer than wait_ms. */
void write_queue_drain(struct write_queue *queue, int wait_ms);

/* Drops what is queued and all that follows. */
void write_queue_break(struct write_queue *queue);

/* Writes to a standard stream without ever waiting for its reader. */
struct stdout_queue {
	struct write_queue out;
	bool dropping;
};

void stdout_queue_init(struct stdout_queue *queue, struct event_base *loop,
                       int fd);

/* Gives a slow reader a last moment. Call before fd is replaced. */
void stdout_queue_finish(struct stdout_queue *queue);
void stdout_queue_free(struct stdout_queue *queue);

/* Lines are left out while the reader is too far behind. */
void stdout_queue_write(struct stdout_queue *queue, struct span lines);

#endif
