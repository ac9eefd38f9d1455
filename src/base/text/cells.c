#include "atlas/base/cells.h"
#include "atlas/base/utf8.h"

#include <langinfo.h>
#include <locale.h>

#define TAB_WIDTH 4
#define REPLACEMENT 0xfffd

/*
 * Joiners, selectors and direction marks. They reorder or merge their
 * neighbours, and terminals disagree on how wide the result is.
 */
static const struct {
	uint32_t first;
	uint32_t last;
} invisible[] = {
	{0x00ad, 0x00ad}, {0x061c, 0x061c},   {0x200b, 0x200f},
	{0x2028, 0x202e}, {0x2060, 0x206f},   {0xfe00, 0xfe0f},
	{0xfeff, 0xfeff}, {0x1f3fb, 0x1f3ff}, {0xe0000, 0xe0fff},
};

bool
cells_init(void)
{
	const char *name = setlocale(LC_CTYPE, "");
	const char *forced = getenv("LC_ALL");

	/* Containers and ssh sessions often lack the user's own locale. */
	if (name == NULL ||
	    (strcmp(name, "C") == 0 && (forced == NULL || *forced == '\0')))
		setlocale(LC_CTYPE, "C.UTF-8");
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

struct cell
cells_next(struct span *text)
{
	uint32_t point = (unsigned char)text->data[0];
	size_t len = point < 0x80 ? 1 : utf8_decode(*text, &point);

	*text = span_skip(*text, len > 0 ? len : 1);
	if (len == 0)
		point = REPLACEMENT;
	if (point >= ' ' && point <= '~')
		return (struct cell){.glyph = (wchar_t)point, .width = 1};
	if (point == '\t' || point == '\n')
		return (struct cell){.glyph = ' ',
		                     .width = point == '\t' ? TAB_WIDTH : 1};
	for (size_t i = 0; i < ARRAY_LEN(invisible); i++)
		if (point >= invisible[i].first && point <= invisible[i].last)
			return (struct cell){0};

	int width = point >= 0xa0 ? wcwidth((wchar_t)point) : -1;
	if (width >= 0)
		return (struct cell){.glyph = (wchar_t)point, .width = width};
	return (struct cell){.glyph = wcwidth(REPLACEMENT) == 1 ? REPLACEMENT
	                                                        : '?',
	                     .width = 1};
}

int
cells_width(struct span text)
{
	int width = 0;

	while (text.len > 0)
		width += cells_next(&text).width;
	return width;
}

struct span
cells_fit(struct span text, int width)
{
	struct span rest = text;
	const char *end = text.data;

	while (rest.len > 0 && (width -= cells_next(&rest).width) >= 0)
		end = rest.data;
	return span_between(text.data, end);
}

struct span
cells_wrap(struct span *text, int width)
{
	struct span row = cells_fit(*text, width);

	if (row.len == 0 && text->len > 0) {
		struct span rest = *text;

		cells_next(&rest);
		row = span_between(text->data, rest.data);
	} else if (row.len < text->len) {
		const char *space = memrchr(row.data + row.len / 2, ' ',
		                            row.len - row.len / 2);

		if (space != NULL)
			row = span_between(row.data, space + 1);
	}
	*text = span_skip(*text, row.len);
	return row;
}
