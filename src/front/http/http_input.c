#include "front/http/http_input.h"
#include "front/rpc.h"

/* A larger body needs a share of the budget. */
#define SMALL_BODY_MAX (16 << 10)

/* A request is copied several times on its way to a worker. */
static struct budget body_budget = BUDGET(body_budget, .limit = 24 << 20);

void
http_input_init(struct http_input *input, struct event *wake)
{
	input->share =
		(struct budget_share){.budget = &body_budget, .wake = wake};
}

bool
http_input_can_read(const struct http_input *input)
{
	return !input->at_end && input->in.len < HTTP_HEAD_MAX;
}

void
http_input_read(struct http_input *input, int fd)
{
	char bytes[HTTP_HEAD_MAX];
	ssize_t count = read(fd, bytes, sizeof(bytes) - input->in.len);

	if (count > 0)
		buf_add(&input->in, (struct span){bytes, (size_t)count});
	else if (count == 0 || (errno != EAGAIN && errno != EINTR))
		input->at_end = true;
}

/* An idle connection holds no buffer. */
static void
consume(struct http_input *input, size_t count)
{
	buf_drop(&input->in, count);
	if (input->in.len == 0)
		buf_free(&input->in);
}

void
http_input_discard(struct http_input *input)
{
	buf_free(&input->in);
	input->scanned = 0;
}

enum http_input_step
http_input_head(struct http_input *input, struct http_fault *fault)
{
	struct span in = buf_span(&input->in);
	size_t len = http_head_length(in, input->scanned);

	input->scanned = len > 0 ? 0 : in.len;
	if (len == 0 && in.len < HTTP_HEAD_MAX)
		return INPUT_PARTIAL;
	if (len == 0) {
		*fault = (struct http_fault){
			STATUS_HEAD_TOO_LARGE,
			"the headers are larger than 16 KiB"};
		return INPUT_FAULT;
	}
	buf_add(&input->text, (struct span){in.data, len});
	consume(input, len);
	*fault = http_head_parse(buf_span(&input->text), &input->head);
	if (fault->why != NULL)
		return INPUT_FAULT;
	input->framing = http_body_start(&input->head);
	return INPUT_WHOLE;
}

/* Whether what has come and what has been announced exceed max. */
static bool
exceeds(const struct http_input *input, size_t max)
{
	return input->framing.left > max - input->body.len;
}

enum http_input_step
http_input_body(struct http_input *input, struct http_fault *fault)
{
	struct span rest = buf_span(&input->in);
	size_t max =
		input->share.bytes > 0 ? input->share.bytes : SMALL_BODY_MAX;

	*fault = http_body_take(&input->framing, &rest, &input->body, max);
	consume(input, input->in.len - rest.len);
	if (fault->why != NULL)
		return INPUT_FAULT;
	if (input->framing.next == BODY_WHOLE)
		return INPUT_WHOLE;
	return exceeds(input, max) ? INPUT_LARGE : INPUT_PARTIAL;
}

struct http_fault
http_input_check_size(const struct http_input *input)
{
	if (exceeds(input, RPC_MESSAGE_MAX))
		return (struct http_fault){STATUS_BODY_TOO_LARGE,
		                           "the message is larger than 16 MiB"};
	return (struct http_fault){0};
}

bool
http_input_reserve(struct http_input *input)
{
	size_t wanted = input->head.chunked ? RPC_MESSAGE_MAX
	                                    : (size_t)input->head.length;

	if (!budget_take(&input->share, wanted))
		return false;
	buf_room(&input->body, wanted - input->body.len);
	return true;
}

struct buf
http_input_steal_body(struct http_input *input)
{
	struct buf body = input->body;

	if (input->share.bytes > 0)
		budget_set(&input->share, body.len);
	input->body = (struct buf){0};
	return body;
}

bool
http_input_has_unread_body(const struct http_input *input)
{
	const struct http_body *framing = &input->framing;

	return framing->next != BODY_WHOLE &&
	       (framing->chunked || framing->left > 0);
}

void
http_input_end_request(struct http_input *input)
{
	budget_set(&input->share, 0);
	buf_free(&input->text);
	buf_free(&input->body);
	input->head = (struct http_head){0};
	input->framing = (struct http_body){0};
}
