#include "atlas/base/json.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/utf8.h"

#include <endian.h>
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
	const json_t *value = json_object_get(object, key);
	const char *text = json_string_value(value);

	return text != NULL && strlen(text) == json_string_length(value) ? text
	                                                                 : NULL;
}

const char *
json_get_text(const json_t *object, const char *key)
{
	const char *text = json_get_string(object, key);

	return text != NULL ? text : "";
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

#define BLOCK 16
#define ESCAPE_MAX (sizeof("\\u0000") - 1)

/* How many of a block's first bytes are ASCII that needs no escape. */
static size_t
plain_length(const char *text)
{
	signed char block __attribute__((vector_size(BLOCK)));
	uint64_t halves[2];

	memcpy(&block, text, sizeof(block));
	block = (block < ' ') | (block == '"') | (block == '\\');
	memcpy(halves, &block, sizeof(halves));
	if (halves[0] != 0)
		return (size_t)__builtin_ctzll(le64toh(halves[0])) / 8;
	if (halves[1] != 0)
		return 8 + (size_t)__builtin_ctzll(le64toh(halves[1])) / 8;
	return BLOCK;
}

/*
 * Moves plain text to *end, a block at most: to copy too much is quicker than
 * to copy just enough. False if a character is next that it cannot move.
 */
static inline bool
move_plain(char **end, struct span *text)
{
	if (text->len <= BLOCK)
		return false;

	size_t len = plain_length(text->data);
	memcpy(*end, text->data, BLOCK);
	*end += len;
	*text = (struct span){text->data + len, text->len - len};
	return len == BLOCK;
}

/* Moves one character from text to the end of a string, and returns that. */
static char *
write_character(char *end, struct span *text)
{
	static const char letters[0x80] = {['"'] = '"',
	                                   ['\\'] = '\\',
	                                   ['\n'] = 'n',
	                                   ['\r'] = 'r',
	                                   ['\t'] = 't'};
	unsigned char first = (unsigned char)text->data[0];
	size_t len = 1;
	uint32_t point;

	if (first < sizeof(letters) && letters[first] != '\0') {
		*end++ = '\\';
		*end++ = letters[first];
	} else if (first < ' ') {
		end += snprintf(end, ESCAPE_MAX + 1, "\\u%04x", first);
	} else if ((len = utf8_decode(*text, &point)) > 0) {
		end = mempcpy(end, text->data, len);
	} else {
		end = stpcpy(end, UTF8_REPLACEMENT);
		len = 1;
	}
	*text = (struct span){text->data + len, text->len - len};
	return end;
}

/* Takes four hex digits off text; more than 0xffff if there are none. */
static uint32_t
take_unit(struct span *text)
{
	char digits[5] = "";

	if (text->len < 6 || !span_starts(*text, "\\u"))
		return UINT32_MAX;
	memcpy(digits, text->data + 2, 4);
	*text = span_skip(*text, 6);
	return strspn(digits, "0123456789abcdefABCDEF") == 4
	               ? (uint32_t)strtoul(digits, NULL, 16)
	               : UINT32_MAX;
}

/* For \uXXXX, or two that are a surrogate pair. NULL if it is invalid. */
static char *
read_point(char *end, struct span *text)
{
	uint32_t point = take_unit(text);

	if (point >= 0xd800 && point < 0xdc00) {
		uint32_t low = take_unit(text);

		if (low < 0xdc00 || low >= 0xe000)
			return NULL;
		point = 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
	} else if (point > 0xffff || (point >= 0xdc00 && point < 0xe000)) {
		return NULL;
	}
	return end + utf8_encode(point, end);
}

/* The reverse of write_character(). NULL if the character is invalid. */
static char *
read_character(char *end, struct span *text)
{
	static const char meanings[0x100] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
	uint32_t point;
	size_t len = 2;

	if (text->data[0] == '\\' && text->len >= 2) {
		*end = meanings[(unsigned char)text->data[1]];
		if (*end == '\0')
			return read_point(end, text);
		end++;
	} else if ((len = utf8_decode(*text, &point)) > 0 && point >= ' ' &&
	           point != '"' && point != '\\') {
		end = mempcpy(end, text->data, len);
	} else {
		return NULL;
	}
	*text = (struct span){text->data + len, text->len - len};
	return end;
}

bool
json_read_string(struct span inside, struct buf *out)
{
	char *end = buf_room(out, inside.len);

	while (end != NULL && inside.len > 0)
		if (!move_plain(&end, &inside))
			end = read_character(end, &inside);
	if (end != NULL)
		out->len = (size_t)(end - out->data);
	return end != NULL;
}

void
json_write_string(struct buf *out, struct span bytes)
{
	buf_room(out, bytes.len + bytes.len / 4 + 2);
	buf_putc(out, '"');
	while (bytes.len > 0) {
		char *end = buf_room(out, BLOCK + ESCAPE_MAX);

		if (!move_plain(&end, &bytes))
			end = write_character(end, &bytes);
		out->len = (size_t)(end - out->data);
	}
	buf_putc(out, '"');
}
