/*
 * The text is sampled four bytes at a time, at a stride short enough that no
 * secret fits between two samples, and a Bloom filter rules most samples out.
 * Around the others, a binary search finds a whole secret, and a table of
 * eight-byte seeds finds a part of one, which is then extended both ways. So
 * the cost hardly depends on the number of secrets.
 *
 * Where an escape or a line break could be inside a secret, the same search
 * runs on a copy without them.
 */
#include "atlas/log/mask_by_value.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "log/mask/secret_forms.h"
#include "log/mask/secret_name.h"
#include "log/mask/unescape.h"

#define SAMPLE_LEN 4
#define SEED_LEN 8
#define SEED_STEP 4

/* A part of a secret is hidden from these lengths on. */
#define RANDOM_PART_MIN 10
#define ANY_PART_MIN 24

/* As in JSON inside JSON inside a URL. */
#define ESCAPE_DEPTH 3

struct secret_seed {
	uint32_t form; /* its index + 1, or 0 in an empty slot */
	uint32_t offset;
};

struct secret_set {
	struct secret_forms forms; /* sorted, each once */
	size_t *prefixes; /* of each: 1 + the longest form that it starts with
	                   */
	size_t longest;
	size_t stride;
	bool has_byte[256]; /* some form does, or it starts an escape */
	unsigned filter_bits, seed_bits;
	uint64_t *filter; /* of samples, seeds and the starts of forms */
	struct secret_seed *seeds;
};

struct secret_match {
	size_t start, end;
	const struct secret_form *form;
	bool ragged; /* it may have more of the secret on either side */
};

struct secret_matches {
	struct secret_match *items;
	size_t count;
};

static inline size_t
hash_bytes(const char *at, size_t len, unsigned bits)
{
	uint64_t bytes = 0;

	memcpy(&bytes, at, len);
	return (size_t)((bytes + len) * 0x9e3779b97f4a7c15 >> (64 - bits));
}

static inline bool
filter_has(const struct secret_set *set, const char *at, size_t len)
{
	size_t bit = hash_bytes(at, len, set->filter_bits);

	return (set->filter[bit / 64] >> bit % 64 & 1) != 0;
}

static inline void
filter_add(struct secret_set *set, const char *at, size_t len)
{
	size_t bit = hash_bytes(at, len, set->filter_bits);

	set->filter[bit / 64] |= UINT64_C(1) << bit % 64;
}

/* The slot that has those bytes, or the empty one where they would go. */
static struct secret_seed *
seed_slot(const struct secret_set *set, const char *at)
{
	size_t last = ((size_t)1 << set->seed_bits) - 1;

	for (size_t i = hash_bytes(at, SEED_LEN, set->seed_bits);; i++) {
		struct secret_seed *seed = &set->seeds[i & last];

		if (seed->form == 0 ||
		    memcmp(set->forms.items[seed->form - 1].text.data +
		                   seed->offset,
		           at, SEED_LEN) == 0)
			return seed;
	}
}

static int
compare_text(struct span a, struct span b)
{
	int order = memcmp(a.data, b.data, a.len < b.len ? a.len : b.len);

	return order != 0 ? order : COMPARE(a.len, b.len);
}

static int
compare_forms(const void *left, const void *right)
{
	const struct secret_form *a = left, *b = right;
	int order = compare_text(a->text, b->text);

	return order != 0 ? order : a->order < b->order ? -1 : 1;
}

static bool
starts_with(struct span text, struct span prefix)
{
	return text.len >= prefix.len &&
	       memcmp(text.data, prefix.data, prefix.len) == 0;
}

/* How many forms sort before text, or are text. */
static size_t
forms_up_to(const struct secret_set *set, struct span text)
{
	size_t low = 0, high = set->forms.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_text(set->forms.items[middle].text, text) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * 1 + the longest of the first count forms that text starts with, or 0. It is
 * the last of them, or one that the last starts with.
 */
static size_t
longest_prefix(const struct secret_set *set, size_t count, struct span text)
{
	while (count > 0 &&
	       !starts_with(text, set->forms.items[count - 1].text))
		count = set->prefixes[count - 1];
	return count;
}

/* Returns their bytes. */
static size_t
sort_forms(struct secret_set *set)
{
	struct secret_form *forms = set->forms.items;
	size_t count = 0, bytes = 0;

	qsort(forms, set->forms.count, sizeof(*forms), compare_forms);
	set->prefixes = xcalloc(set->forms.count, sizeof(*set->prefixes));
	set->stride = SEED_LEN - SAMPLE_LEN + 1;
	for (size_t i = 0; i < set->forms.count; i++) {
		struct span text = forms[i].text;

		if (count > 0 && compare_text(forms[count - 1].text, text) == 0)
			continue;
		set->prefixes[count] = longest_prefix(set, count, text);
		forms[count++] = forms[i];
		bytes += text.len;
		if (text.len > set->longest)
			set->longest = text.len;
		if (text.len - SAMPLE_LEN + 1 < set->stride)
			set->stride = text.len - SAMPLE_LEN + 1;
	}
	set->forms.count = count;
	return bytes;
}

static void
index_form(struct secret_set *set, size_t index)
{
	const struct secret_form *form = &set->forms.items[index];
	const char *text = form->text.data;
	size_t len = form->text.len;

	for (size_t at = 0; at < len; at++)
		set->has_byte[(unsigned char)text[at]] = true;
	filter_add(set, text, SECRET_FORM_MIN);
	for (size_t at = 0; at + SAMPLE_LEN <= len; at++)
		filter_add(set, text + at, SAMPLE_LEN);
	for (size_t at = 0; form->divisible && at + SEED_LEN <= len;
	     at += SEED_STEP) {
		struct secret_seed *seed = seed_slot(set, text + at);

		filter_add(set, text + at, SEED_LEN);
		if (seed->form == 0)
			*seed = (struct secret_seed){(uint32_t)index + 1,
			                             (uint32_t)at};
	}
}

struct secret_set *
secret_set_new(char *const *environment)
{
	auto_free struct secret_set *set = xcalloc(1, sizeof(*set));

	for (; *environment != NULL; environment++)
		secret_forms_add(&set->forms, span_of(*environment));
	if (set->forms.count == 0)
		return NULL;

	/* The seeds fill half their table at most, the filter a 25th. */
	set->seed_bits = 63 - (unsigned)__builtin_clzll(sort_forms(set));
	set->filter_bits = set->seed_bits + 6 > 18 ? set->seed_bits + 6 : 18;
	set->seeds = xcalloc((size_t)1 << set->seed_bits, sizeof(*set->seeds));
	set->filter =
		xcalloc((size_t)1 << (set->filter_bits - 6), sizeof(uint64_t));
	for (size_t i = 0; i < set->forms.count; i++)
		index_form(set, i);
	set->has_byte['%'] = set->has_byte['\\'] = set->has_byte['&'] = true;
	return steal(&set);
}

struct secret_set *
secret_set_from_list(struct span entries)
{
	auto_free char **list = NULL;
	size_t count = 0;

	for (struct span entry; span_split(&entries, '\0', &entry);)
		*array_push(list, count) = (char *)entry.data;
	*array_push(list, count) = NULL;
	return secret_set_new(list);
}

void
secret_set_free(struct secret_set *secrets)
{
	if (secrets == NULL)
		return;
	free(secrets->forms.items);
	arena_free(&secrets->forms.memory);
	free(secrets->prefixes);
	free(secrets->filter);
	free(secrets->seeds);
	free(secrets);
}

static struct secret_match
match_whole(const struct secret_set *set, struct span text, size_t at)
{
	struct span rest = span_skip(text, at);
	size_t found = 0;

	if (rest.len >= SECRET_FORM_MIN &&
	    filter_has(set, rest.data, SECRET_FORM_MIN))
		found = longest_prefix(set, forms_up_to(set, rest), rest);
	if (found == 0)
		return (struct secret_match){0};

	const struct secret_form *form = &set->forms.items[found - 1];
	return (struct secret_match){at + form->lead,
	                             at + form->text.len - form->trail, form,
	                             form->encoded};
}

static struct secret_match
match_part(const struct secret_set *set, struct span text, size_t at)
{
	const struct secret_seed *seed = seed_slot(set, text.data + at);

	if (seed->form == 0)
		return (struct secret_match){0};

	const struct secret_form *form = &set->forms.items[seed->form - 1];
	const char *own = form->text.data + seed->offset,
		   *seen = text.data + at;
	size_t back = 0, ahead = SEED_LEN;

	while (back < at && back < seed->offset &&
	       *(seen - back - 1) == *(own - back - 1))
		back++;
	while (at + ahead < text.len && seed->offset + ahead < form->text.len &&
	       seen[ahead] == own[ahead])
		ahead++;

	struct span part = {seen - back, back + ahead};
	if (part.len < RANDOM_PART_MIN ||
	    (part.len < ANY_PART_MIN &&
	     (form->encoded || !secret_looks_random(part))))
		return (struct secret_match){0};
	return (struct secret_match){at - back, at + ahead, form, true};
}

/* The first sample from there on that passes the filter, or text.len. */
static size_t
next_sample(const struct secret_set *set, struct span text, size_t at)
{
	for (; at + SAMPLE_LEN <= text.len; at += set->stride)
		if (filter_has(set, text.data + at, SAMPLE_LEN))
			return at;
	return text.len;
}

static void
match_plain(const struct secret_set *set, struct span text,
            struct secret_matches *matches)
{
	size_t covered = 0;

	for (size_t sample = 0;
	     (sample = next_sample(set, text, sample)) < text.len;
	     sample += set->stride) {
		for (size_t at = sample > 0 ? sample - set->stride + 1 : 0;
		     at <= sample; at++) {
			struct secret_match match = match_whole(set, text, at);

			if (match.form == NULL && at + SEED_LEN > covered &&
			    at + SEED_LEN <= text.len &&
			    filter_has(set, text.data + at, SEED_LEN))
				match = match_part(set, text, at);
			if (match.end > covered) {
				*array_push(matches->items, matches->count) =
					match;
				covered = match.end;
			}
		}
	}
}

/* NOLINTBEGIN(misc-no-recursion): ESCAPE_DEPTH bounds both. */
static void
match_escaped(const struct secret_set *set, struct span text, size_t base,
              unsigned depth, struct secret_matches *matches)
{
	auto_unescaped struct unescaped copy = {0};
	size_t first = matches->count;

	if (depth == ESCAPE_DEPTH || !unescape(&copy, text, depth == 0))
		return;
	match_plain(set, buf_span(&copy.text), matches);
	if (copy.nested)
		match_escaped(set, buf_span(&copy.text), 0, depth + 1, matches);
	for (size_t i = first; i < matches->count; i++) {
		struct secret_match *match = &matches->items[i];

		match->start = base + unescaped_start(&copy, match->start);
		match->end = base + unescaped_end(&copy, match->end);
	}
}

/* Where the longest end of text starts that a longer form starts with. */
static size_t
open_start(const struct secret_set *set, struct span text, unsigned depth,
           bool wrapped)
{
	auto_unescaped struct unescaped copy = {0};
	size_t start = text.len;

	for (size_t at = text.len > set->longest ? text.len - set->longest : 0;
	     start == text.len && at + SECRET_START_MIN <= text.len; at++) {
		struct span end = span_skip(text, at);
		size_t next = filter_has(set, end.data, SAMPLE_LEN)
		                      ? forms_up_to(set, end)
		                      : set->forms.count;

		if (next < set->forms.count &&
		    starts_with(set->forms.items[next].text, end) &&
		    set->forms.items[next].lead < end.len)
			start = at;
	}
	if (depth == ESCAPE_DEPTH || !unescape(&copy, text, wrapped))
		return start;

	size_t inner =
		open_start(set, buf_span(&copy.text),
	                   copy.nested ? depth + 1 : ESCAPE_DEPTH, false);
	inner = inner < copy.text.len ? unescaped_start(&copy, inner)
	                              : text.len;
	return inner < start ? inner : start;
}
/* NOLINTEND(misc-no-recursion) */

/* Room for a secret whose every byte is escaped, or for its margins. */
static size_t
reach_of(const struct secret_set *set)
{
	return 5 * set->longest + 128;
}

static bool
may_be_inside(const struct secret_set *set, struct span text,
              const struct escape_scan *scan)
{
	char joint[2 * SAMPLE_LEN] = "";
	size_t side = SAMPLE_LEN - 1,
	       left = (size_t)(scan->found.data - text.data);

	if (!scan->line_break)
		return scan->len > 0 &&
		       set->has_byte[(unsigned char)scan->meaning[0]];
	if (left < side || scan->rest.len < side)
		return left > 0 && scan->rest.len > 0;
	memcpy(joint, scan->found.data - side, side);
	memcpy(joint + side, scan->rest.data, side);
	return filter_has(set, joint, SAMPLE_LEN) ||
	       filter_has(set, joint + 1, SAMPLE_LEN) ||
	       filter_has(set, joint + 2, SAMPLE_LEN);
}

static void
match_all(const struct secret_set *set, struct span text,
          struct secret_matches *matches)
{
	struct escape_scan scan = escape_scan_begin(text, true);
	size_t reach = reach_of(set), from = 0, to = 0;

	match_plain(set, text, matches);
	while (escape_scan_next(&scan)) {
		size_t at = (size_t)(scan.found.data - text.data);

		if (!may_be_inside(set, text, &scan))
			continue;
		if (at > to + reach) {
			match_escaped(
				set, (struct span){text.data + from, to - from},
				from, 0, matches);
			from = at - reach;
		}
		to = text.len -
		     (scan.rest.len > reach ? scan.rest.len - reach : 0);
	}
	match_escaped(set, (struct span){text.data + from, to - from}, from, 0,
	              matches);
}

/* Leftmost first, then longest, then whole. */
static int
compare_matches(const void *left, const void *right)
{
	const struct secret_match *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->end != b->end)
		return a->end > b->end ? -1 : 1;
	return a->ragged - b->ragged;
}

/*
 * Hiding only a token's head would keep the reader from knowing the rest by its
 * shape, so a ragged match takes its whole word.
 */
static struct span
hidden_by(const struct secret_match *match, struct span text, size_t done)
{
	size_t start = match->start, end = match->end;

	if (match->ragged) {
		while (start > done &&
		       ascii_is(text.data[start - 1], ASCII_NAME))
			start--;
		end += ascii_take(span_skip(text, end), ASCII_NAME).len;
	}
	return (struct span){text.data + start, end - start};
}

struct span
secret_set_mask_after(const struct secret_set *secrets, struct span text,
                      size_t context, struct buf *scratch)
{
	struct secret_matches matches = {0};
	const char *done = text.data + context, *last = NULL;

	scratch->len = 0;
	if (secrets != NULL)
		match_all(secrets, text, &matches);
	if (matches.count == 0)
		return span_skip(text, context);
	qsort(matches.items, matches.count, sizeof(*matches.items),
	      compare_matches);
	for (size_t i = 0; i < matches.count; i++) {
		const struct secret_match *match = &matches.items[i];

		if (text.data + match->end <= done)
			continue;

		struct span hidden =
			hidden_by(match, text, (size_t)(done - text.data));
		if (hidden.data > done)
			buf_add(scratch, span_between(done, hidden.data));
		if (hidden.data >= done || match->form->name != last)
			buf_printf(scratch, "[masked:%s]", match->form->name);
		done = span_end(hidden);
		last = match->form->name;
	}
	free(matches.items);
	buf_add(scratch, span_between(done, span_end(text)));
	return buf_span(scratch);
}

struct span
secret_set_mask(const struct secret_set *secrets, struct span text,
                struct buf *scratch)
{
	return secret_set_mask_after(secrets, text, 0, scratch);
}

size_t
secret_set_unfinished(const struct secret_set *secrets, struct span text,
                      bool wrapped)
{
	struct secret_matches matches = {0};

	if (secrets == NULL)
		return 0;

	size_t reach = reach_of(secrets);
	if (text.len > reach)
		text = span_skip(text, text.len - reach);

	size_t start = open_start(secrets, text, 0, wrapped), split = start;
	if (start == text.len)
		return 0;
	/* A whole secret may overlap the unfinished one. */
	match_all(secrets, text, &matches);
	for (size_t i = 0; i < matches.count; i++)
		if (matches.items[i].start < split &&
		    matches.items[i].end > start)
			split = matches.items[i].start;
	free(matches.items);
	return text.len - split;
}
