/* A growing byte buffer. {0} is an empty one. */
#ifndef ATLAS_BASE_BUF_H
#define ATLAS_BASE_BUF_H

#include "atlas/base/cleanup.h"
#include "atlas/base/span.h"

#include <stdarg.h>

struct buf {
	char *data;
	size_t len;
	size_t cap;
};

#define auto_buf CLEANUP(buf_free)

void buf_free(struct buf *buf);
void buf_grow(struct buf *buf, size_t room);

/* Returns room for that many bytes and a NUL; the caller then adds to len. */
static inline char *
buf_room(struct buf *buf, size_t room)
{
	if (buf->data == NULL || buf->cap - buf->len <= room)
		buf_grow(buf, room);
	return buf->data + buf->len;
}

static inline void
buf_add(struct buf *buf, struct span bytes)
{
	if (bytes.len == 0)
		return;
	memcpy(buf_room(buf, bytes.len), bytes.data, bytes.len);
	buf->len += bytes.len;
}

static inline void
buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, span_of(text));
}

static inline void
buf_putc(struct buf *buf, char c)
{
	*buf_room(buf, 1) = c;
	buf->len++;
}

static inline struct span
buf_span(const struct buf *buf)
{
	return (struct span){buf->data != NULL ? buf->data : "", buf->len};
}

void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
void buf_vprintf(struct buf *buf, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

/* In a variadic function: appends its last named parameter and the rest. */
#define buf_add_formatted(buf, format)               \
	({                                           \
		va_list args_;                       \
		va_start(args_, format);             \
		buf_vprintf((buf), (format), args_); \
		va_end(args_);                       \
	})

/* In decimal, for where printf() would be much of the work. */
void buf_add_number(struct buf *buf, uint64_t number);

/* Adds an item to a list, after the separator unless the buffer is empty. */
void buf_join(struct buf *buf, const char *separator, const char *item);

/* Appends an amount of memory, as in "512 MB" or "1.5 GB". */
void buf_add_size(struct buf *buf, uint64_t bytes);

/* Removes the first count bytes. */
void buf_drop(struct buf *buf, size_t count);

/* Gives back the memory of a long-lived buffer that is empty and once grew. */
void buf_relax(struct buf *buf);

/* The contents as a string, valid until the buffer changes. */
const char *buf_string(struct buf *buf);

/* The contents as a string that the caller frees; the buffer is left empty. */
char *buf_take(struct buf *buf);

#endif
