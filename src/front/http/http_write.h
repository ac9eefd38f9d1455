/* HTTP responses, from values to bytes. */
#ifndef ATLAS_FRONT_HTTP_WRITE_H
#define ATLAS_FRONT_HTTP_WRITE_H

#include "atlas/base/http_parse.h"

/* Call it before the process is confined: the C library opens a zone file. */
void http_write_init(void);

/* The head of a response whose body is that many bytes of JSON. */
void http_write_head(struct buf *out, enum http_status status, size_t length,
                     bool keep_alive);

/* The head of a stream of events. Only a chunked one keeps its connection. */
void http_write_stream_head(struct buf *out, bool chunked, bool keep_alive);

/* What goes around a message in a stream. */
struct http_event {
	char opening[48];
	const char *closing;
};

/* With a length of 0 it is a comment, which keeps the stream open. */
struct http_event http_event(size_t length, bool chunked, bool last);

/* The body of a refusal: a JSON-RPC error with no id. */
void http_write_refusal(struct buf *out, struct http_fault fault);

#endif
