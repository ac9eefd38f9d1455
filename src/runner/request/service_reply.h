/* A service's HTTP reply, from any bytes to the text that an agent gets. */
#ifndef ATLAS_RUNNER_SERVICE_REPLY_H
#define ATLAS_RUNNER_SERVICE_REPLY_H

#include "atlas/base/http_parse.h"
#include "atlas/log/mask_by_value.h"

/* Set to_head and leave the rest zero. */
struct service_reply {
	bool to_head; /* it answers a HEAD, so it has no body */
	int status;   /* 0 until its head is whole */
	bool is_garbled;
	bool is_stream;  /* of events, which need never end */
	bool is_encoded; /* compressed, say */
	bool has_length;
	uint64_t length;
	size_t received;
	struct http_body framing;
	struct buf input;
	struct buf head; /* the lines that are worth showing */
	struct buf body;
};

#define auto_service_reply CLEANUP(service_reply_free)

void service_reply_free(struct service_reply *reply);

/* Returns whether more is wanted. */
bool service_reply_take(struct service_reply *reply, struct span bytes);

/* The service has closed the connection. */
void service_reply_end(struct service_reply *reply);

bool service_reply_is_whole(const struct service_reply *reply);

/* Whether so much has come that the rest is not read. */
bool service_reply_is_full(const struct service_reply *reply);

/* Appends its head and the start of its body, masked, as valid UTF-8. */
void service_reply_write(const struct service_reply *reply,
                         const struct secret_set *secrets, bool by_shape_too,
                         struct buf *out);

#endif
