/* What a socket has brought, cut into the heads and bodies of requests. */
#ifndef ATLAS_FRONT_HTTP_INPUT_H
#define ATLAS_FRONT_HTTP_INPUT_H

#include "atlas/front/http_parse.h"
#include "front/http/body_budget.h"

struct intake {
	struct buf in; /* never more than HTTP_HEAD_MAX */
	size_t scanned;
	bool at_end;

	/* Of the request under way, until intake_end_request(). */
	struct buf text;
	struct http_head head; /* points into text */
	struct http_body framing;
	struct buf body;
	struct share share;
};

enum intake_step {
	INTAKE_SHORT, /* more has to be read */
	INTAKE_WHOLE,
	INTAKE_LARGE, /* the body goes on only after intake_take_room() */
	INTAKE_FAULT,
};

bool intake_can_read(const struct intake *intake);
void intake_read(struct intake *intake, int fd);

/* Throws away what has been read and is not yet part of a request. */
void intake_discard(struct intake *intake);

enum intake_step intake_head(struct intake *intake, struct http_fault *fault);
enum intake_step intake_body(struct intake *intake, struct http_fault *fault);

/* For a large body: a fault if no room would do. */
struct http_fault intake_check_size(const struct intake *intake);

/* If it fails, share.wake is made active when it is worth trying again. */
bool intake_take_room(struct intake *intake);

/* The caller frees the whole body. Its room is kept until the request ends. */
struct buf intake_steal_body(struct intake *intake);

bool intake_has_unread_body(const struct intake *intake);
void intake_end_request(struct intake *intake);

#endif
