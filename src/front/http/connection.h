/*
 * HTTP connections: one request at a time on each, within limits of time and
 * memory. libevent's server is of no use here: it buffers a whole body before
 * anyone can check a credential, and bounds neither connections nor their sum.
 */
#ifndef ATLAS_FRONT_CONNECTION_H
#define ATLAS_FRONT_CONNECTION_H

#include "atlas/base/http_parse.h"

struct connection;
struct event_base;

/* They are called from the loop, never from one of the functions below. */
struct connection_handlers {
	/*
	 * A request has begun. Returns what the others are given. head lasts
	 * until end().
	 */
	void *(*begin)(struct connection *connection,
	               const struct http_head *head);
	/* The body is too large to be read for a caller who is not trusted. */
	void (*large)(void *arg);
	/* It takes the bytes. */
	void (*body)(void *arg, struct buf body);
	/* The client has hung up, or only shut its sending side. */
	void (*gone)(void *arg);
	/* The request has been answered or dropped. */
	void (*end)(void *arg);
};

void connections_init(struct event_base *base,
                      const struct connection_handlers *handlers);

/* Takes a non-blocking socket. */
void connection_open(int fd);

size_t connections_count(void);

/* Closes the one whose client has kept us waiting longest, if that is long. */
void connections_evict(void);

/* Takes no further request, and calls back when no connection is left. */
void connections_drain(void (*drained)(void));

/* Whether gone() has been called, or is about to be. */
bool connection_has_gone(const struct connection *connection);

/*
 * After begin(), large() and body(), a connection waits for one of the next
 * four calls. A refusal is the last response on its connection.
 */
void connection_read_body(struct connection *connection, bool trusted);
void connection_respond(struct connection *connection, enum http_status status,
                        struct span json);
void connection_refuse(struct connection *connection, struct http_fault fault);
void connection_drop(struct connection *connection);

/*
 * Sends a message ahead of the response. That is then the last event of a
 * stream, whatever its status.
 */
void connection_push(struct connection *connection, struct span json);

#endif
