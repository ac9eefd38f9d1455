/* Splits the input of a connection into the heads and bodies of requests. */
#ifndef ATLAS_FRONT_HTTP_INPUT_H
#define ATLAS_FRONT_HTTP_INPUT_H

#include "atlas/base/budget.h"
#include "atlas/front/http_parse.h"

struct intake {
	struct buf in; /* never more than HTTP_HEAD_MAX */
	size_t scanned;
	bool at_end;

	/* Of the request under way, until intake_end_request(). */
	struct buf text;
	struct http_head head; /* points into text */
	struct http_body framing;
	struct buf body;
	struct budget_share share;
};

enum intake_step {
	INTAKE_SHORT, /* more has to be read */
	INTAKE_WHOLE,
	INTAKE_LARGE, /* the body goes on only after intake_take_room() */
	INTAKE_FAULT,
};

/* wake is made active when a large body may get its memory. */
void intake_init(struct intake *intake, struct event *wake);

bool intake_can_read(const struct intake *intake);
void intake_read(struct intake *intake, int fd);

/* Throws away what has been read and is not yet part of a request. */
void intake_discard(struct intake *intake);

enum intake_step intake_head(struct intake *intake, struct http_fault *fault);
enum intake_step intake_body(struct intake *intake, struct http_fault *fault);

/* For a large body: a fault if it is over the limit. */
struct http_fault intake_check_size(const struct intake *intake);

/* Reserves memory for a large body, or queues for it. */
bool intake_take_room(struct intake *intake);

/* The caller frees the whole body. Its memory counts until the request ends. */
struct buf intake_steal_body(struct intake *intake);

bool intake_has_unread_body(const struct intake *intake);
void intake_end_request(struct intake *intake);

#endif
