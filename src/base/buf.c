#include "atlas/base/buf.h"
#include "atlas/base/alloc.h"

#include <stdio.h>

void
buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){0};
}

void
buf_grow(struct buf *buf, size_t room)
{
	if (room > SIZE_MAX / 4 - buf->len)
		fatal("out of memory");

	size_t needed = buf->len + room + 1;
	size_t doubled = buf->cap > 0 ? buf->cap * 2 : 128;

	buf->cap = needed > doubled ? needed : doubled;
	buf->data = xreallocarray(buf->data, buf->cap, 1);
}

void
buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	for (size_t room = 64;;) {
		char *end = buf_room(buf, room);
		size_t spare = buf->cap - buf->len;
		va_list copy;

		va_copy(copy, args);
		int len = vsnprintf(end, spare, format, copy);
		va_end(copy);
		if (len < 0)
			fatal("cannot format \"%s\"", format);
		room = (size_t)len;
		if (room < spare) {
			buf->len += room;
			return;
		}
	}
}

void
buf_printf(struct buf *buf, const char *format, ...)
{
	buf_add_formatted(buf, format);
}

void
buf_add_number(struct buf *buf, uint64_t number)
{
	if (number >= 10)
		buf_add_number(buf, number / 10);
	buf_putc(buf, (char)('0' + number % 10));
}

void
buf_join(struct buf *buf, const char *separator, const char *item)
{
	if (buf->len > 0)
		buf_puts(buf, separator);
	buf_puts(buf, item);
}

void
buf_add_size(struct buf *buf, uint64_t bytes)
{
	double megabytes = (double)bytes / (1 << 20);

	if (megabytes >= 1024)
		buf_printf(buf, "%.1f GB", megabytes / 1024);
	else
		buf_printf(buf, "%.0f MB", megabytes);
}

void
buf_drop(struct buf *buf, size_t count)
{
	buf->len -= count;
	if (count > 0 && buf->len > 0)
		memmove(buf->data, buf->data + count, buf->len);
}

void
buf_relax(struct buf *buf)
{
	if (buf->len == 0 && buf->cap > (1 << 20))
		buf_free(buf);
}

const char *
buf_string(struct buf *buf)
{
	*buf_room(buf, 0) = '\0';
	return buf->data;
}

char *
buf_take(struct buf *buf)
{
	buf_string(buf);
	buf->len = buf->cap = 0;
	return steal(&buf->data);
}
