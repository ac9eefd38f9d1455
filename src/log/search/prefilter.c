#include "log/search/prefilter.h"
#include "atlas/base/alloc.h"
#include "log/search/teddy.h"

struct prefilter *
prefilter_new(struct needles *needles)
{
	struct prefilter *prefilter = xcalloc(1, sizeof(*prefilter));

	prefilter->needles = *needles;
	*needles = (struct needles){0};
	prefilter_plan(prefilter);
	return prefilter;
}

void
prefilter_free(struct prefilter *prefilter)
{
	if (prefilter == NULL)
		return;
	needles_free(&prefilter->needles);
	free(prefilter->leads);
	free(prefilter);
}

bool
teddy_confirm(const struct prefilter *prefilter, struct span text, size_t at,
              uint64_t bits)
{
	for (; bits != 0; bits &= bits - 1)
		for (size_t i = (size_t)__builtin_ctzll(bits);
		     i < prefilter->needles.count;
		     i += i < 32 ? prefilter->needles.count : 32)
			if (prefilter->leads[i] <= at &&
			    needle_starts(
				    &prefilter->needles.items[i],
				    span_skip(text, at - prefilter->leads[i])))
				return true;
	return false;
}

const char *
teddy_find_from(const struct prefilter *prefilter, struct span text, size_t at)
{
	const struct teddy_probe *probes = prefilter->probes;

	for (; at + probes[PROBES - 1].distance < text.len; at++)
		if (teddy_is_at(prefilter, text, at))
			return text.data + at;
	for (; at < text.len; at++)
		if (teddy_confirm(
			    prefilter, text, at,
			    probes[0].needles[(unsigned char)text.data[at]]))
			return text.data + at;
	return NULL;
}

static const char *
find_scalar(const struct prefilter *prefilter, struct span text)
{
	return teddy_find_from(prefilter, text, 0);
}

static size_t
count_scalar(struct span text)
{
	size_t count = 0;

	for (const char *found; (found = memchr(text.data, '\n', text.len));
	     count++)
		text = span_between(found + 1, span_end(text));
	return count;
}

static bool
always(void)
{
	return true;
}

const struct teddy_loops teddy_scalar = {.supported = always,
                                         .find = find_scalar,
                                         .count_newlines = count_scalar};

static bool
is_stretch(const struct prefilter *prefilter)
{
	return prefilter->needles.count == 1 &&
	       prefilter->needles.items[0].stretch > 0;
}

/*
 * A stretch of common bytes passes the probes everywhere. But compared from its
 * end, each byte that does not fit rules out a whole stretch's length.
 */
static const char *
find_stretch(const struct needle *needle, struct span text)
{
	/* The bytes between these two are known to fit. */
	size_t start = 0, fitting = 0;

	while (text.len - start >= needle->stretch) {
		size_t end = start + needle->stretch, at = end;

		while (at > fitting &&
		       byte_set_has(&needle->at[0],
		                    (unsigned char)text.data[at - 1]))
			at--;
		if (at == fitting)
			return text.data + start;
		start = at;
		fitting = end;
	}
	return NULL;
}

static const struct teddy_loops *
best_loops(void)
{
	if (teddy_wide.supported != NULL && teddy_wide.supported())
		return &teddy_wide;
	if (teddy_narrow.supported != NULL && teddy_narrow.supported())
		return &teddy_narrow;
	return &teddy_scalar;
}

const char *
prefilter_find(const struct prefilter *prefilter, struct span text)
{
	return is_stretch(prefilter)
	               ? find_stretch(&prefilter->needles.items[0], text)
	               : best_loops()->find(prefilter, text);
}

size_t
count_newlines(struct span text)
{
	return best_loops()->count_newlines(text);
}
