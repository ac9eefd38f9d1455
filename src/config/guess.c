#include "config/guess.h"

#include <sys/param.h>

#define GUESS_MAX_BYTES 64

static int
fold(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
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

			bool differ =
				fold(a.data[i - 1]) != fold(b.data[j - 1]);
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
