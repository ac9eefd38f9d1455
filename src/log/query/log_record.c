#include "atlas/reader/log_reply.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "atlas/log/block_index.h"

#define DEFAULT_BYTES 40000
#define ASKED_BYTES (256 << 10)
#define LINE_CHARACTERS 2000
#define CLIPPED "… [clipped]"
#define GAP "--"

#define LEFT_OUT "(%zu earlier line%s left out to fit %zu bytes; %s)\n"
#define REMEDY "raise max_bytes or narrow the request"

struct place {
	struct log_file *log;
	size_t offset;
};

size_t
log_reply_max_bytes(const struct call *call, const char *count_name)
{
	bool asked = json_object_get(call->args, count_name) != NULL;

	return (size_t)json_get_int(call->args, "max_bytes",
	                            asked ? ASKED_BYTES : DEFAULT_BYTES);
}

void
log_reply_add_text(struct buf *out, struct span text)
{
	struct span shown = utf8_prefix(text, LINE_CHARACTERS);

	utf8_repair(out, shown);
	if (shown.len < text.len)
		buf_puts(out, CLIPPED);
}

/* Only commands can ask for whole lines: no tool lists that argument. */
static void
add_text_for(struct buf *out, const struct call *call, struct span text)
{
	if (text.len > LINE_CHARACTERS &&
	    json_get_bool(call->args, "whole_lines"))
		utf8_repair(out, text);
	else
		log_reply_add_text(out, text);
}

void
log_reply_clip(struct buf *out, size_t len)
{
	if (out->len <= len)
		return;
	out->len = len - strlen(CLIPPED);
	while ((out->data[out->len] & 0xc0) == 0x80)
		out->len--;
	buf_puts(out, CLIPPED);
}

size_t
log_reply_add_line(struct buf *out, const struct call *call,
                   struct log_file *log, size_t offset)
{
	auto_buf struct buf scratch = {0};

	buf_putc(out, '[');
	utf8_repair(out, span_of(log->stem));
	buf_printf(out, "%s:%zu] ", log->previous ? " (prev run)" : "",
	           index_lines_before(log, offset) + 1);

	struct log_line line = call->unmasked
	                               ? log_line_at(log, offset)
	                               : log_line_masked(log, offset, &scratch);
	add_text_for(out, call, line.text);
	return line.next;
}

void
log_reply_free(struct log_reply *reply)
{
	buf_free(&reply->lines);
	free(reply->ends);
}

static size_t
start_of(const struct log_reply *reply, size_t line)
{
	return line > 0 ? reply->ends[line - 1] : 0;
}

static struct span
line_of(const struct log_reply *reply, size_t line)
{
	return span_between(reply->lines.data + start_of(reply, line),
	                    reply->lines.data + reply->ends[line]);
}

/* Whether more lines than fit are in hand: further ones are only counted. */
static bool
is_over(const struct log_reply *reply)
{
	return reply->lines.len > reply->max_bytes + 1;
}

static void
end_line(struct log_reply *reply)
{
	buf_putc(&reply->lines, '\n');
	*array_push(reply->ends, reply->count) = reply->lines.len;
}

void
log_reply_prepend(struct log_reply *reply, struct log_file *log, size_t offset)
{
	if (is_over(reply)) {
		reply->left_out++;
		return;
	}
	log_reply_add_line(&reply->lines, reply->call, log, offset);
	end_line(reply);
}

void
log_reply_prepend_text(struct log_reply *reply, struct span text)
{
	if (is_over(reply)) {
		reply->left_out++;
		return;
	}
	add_text_for(&reply->lines, reply->call, text);
	end_line(reply);
}

void
log_reply_prepend_gap(struct log_reply *reply)
{
	if (!is_over(reply))
		log_reply_prepend_text(reply, SPAN(GAP));
}

static const char *
remedy_of(const struct log_reply *reply)
{
	return reply->remedy != NULL ? reply->remedy : REMEDY;
}

size_t
log_reply_room(const struct log_reply *reply)
{
	const size_t digits = 16;

	return reply->max_bytes - sizeof(LEFT_OUT) - digits -
	       strlen(remedy_of(reply));
}

/* Drops the oldest lines until the notice fits too, but never the newest. */
static void
cut_to_fit(struct log_reply *reply)
{
	size_t room = log_reply_room(reply);

	while (reply->count > 1 && reply->ends[reply->count - 1] > room)
		reply->left_out +=
			!span_is(line_of(reply, --reply->count), GAP "\n");
	if (reply->ends[0] > room) {
		log_reply_clip(&reply->lines, room - 1);
		reply->count = 0;
		end_line(reply);
	}
}

void
log_reply_finish(struct log_reply *reply, const char *if_empty, struct buf *out)
{
	if (reply->count == 0) {
		buf_puts(out, if_empty);
		return;
	}
	if (is_over(reply))
		cut_to_fit(reply);
	if (reply->left_out > 0)
		buf_printf(out, LEFT_OUT, reply->left_out,
		           reply->left_out == 1 ? "" : "s", reply->max_bytes,
		           remedy_of(reply));
	buf_room(out, reply->lines.len);
	for (size_t i = reply->count; i-- > 0;)
		buf_add(out, line_of(reply, i));
	out->len--;
}

size_t *
log_reply_hit_lines(const struct scan_hit *hit, size_t *count)
{
	const struct record *record = &hit->record;
	size_t *offsets = NULL;

	*count = 0;
	if (record->level == LEVEL_NONE) {
		*array_push(offsets, *count) = record->head;
		return offsets;
	}
	for (size_t at = record->start;
	     at < record->end && !hit->log->changed;) {
		struct log_line line = log_line_at(hit->log, at);

		if (record_holds(record, line.text))
			*array_push(offsets, *count) = at;
		at = line.next;
	}
	return offsets;
}

/*
 * Scanning ends before numbering begins. A scan counts the lines that it
 * passes, so the other order would read the same blocks twice.
 */
bool
log_reply_prepend_scan(struct log_reply *reply, struct scan *scan, size_t lines,
                       struct error *err)
{
	auto_free struct place *places = NULL;
	size_t kept = 0, could_fit = reply->max_bytes / strlen("[a:1] ");

	for (struct scan_hit hit; lines > 0 && scan_next(scan, &hit, err);) {
		size_t count;
		auto_free size_t *offsets = log_reply_hit_lines(&hit, &count);

		for (; count > 0 && lines > 0; count--, lines--)
			if (kept < could_fit)
				*array_push(places, kept) = (struct place){
					hit.log, offsets[count - 1]};
			else
				reply->left_out++;
	}
	for (size_t i = 0; i < kept && err->text == NULL; i++)
		log_reply_prepend(reply, places[i].log, places[i].offset);
	return err->text == NULL;
}
