#include "front/http/http_input.h"
#include "front/rpc.h"

/* A larger body needs a share of the budget. */
#define SMALL_BODY_MAX (16 << 10)

/* A request is copied several times on its way to a worker. */
static struct budget body_budget = BUDGET(body_budget, .limit = 24 << 20);

void
intake_init(struct intake *intake, struct event *wake)
{
	intake->share =
		(struct budget_share){.budget = &body_budget, .wake = wake};
}

bool
intake_can_read(const struct intake *intake)
{
	return !intake->at_end && intake->in.len < HTTP_HEAD_MAX;
}

void
intake_read(struct intake *intake, int fd)
{
	char bytes[HTTP_HEAD_MAX];
	ssize_t count = read(fd, bytes, sizeof(bytes) - intake->in.len);

	if (count > 0)
		buf_add(&intake->in, (struct span){bytes, (size_t)count});
	else if (count == 0 || (errno != EAGAIN && errno != EINTR))
		intake->at_end = true;
}

/* An idle connection holds no buffer. */
static void
consume(struct intake *intake, size_t count)
{
	buf_drop(&intake->in, count);
	if (intake->in.len == 0)
		buf_free(&intake->in);
}

void
intake_discard(struct intake *intake)
{
	buf_free(&intake->in);
	intake->scanned = 0;
}

enum intake_step
intake_head(struct intake *intake, struct http_fault *fault)
{
	struct span in = buf_span(&intake->in);
	size_t len = http_head_length(in, intake->scanned);

	intake->scanned = len > 0 ? 0 : in.len;
	if (len == 0 && in.len < HTTP_HEAD_MAX)
		return INTAKE_SHORT;
	if (len == 0) {
		*fault = (struct http_fault){
			STATUS_HEAD_TOO_LARGE,
			"the headers are larger than 16 KiB"};
		return INTAKE_FAULT;
	}
	buf_add(&intake->text, (struct span){in.data, len});
	consume(intake, len);
	*fault = http_head_parse(buf_span(&intake->text), &intake->head);
	if (fault->why != NULL)
		return INTAKE_FAULT;
	intake->framing = http_body_start(&intake->head);
	return INTAKE_WHOLE;
}

/* Whether what has come and what has been announced exceed max. */
static bool
exceeds(const struct intake *intake, size_t max)
{
	return intake->framing.left > max - intake->body.len;
}

enum intake_step
intake_body(struct intake *intake, struct http_fault *fault)
{
	struct span rest = buf_span(&intake->in);
	size_t max =
		intake->share.bytes > 0 ? intake->share.bytes : SMALL_BODY_MAX;

	*fault = http_body_take(&intake->framing, &rest, &intake->body, max);
	consume(intake, intake->in.len - rest.len);
	if (fault->why != NULL)
		return INTAKE_FAULT;
	if (intake->framing.next == BODY_WHOLE)
		return INTAKE_WHOLE;
	return exceeds(intake, max) ? INTAKE_LARGE : INTAKE_SHORT;
}

struct http_fault
intake_check_size(const struct intake *intake)
{
	if (exceeds(intake, RPC_MESSAGE_MAX))
		return (struct http_fault){STATUS_BODY_TOO_LARGE,
		                           "the message is larger than 16 MiB"};
	return (struct http_fault){0};
}

bool
intake_take_room(struct intake *intake)
{
	size_t wanted = intake->head.chunked ? RPC_MESSAGE_MAX
	                                     : (size_t)intake->head.length;

	if (!budget_take(&intake->share, wanted))
		return false;
	buf_room(&intake->body, wanted - intake->body.len);
	return true;
}

struct buf
intake_steal_body(struct intake *intake)
{
	struct buf body = intake->body;

	if (intake->share.bytes > 0)
		budget_set(&intake->share, body.len);
	intake->body = (struct buf){0};
	return body;
}

bool
intake_has_unread_body(const struct intake *intake)
{
	const struct http_body *framing = &intake->framing;

	return framing->next != BODY_WHOLE &&
	       (framing->chunked || framing->left > 0);
}

void
intake_end_request(struct intake *intake)
{
	budget_set(&intake->share, 0);
	buf_free(&intake->text);
	buf_free(&intake->body);
	intake->head = (struct http_head){0};
	intake->framing = (struct http_body){0};
}
