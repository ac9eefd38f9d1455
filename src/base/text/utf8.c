#include "atlas/base/utf8.h"

size_t
utf8_decode(struct span text, uint32_t *point)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text.data;

	if (text.len == 0)
		return 0;
	*point = bytes[0];
	if (*point < 0x80)
		return 1;

	size_t len = *point >= 0xf0 ? 4 : *point >= 0xe0 ? 3 : 2;
	if (*point < 0xc2 || *point > 0xf4 || len > text.len)
		return 0;
	*point &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3fU);
	}
	bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
	return *point < least[len] || *point > 0x10ffff || surrogate ? 0 : len;
}

size_t
utf8_encode(uint32_t point, char *out)
{
	static const unsigned char leads[UTF8_MAX] = {0x00, 0xc0, 0xe0, 0xf0};
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	size_t len = 0;

	out[len++] = (char)(leads[more] | point >> (6 * more));
	while (more-- > 0)
		out[len++] = (char)(0x80 | (point >> (6 * more) & 0x3f));
	return len;
}

void
utf8_add(struct buf *out, uint32_t point)
{
	size_t len = utf8_encode(point, buf_room(out, UTF8_MAX));

	out->len += len;
}

struct span
utf8_prefix(struct span text, size_t count)
{
	if (text.len <= count)
		return text;

	struct span rest = text;
	for (uint32_t point; count > 0 && rest.len > 0; count--) {
		size_t len = utf8_decode(rest, &point);

		rest = span_skip(rest, len > 0 ? len : 1);
	}
	return span_between(text.data, rest.data);
}

static bool
is_control(uint32_t point)
{
	return (point < ' ' && point != '\t' && point != '\n') ||
	       (point >= 0x7f && point <= 0x9f);
}

/* Most of a log, so it goes eight bytes at a time. It may stop early. */
static struct span
skip_printable_ascii(struct span text)
{
	const uint64_t ones = UINT64_MAX / 255;

	for (uint64_t word; text.len >= sizeof(word);
	     text = span_skip(text, sizeof(word))) {
		memcpy(&word, text.data, sizeof(word));
		if (((word - ones * ' ') | (word + ones) | word) & ones * 0x80)
			break;
	}
	return text;
}

static void
add_replacing(struct buf *out, struct span text, bool controls_too)
{
	const char *kept = text.data;

	while ((text = skip_printable_ascii(text)).len > 0) {
		uint32_t point;
		size_t len = utf8_decode(text, &point);
		struct span rest = span_skip(text, len > 0 ? len : 1);

		if (len == 0 || (controls_too && is_control(point))) {
			buf_add(out, span_between(kept, text.data));
			buf_puts(out, UTF8_REPLACEMENT);
			kept = rest.data;
		}
		text = rest;
	}
	buf_add(out, span_between(kept, text.data));
}

struct span
utf8_within(struct span text, size_t count)
{
	size_t len = count;

	if (count >= text.len)
		return text;
	while (len > 0 && count - len < UTF8_MAX - 1 &&
	       (text.data[len] & 0xc0) == 0x80)
		len--;
	return (struct span){text.data, len};
}

bool
utf8_is_valid(struct span text)
{
	uint32_t point;
	size_t len = 1;

	while (len > 0 && (text = skip_printable_ascii(text)).len > 0) {
		len = utf8_decode(text, &point);
		text = span_skip(text, len);
	}
	return text.len == 0;
}

void
utf8_repair(struct buf *out, struct span text)
{
	add_replacing(out, text, false);
}

void
utf8_printable(struct buf *out, struct span text)
{
	add_replacing(out, text, true);
}

void
utf8_print(FILE *to, const char *format, ...)
{
	auto_buf struct buf text = {0}, printable = {0};

	buf_add_formatted(&text, format);
	utf8_printable(&printable, buf_span(&text));
	fputs(buf_string(&printable), to);
}
