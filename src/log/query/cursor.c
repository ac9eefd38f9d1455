/*
 * A cursor is a row of numbers: the stem's length and bytes, the number of
 * marks, their fields, and a hash of the text so far. Each is in base 32, low
 * digit first, and its last digit is written from a second alphabet.
 */
#include "atlas/log/cursor.h"
#include "atlas/base/alloc.h"

#define BASE 32

static const char digits[2 * BASE] = "0123456789abcdefghijklmnopqrstuv"
				     "ABCDEFGHIJKLMNOPQRSTUVWXYZwxyz_-";

void
cursor_free(struct cursor *cursor)
{
	free(cursor->stem);
	free(cursor->marks);
	*cursor = (struct cursor){0};
}

static void
write_number(struct buf *out, uint64_t number)
{
	for (; number >= BASE; number /= BASE)
		buf_putc(out, digits[number % BASE]);
	buf_putc(out, digits[BASE + number]);
}

static uint64_t
checksum(struct span text)
{
	return span_hash(text) & 0xfffff;
}

void
cursor_write(struct buf *out, const struct cursor *cursor)
{
	struct span stem = span_of(cursor->stem != NULL ? cursor->stem : "");
	size_t start = out->len;

	write_number(out, stem.len);
	for (size_t i = 0; i < stem.len; i++)
		write_number(out, (unsigned char)stem.data[i]);
	write_number(out, cursor->count);
	for (size_t i = 0; i < cursor->count; i++) {
		write_number(out, cursor->marks[i].stem);
		write_number(out, cursor->marks[i].segment.run);
		write_number(out, cursor->marks[i].segment.part);
		write_number(out, cursor->marks[i].place);
		write_number(out, cursor->marks[i].previous);
		write_number(out, cursor->marks[i].lines);
	}
	write_number(out, checksum(span_skip(buf_span(out), start)));
}

/* Nonsense reads as some number: the caller checks by writing it all again. */
static uint64_t
read_number(struct span *rest)
{
	uint64_t number = 0;

	for (uint64_t weight = 1; rest->len > 0; weight *= BASE) {
		const char *digit =
			memchr(digits, rest->data[0], sizeof(digits));
		size_t value = digit != NULL ? (size_t)(digit - digits) : BASE;

		*rest = span_skip(*rest, 1);
		number += value % BASE * weight;
		if (value >= BASE)
			break;
	}
	return number;
}

bool
cursor_read(struct cursor *cursor, struct span text)
{
	auto_buf struct buf again = {0};
	struct span rest = text;

	*cursor = (struct cursor){0};
	for (uint64_t left = read_number(&rest); left > 0 && rest.len > 0;
	     left--)
		buf_putc(&again, (char)read_number(&rest));
	if (again.len > 0)
		cursor->stem = buf_take(&again);
	for (uint64_t left = read_number(&rest); left > 0 && rest.len > 0;
	     left--) {
		struct cursor_mark *mark =
			array_push(cursor->marks, cursor->count);

		mark->stem = (uint32_t)read_number(&rest);
		mark->segment.run = (uint32_t)read_number(&rest);
		mark->segment.part = (uint32_t)read_number(&rest);
		mark->place = (uint32_t)read_number(&rest);
		mark->previous = (uint16_t)read_number(&rest);
		mark->lines = read_number(&rest);
	}
	cursor_write(&again, cursor);
	return again.len == text.len &&
	       memcmp(again.data, text.data, text.len) == 0;
}
