#include "atlas/privsep/message.h"

enum message_parse
message_take(struct span *bytes, struct message *message)
{
	struct message_header header;

	if (bytes->len < sizeof(header))
		return MESSAGE_PARTIAL;
	memcpy(&header, bytes->data, sizeof(header));
	if (header.len > MESSAGE_MAX || header.type < MSG_CALL ||
	    header.type > MSG_ROOTS)
		return MESSAGE_INVALID;
	if (bytes->len - sizeof(header) < header.len)
		return MESSAGE_PARTIAL;
	*message = (struct message){
		.type = (enum message_type)header.type,
		.id = header.id,
		.body = {bytes->data + sizeof(header), header.len},
	};
	*bytes = span_skip(*bytes, sizeof(header) + header.len);
	return MESSAGE_WHOLE;
}

struct message_header
message_header(struct message message)
{
	return (struct message_header){.len = (uint32_t)message.body.len,
	                               .type = message.type,
	                               .id = message.id};
}

void
call_body_write(struct buf *out, struct call_body call)
{
	buf_puts(out, call.name);
	buf_putc(out, '\0');
	buf_add(out, call.args);
	buf_putc(out, '\0');
	buf_add(out, call.context);
}

bool
call_body_parse(struct span body, struct call_body *call)
{
	struct span name;

	if (!span_split(&body, '\0', &name) ||
	    !span_split(&body, '\0', &call->args) || body.len == 0)
		return false;
	call->name = name.data;
	call->context = body;
	return memchr(body.data, '\0', body.len) == NULL;
}

void
answer_write(struct buf *out, const struct error *err)
{
	buf_printf(out, "%c%s%c%s%c%s", (int)err->kind,
	           err->subject != NULL ? err->subject : "", '\0',
	           err->detail != NULL ? err->detail : "", '\0', err->text);
}

bool
answer_parse(struct message message, struct answer *answer)
{
	struct span body = message.body;

	*answer =
		(struct answer){.ok = message.type == MSG_RESULT, .text = body};
	if (message.type != MSG_FAILED || body.len == 0 ||
	    (uint8_t)body.data[0] >= ERROR_KIND_COUNT)
		return answer->ok;
	answer->kind = (enum error_kind)body.data[0];
	answer->text = span_skip(body, 1);
	return span_split(&answer->text, '\0', &answer->subject) &&
	       span_split(&answer->text, '\0', &answer->detail);
}
