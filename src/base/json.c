#include "atlas/base/json.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/utf8.h"

#include <sys/random.h>

void
json_init(void)
{
	size_t seed;

	if (getrandom(&seed, sizeof(seed), 0) != sizeof(seed))
		fatal("cannot get random bytes: %s", strerror(errno));
	json_object_seed(seed | 1);
	json_set_alloc_funcs(xmalloc, free);
}

json_t *
json_read_object(int fd, size_t max, struct error *err)
{
	auto_buf struct buf text = {0};
	json_error_t why;

	if (!io_read_all(fd, max, &text)) {
		error_sys(err, "cannot read it");
		return NULL;
	}

	json_auto_t *value = json_loadb(text.data, text.len, 0, &why);
	if (json_is_object(value))
		return steal(&value);
	/* jansson's own text quotes the input, which may hold a secret. */
	if (value == NULL)
		error_set(err, "invalid JSON at line %d, column %d", why.line,
		          why.column);
	else
		error_set(err, "not a JSON object");
	return NULL;
}

const char *
json_get_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

int64_t
json_get_int(const json_t *object, const char *key, int64_t absent)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? json_integer_value(value) : absent;
}

bool
json_get_bool(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_true(value);
}

json_t *
json_from_bytes(struct span bytes)
{
	auto_buf struct buf text = {0};

	utf8_repair(&text, bytes);
	return json_stringn_nocheck(buf_span(&text).data, text.len);
}

json_t *
json_from_text(const char *text)
{
	return text != NULL ? json_from_bytes(span_of(text)) : json_null();
}

static int
add_chunk(const char *data, size_t len, void *out)
{
	buf_add(out, (struct span){data, len});
	return 0;
}

void
json_write(struct buf *out, const json_t *value, size_t flags)
{
	if (json_dump_callback(value, add_chunk, out, flags | JSON_ENCODE_ANY))
		fatal("cannot write a JSON value");
}

static bool
is_plain(signed char c)
{
	return c >= ' ' && c != '"' && c != '\\';
}

/* The length of the ASCII that text starts with and that needs no escape. */
static size_t
plain_length(struct span text)
{
	size_t len = 0;

	for (; len + 16 <= text.len; len += 16) {
		signed char block __attribute__((vector_size(16)));
		uint64_t halves[2];

		memcpy(&block, text.data + len, sizeof(block));
		block = (block < ' ') | (block == '"') | (block == '\\');
		memcpy(halves, &block, sizeof(halves));
		if ((halves[0] | halves[1]) != 0)
			break;
	}
	while (len < text.len && is_plain((signed char)text.data[len]))
		len++;
	return len;
}

/* Appends the one character that text starts with; returns its length. */
static size_t
write_special(struct buf *out, struct span text)
{
	uint32_t point;
	size_t len = utf8_decode(text, &point);

	if (len == 0)
		buf_puts(out, UTF8_REPLACEMENT);
	else if (len > 1)
		buf_add(out, (struct span){text.data, len});
	else if (point == '\n')
		buf_puts(out, "\\n");
	else if (point == '"')
		buf_puts(out, "\\\"");
	else if (point == '\\')
		buf_puts(out, "\\\\");
	else if (point == '\t')
		buf_puts(out, "\\t");
	else
		buf_printf(out, "\\u%04x", point);
	return len > 0 ? len : 1;
}

void
json_write_string(struct buf *out, struct span bytes)
{
	buf_room(out, bytes.len + bytes.len / 8 + 2);
	buf_putc(out, '"');
	while (bytes.len > 0) {
		size_t len = plain_length(bytes);

		buf_add(out, (struct span){bytes.data, len});
		bytes = span_skip(bytes, len);
		if (bytes.len > 0)
			bytes = span_skip(bytes, write_special(out, bytes));
	}
	buf_putc(out, '"');
}
