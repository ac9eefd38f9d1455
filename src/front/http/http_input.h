/* Splits the input of a connection into the heads and bodies of requests. */
#ifndef ATLAS_FRONT_HTTP_INPUT_H
#define ATLAS_FRONT_HTTP_INPUT_H

#include "atlas/base/budget.h"
#include "atlas/base/http_parse.h"

struct http_input {
	struct buf in; /* never more than HTTP_HEAD_MAX */
	size_t scanned;
	bool at_end;

	/* Of the request under way, until http_input_end_request(). */
	struct buf text;
	struct http_head head; /* points into text */
	struct http_body framing;
	struct buf body;
	struct budget_share share;
};

enum http_input_step {
	INPUT_PARTIAL, /* more has to be read */
	INPUT_WHOLE,
	INPUT_LARGE, /* the body goes on only after http_input_reserve() */
	INPUT_FAULT,
};

/* wake is made active when a large body may get its memory. */
void http_input_init(struct http_input *input, struct event *wake);

bool http_input_can_read(const struct http_input *input);
void http_input_read(struct http_input *input, int fd);

/* Throws away what has been read and is not yet part of a request. */
void http_input_discard(struct http_input *input);

enum http_input_step http_input_head(struct http_input *input,
                                     struct http_fault *fault);
enum http_input_step http_input_body(struct http_input *input,
                                     struct http_fault *fault);

/* For a large body: a fault if it is over the limit. */
struct http_fault http_input_check_size(const struct http_input *input);

/* Reserves memory for a large body, or queues for it. */
bool http_input_reserve(struct http_input *input);

/* The caller frees the whole body. Its memory counts until the request ends. */
struct buf http_input_steal_body(struct http_input *input);

bool http_input_has_unread_body(const struct http_input *input);
void http_input_end_request(struct http_input *input);

#endif
