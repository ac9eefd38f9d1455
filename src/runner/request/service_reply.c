#include "runner/request/service_reply.h"
#include "atlas/base/ascii.h"
#include "atlas/base/utf8.h"
#include "atlas/log/mask_by_shape.h"

#include <inttypes.h>

/* More is read than is shown, so that a secret across the cut is seen whole. */
#define RECEIVED_MAX (256 << 10)
#define HEAD_SHOWN 3000
#define BODY_SHOWN 16000
#define UNTIL_CLOSED (UINT64_C(1) << 31)
#define STATUS_SWITCHING 101
#define STATUS_NOT_MODIFIED 304

#define DULL_HEADERS \
	"connection content-length date etag keep-alive transfer-encoding "

void
service_reply_free(struct service_reply *reply)
{
	buf_free(&reply->input);
	buf_free(&reply->head);
	buf_free(&reply->body);
}

static void
take_header(struct service_reply *reply, struct span line)
{
	struct span value = line, name;

	if (!span_split(&value, ':', &name))
		return;
	value = span_trim(value);
	if (http_is(name, "content-length"))
		reply->has_length = span_to_u64(value, &reply->length);
	else if (http_is(name, "transfer-encoding"))
		reply->framing.chunked = http_is(
			ascii_take_last(value, ASCII_LETTER), "chunked");
	else if (http_is(name, "content-encoding"))
		reply->is_encoded = !http_is(value, "identity");
	else if (http_is(name, "content-type"))
		reply->is_stream = ascii_starts(value, "text/event-stream");
	if (!ascii_listed(name, DULL_HEADERS)) {
		buf_putc(&reply->head, '\n');
		buf_add(&reply->head, line);
	}
}

static void
begin_body(struct service_reply *reply)
{
	struct http_body *framing = &reply->framing;

	reply->has_length &= !framing->chunked;
	if (reply->to_head || reply->status == STATUS_SWITCHING ||
	    reply->status == STATUS_NO_CONTENT ||
	    reply->status == STATUS_NOT_MODIFIED)
		framing->next = BODY_WHOLE;
	else if (!framing->chunked)
		*framing = (struct http_body){
			.next = BODY_DATA,
			.left = reply->has_length &&
		                                reply->length < UNTIL_CLOSED
		                        ? reply->length
		                        : UNTIL_CLOSED};
}

/* Lines may end in a bare newline here, as a hand-written server's do. */
static bool
take_head(struct service_reply *reply, struct span *input)
{
	struct span with_cr = ascii_before(*input, "\n\r\n"),
		    bare = ascii_before(*input, "\n\n");
	struct span head = with_cr.len < bare.len ? with_cr : bare, line;
	const char *pattern = "HTTP/1.# ###";
	uint64_t status;

	reply->is_garbled =
		input->len >= strlen(pattern)
			? !ascii_fits(*input, pattern) || input->data[9] == '0'
			: input->len > 0 && input->data[0] != 'H';
	if (reply->is_garbled || head.len == input->len ||
	    head.len < strlen(pattern))
		return false;
	*input = span_skip(*input, head.len + (with_cr.len < bare.len ? 3 : 2));
	span_to_u64((struct span){head.data + 9, 3}, &status);
	if (status < STATUS_OK && status != STATUS_SWITCHING)
		return true;
	reply->status = (int)status;
	span_split(&head, '\n', &line);
	buf_puts(&reply->head, "HTTP");
	buf_add(&reply->head, span_skip(span_trim(line), strlen("HTTP/1.1")));
	while (span_split(&head, '\n', &line))
		take_header(reply, span_trim(line));
	begin_body(reply);
	return true;
}

bool
service_reply_take(struct service_reply *reply, struct span bytes)
{
	buf_add(&reply->input, bytes);
	reply->received += bytes.len;

	struct span input = buf_span(&reply->input);
	while (reply->status == 0 && take_head(reply, &input))
		continue;
	if (reply->status != 0)
		reply->is_garbled = http_body_take(&reply->framing, &input,
		                                   &reply->body, SIZE_MAX)
		                            .why != NULL;
	buf_drop(&reply->input, reply->input.len - input.len);
	return !reply->is_garbled && !service_reply_is_whole(reply) &&
	       !service_reply_is_full(reply);
}

void
service_reply_end(struct service_reply *reply)
{
	if (reply->status != 0 && !reply->framing.chunked && !reply->has_length)
		reply->framing.next = BODY_WHOLE;
}

bool
service_reply_is_whole(const struct service_reply *reply)
{
	return reply->status != 0 && reply->framing.next == BODY_WHOLE;
}

bool
service_reply_is_full(const struct service_reply *reply)
{
	return reply->received >= RECEIVED_MAX;
}

/* Returns whether all of it was appended. */
static bool
add_masked(struct span text, size_t max, const struct secret_set *secrets,
           bool by_shape_too, struct buf *out)
{
	auto_buf struct buf by_value = {0}, valid = {0}, by_shape = {0};

	utf8_repair(&valid, secret_set_mask(secrets, text, &by_value));
	if (by_shape_too)
		mask_text(&by_shape, buf_span(&valid));
	text = buf_span(by_shape_too ? &by_shape : &valid);
	utf8_repair(out, utf8_within(text, max));
	return text.len <= max;
}

static bool
is_binary(struct span body)
{
	size_t controls = 0;

	for (size_t i = 0; i < body.len; i++)
		controls += (unsigned char)body.data[i] < '\t';
	return controls * 100 > body.len ||
	       memchr(body.data, '\0', body.len) != NULL;
}

void
service_reply_write(const struct service_reply *reply,
                    const struct secret_set *secrets, bool by_shape_too,
                    struct buf *out)
{
	struct span body = buf_span(&reply->body);
	bool is_whole = service_reply_is_whole(reply);
	auto_buf struct buf size = {0};

	if (!add_masked(buf_span(&reply->head), HEAD_SHOWN, secrets,
	                by_shape_too, out))
		buf_puts(out, "\n[more headers left out]");
	if (reply->to_head && reply->has_length)
		buf_printf(out, "\nContent-Length: %" PRIu64, reply->length);
	if (body.len == 0)
		return;
	buf_printf(&size, "%s%" PRIu64 " bytes",
	           is_whole || reply->has_length ? "" : "at least ",
	           reply->has_length ? reply->length : body.len);
	buf_puts(out, "\n\n");
	if (reply->is_encoded || is_binary(body)) {
		buf_printf(out, "[%s that are not text]", buf_string(&size));
		return;
	}
	if (!is_whole)
		body.len -= secret_set_unfinished(secrets, body, true);
	while (span_ends(body, "\n") || span_ends(body, "\r"))
		body.len--;
	if (!add_masked(body, BODY_SHOWN, secrets, by_shape_too, out) ||
	    (!is_whole && service_reply_is_full(reply)))
		buf_printf(out, "\n[truncated: the body has %s]",
		           buf_string(&size));
}
