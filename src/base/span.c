#include "atlas/base/span.h"

static bool
is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

struct span
span_trim(struct span span)
{
	while (span.len > 0 && is_space(span.data[0]))
		span = span_skip(span, 1);
	while (span.len > 0 && is_space(span.data[span.len - 1]))
		span.len--;
	return span;
}

bool
span_split(struct span *rest, char separator, struct span *field)
{
	if (rest->len == 0)
		return false;

	const char *at = memchr(rest->data, separator, rest->len);
	*field = at != NULL ? span_between(rest->data, at) : *rest;
	*rest = span_skip(*rest, field->len + 1);
	return true;
}

struct span
span_after_line(struct span lines)
{
	span_split(&lines, '\n', &(struct span){0});
	return lines;
}

bool
span_listed(struct span word, const char *list)
{
	for (struct span rest = span_of(list), item;
	     span_split(&rest, ' ', &item);)
		if (item.len > 0 && item.len == word.len &&
		    memcmp(item.data, word.data, word.len) == 0)
			return true;
	return false;
}

int
compare_strings(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

bool
span_to_u64(struct span span, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < span.len; i++) {
		unsigned digit = (unsigned)(span.data[i] - '0');

		if (digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, digit, value))
			return false;
	}
	return span.len > 0;
}

/* FNV-1a. */
uint64_t
span_hash(struct span span)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < span.len; i++)
		hash = (hash ^ (unsigned char)span.data[i]) * 0x100000001b3;
	return hash;
}
