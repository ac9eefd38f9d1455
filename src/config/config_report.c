#include "config/config_report.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/utf8.h"
#include "atlas/project/names.h"

#include <sys/param.h>

#define NAME_MAX_BYTES 32
#define NAME_MAX_DIGITS 2

struct origin {
	const void *member;
	const struct place *place;
	struct origin *older;
};

#define GUESS_MAX_BYTES 64

void
report_free(struct report *report)
{
	arena_free(&report->arena);
}

struct place *
report_step(struct report *report, const struct place *parent,
            struct position position, const char *key)
{
	struct place *place = arena_alloc(&report->arena, 1, sizeof(*place));

	*place = (struct place){
		.position = position, .parent = parent, .key = key};
	return place;
}

void
report_remember(struct report *report, const void *member,
                const struct place *place)
{
	struct origin *origin = arena_alloc(&report->arena, 1, sizeof(*origin));

	*origin = (struct origin){member, place, report->origins};
	report->origins = origin;
}

const struct place *
report_origin(const struct report *report, const void *member)
{
	static const struct place nowhere = {.position.line = 1};

	for (struct origin *at = report->origins; at != NULL; at = at->older)
		if (at->member == member)
			return at->place;
	return &nowhere;
}

static void
add_path(struct buf *out, const struct place *place)
{
	if (place->parent == NULL)
		return;
	add_path(out, place->parent);
	if (place->key != NULL)
		buf_join(out, ".", place->key);
	else
		buf_printf(out, "[%zu]", place->index);
}

static char *
describe(struct report *report, const struct place *place, const char *message)
{
	auto_buf struct buf line = {0}, shown = {0};

	add_path(&line, place);
	buf_join(&line, ": ", message);
	for (size_t i = 0; i < line.len; i++)
		if (line.data[i] == '\n')
			line.data[i] = ' ';
	utf8_printable(&shown, buf_span(&line));
	return arena_printf(&report->arena, "%s:%zu: %s",
	                    place->position.local ? NAME_LOCAL_CONFIG
	                                          : NAME_CONFIG,
	                    place->position.line, buf_string(&shown));
}

static bool
is_after(struct position a, struct position b)
{
	return a.local != b.local ? a.local : a.line > b.line;
}

/* Keeps the list in the order of the files. */
static void
insert(struct problem_list *list, struct problem problem)
{
	size_t at = list->count;

	/* Aliases can repeat one mistake without end. */
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].text, problem.text) == 0) {
			list->overflowed = ++list->repeats > REPORT_MAX;
			return;
		}
	if (list->count == REPORT_MAX) {
		list->overflowed = true;
		return;
	}
	for (;
	     at > 0 && is_after(list->items[at - 1].position, problem.position);
	     at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = problem;
	list->count++;
}

static void __attribute__((format(printf, 4, 0)))
add(struct report *report, struct problem_list *list, const struct place *place,
    const char *format, va_list args)
{
	auto_buf struct buf message = {0};

	if (list->overflowed)
		return;
	buf_vprintf(&message, format, args);
	insert(list,
	       (struct problem){place->position,
	                        describe(report, place, buf_string(&message))});
}

void
report_error(struct report *report, const struct place *place,
             const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add(report, &report->errors, place, format, args);
	va_end(args);
}

void
report_warning(struct report *report, const struct place *place,
               const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add(report, &report->warnings, place, format, args);
	va_end(args);
}

bool
report_verdict(const struct report *report, struct error *err)
{
	const struct problem_list *errors = &report->errors;
	auto_buf struct buf lines = {0};

	if (errors->count == 0)
		return true;
	for (size_t i = 0; i < errors->count; i++)
		buf_printf(&lines, "\n  %s", errors->items[i].text);
	return error_set(err, "%s%zu config error%s:%s",
	                 errors->overflowed ? "more than " : "", errors->count,
	                 errors->count == 1 ? "" : "s", buf_string(&lines));
}

struct text_list
report_warnings(const struct report *report, struct arena **arena)
{
	const struct problem_list *warnings = &report->warnings;
	struct text_list list = {
		arena_alloc(arena, warnings->count, sizeof(*list.items)),
		warnings->count};

	for (size_t i = 0; i < list.count; i++)
		list.items[i] =
			arena_text(arena, span_of(warnings->items[i].text));
	return list;
}

/*
 * A stray comma or colon turns part of a value into a key, so being a key does
 * not make a text safe to show. Names are short words, mostly in one case.
 */
const char *
report_name(const char *text)
{
	size_t digits = 0, humps = 0;

	for (size_t i = 0; text[i] != '\0'; i++) {
		char c = text[i];
		bool plain =
			ascii_is(c, ASCII_NAME) || c == ' ' || (c & 0x80) != 0;

		digits += ascii_is(c, ASCII_DIGIT);
		humps +=
			ascii_is(c, ASCII_UPPER) && i > 0 && text[i - 1] >= 'a';
		if (!plain || i == NAME_MAX_BYTES || digits > NAME_MAX_DIGITS ||
		    humps > 2)
			return "...";
	}
	return text;
}

/* Ignoring case, and counting two swapped neighbours as one edit. */
static size_t
edit_distance(struct span a, struct span b)
{
	size_t rows[3][GUESS_MAX_BYTES + 1];

	for (size_t i = 0; i <= a.len; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];

		for (size_t j = 0; j <= b.len; j++) {
			if (i == 0 || j == 0) {
				row[j] = i + j;
				continue;
			}

			bool differ = ascii_lower(a.data[i - 1]) !=
			              ascii_lower(b.data[j - 1]);
			row[j] = MIN(above[j - 1] + differ,
			             MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] &&
			    a.data[i - 2] == b.data[j - 1])
				row[j] = MIN(row[j],
				             rows[(i + 1) % 3][j - 2] + 1);
		}
	}
	return rows[a.len % 3][b.len];
}

void
guess_consider(struct guess *guess, const char *known)
{
	struct span a = {guess->unknown,
	                 strnlen(guess->unknown, GUESS_MAX_BYTES + 1)};
	struct span b = {known, strnlen(known, GUESS_MAX_BYTES + 1)};
	size_t limit = MAX(1, MIN(a.len / 3, 3));
	size_t longer = MAX(a.len, b.len);

	if (longer > GUESS_MAX_BYTES || longer - MIN(a.len, b.len) > limit)
		return;

	size_t same = 0;
	while (same < a.len && a.data[same] == b.data[same])
		same++;

	size_t distance = edit_distance(span_skip(a, same), span_skip(b, same));
	if (distance <= limit &&
	    (guess->best == NULL || distance < guess->distance)) {
		guess->best = known;
		guess->distance = distance;
	}
}

const char *
guess_name(const struct guess *guess)
{
	return guess->best != NULL ? guess->unknown
	                           : report_name(guess->unknown);
}

const char *
guess_hint(struct report *report, const struct guess *guess)
{
	if (guess->best == NULL)
		return "";
	return arena_printf(&report->arena, " (did you mean '%s'?)",
	                    guess->best);
}
