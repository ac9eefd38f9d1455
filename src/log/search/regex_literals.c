/*
 * A branch of a regex is cut into runs of characters that must follow each
 * other, and each run is a clue. An alternation's clue is the best clue of each
 * of its branches, taken together. A group whose branches are one run each is
 * part of the run around it.
 */
#include "log/search/regex_literals.h"
#include "atlas/base/cleanup.h"
#include "atlas/base/utf8.h"
#include "atlas/log/mask_by_shape.h"
#include "log/search/casefold.h"

/* The most alternatives in a sequence, rare spellings aside. */
#define RUN_FORMS_MAX 6

/* Past this, looking for a further clue costs more than it saves. */
#define COMMON_SHARE 0.01

/* From this many repeats on, a class is looked for as a stretch. */
#define STRETCH_MIN 12

/* Of groups. It bounds the recursion. */
#define DEPTH_MAX 32

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Characters that must follow each other. {0} is an empty one. */
struct run {
	struct needles needles; /* its alternatives */
	bool ended;             /* some earlier sequence was ended in its place */
};

struct repeat {
	size_t least;
	bool exact;
};

struct parser {
	struct span rest;
	size_t depth;
	bool lost; /* in syntax that may change what other parts mean */
	struct spelling atom;  /* the last one read; too big for each frame */
	clues_item_fn *report; /* may be NULL */
	void *arg;
};

enum group {
	GROUP_PLAIN,
	GROUP_PRESENT, /* looks ahead or behind */
	GROUP_ABSENT,
};

static struct clues parse_alternation(struct parser *parser,
                                      struct needles *whole);

/* Takes the set, and keeps it if it is among the rarest. */
static void
clues_offer(struct clues *clues, struct needles *set)
{
	struct needles held = *set;

	*set = (struct needles){0};
	if (held.count == 0)
		return;
	for (size_t i = 0; i < clues->count; i++)
		if (needles_share(&held) < needles_share(&clues->sets[i])) {
			struct needles displaced = clues->sets[i];

			clues->sets[i] = held;
			held = displaced;
		}
	if (clues->count == 0 ||
	    (clues->count < CLUES_MAX && needles_share(&held) < COMMON_SHARE))
		clues->sets[clues->count++] = held;
	else
		needles_free(&held);
}

static bool
fits_in_mark(const struct needle *needle)
{
	for (size_t i = 0; i < strlen(MASK_MARK); i++)
		if (needle_starts(needle, span_skip(SPAN(MASK_MARK), i)))
			return true;
	return false;
}

static void
offer_unless_in_mark(struct clues *clues, struct needles *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (fits_in_mark(&set->items[i]))
			needles_free(set);
	clues_offer(clues, set);
}

/* Offers the sequence as a set of literals, and starts another. */
static void
run_end(struct run *run, struct clues *clues)
{
	offer_unless_in_mark(clues, &run->needles);
	run->ended = true;
}

static size_t
run_count_forms(const struct needles *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++)
		count += !set->items[i].stray;
	return count;
}

static size_t
longest_form(const struct needles *set)
{
	size_t len = 0;

	for (size_t i = 0; i < set->count; i++)
		if (!set->items[i].stray && set->items[i].len > len)
			len = set->items[i].len;
	return len;
}

static void
add_sequels(struct needles *set, const struct needle *start,
            const struct needles *next)
{
	for (size_t i = 0; i < next->count; i++) {
		const struct needle *end = &next->items[i];
		struct needle both = end->stray ? *end : *start;

		if (!end->stray) {
			memcpy(&both.at[both.len], end->at,
			       end->len * sizeof(end->at[0]));
			both.len += end->len;
		}
		needles_add(set, &both);
	}
}

/* Appends any one of some needles, to a new sequence if this one is full. */
static void
run_extend(struct run *run, struct clues *clues, const struct needles *next)
{
	struct needles *old = &run->needles, longer = {0};

	if (run_count_forms(old) * run_count_forms(next) > RUN_FORMS_MAX ||
	    longest_form(old) + longest_form(next) > NEEDLE_MAX)
		run_end(run, clues);
	if (old->count == 0)
		add_sequels(&longer, &(struct needle){0}, next);
	for (size_t i = 0; i < old->count; i++)
		if (old->items[i].stray)
			needles_add(&longer, &old->items[i]);
		else
			add_sequels(&longer, &old->items[i], next);
	needles_free(old);
	*old = longer;
}

static void
add_copies(struct run *run, struct clues *clues, const struct spelling *atom,
           size_t copies)
{
	CLEANUP(needles_free) struct needles next = {0};

	needles_add(&next, &atom->usual);
	for (size_t i = 0; i < atom->stray_count; i++)
		needles_add(&next, &atom->strays[i]);
	for (; copies > 0; copies--)
		run_extend(run, clues, &next);
}

/* Without either end of the mark, a needle overlaps it only from inside. */
static bool
avoids_mark_ends(const struct needle *usual)
{
	const unsigned char mark[] = MASK_MARK;

	return usual->len > 0 && !byte_set_has(&usual->at[0], '\n') &&
	       !byte_set_has(&usual->at[0], mark[0]) &&
	       !byte_set_has(&usual->at[0], mark[sizeof(mark) - 2]);
}

/* So many characters of a class are at least so many of its bytes. */
static void
offer_stretch(struct clues *clues, const struct spelling *atom, size_t least)
{
	struct needle needle = {.len = least < NEEDLE_MAX ? least : NEEDLE_MAX,
	                        .stretch = least};
	struct byte_set bytes = atom->usual.at[0];
	struct needles set = {0};

	bytes.bits[2] = bytes.bits[3] = UINT64_MAX;
	for (size_t i = 0; i < needle.len; i++)
		needle.at[i] = bytes;
	needles_add(&set, &needle);
	offer_unless_in_mark(clues, &set);
}

static void
run_add_atom(struct run *run, struct clues *clues, const struct spelling *atom,
             struct repeat repeat)
{
	bool usable = avoids_mark_ends(&atom->usual);

	if (usable && atom->usual.len == 1 && repeat.least >= STRETCH_MIN) {
		offer_stretch(clues, atom, repeat.least);
		usable = false;
	}
	if (!usable || atom->open)
		repeat = (struct repeat){0};
	if (repeat.least > NEEDLE_MAX)
		repeat = (struct repeat){.least = NEEDLE_MAX};
	add_copies(run, clues, atom, repeat.least);
	if (!repeat.exact) {
		/* In "ab+c", one b follows a and one precedes c. */
		run_end(run, clues);
		add_copies(run, clues, atom, repeat.least);
	}
}

static bool
take(struct parser *parser, const char *text)
{
	if (!span_starts(parser->rest, text))
		return false;
	parser->rest = span_skip(parser->rest, strlen(text));
	return true;
}

static bool
next_is(const struct parser *parser, const char *choices)
{
	return parser->rest.len > 0 && parser->rest.data[0] != '\0' &&
	       strchr(choices, parser->rest.data[0]) != NULL;
}

static struct span
take_while(struct parser *parser, const char *choices)
{
	const char *start = parser->rest.data;

	while (next_is(parser, choices))
		parser->rest = span_skip(parser->rest, 1);
	return span_between(start, parser->rest.data);
}

static struct span
take_character(struct parser *parser)
{
	uint32_t point;
	struct span taken = {parser->rest.data,
	                     utf8_decode(parser->rest, &point)};

	parser->lost |= taken.len == 0;
	parser->rest = span_skip(parser->rest, taken.len);
	return taken;
}

void
clues_free(struct clues *clues)
{
	while (clues->count > 0)
		needles_free(&clues->sets[--clues->count]);
}

static struct repeat
parse_counts(struct parser *parser)
{
	uint64_t least = 0;
	bool counted = span_to_u64(take_while(parser, DIGITS), &least);
	bool ranged = take(parser, ",");

	take_while(parser, DIGITS);
	/* Whether "{,3}" and "{ 3 }" repeat depends on PCRE2's version. */
	parser->lost |= !counted || !take(parser, "}");
	return (struct repeat){.least = (size_t)least, .exact = !ranged};
}

static struct repeat
parse_repeat(struct parser *parser)
{
	struct parser *p = parser;
	struct span before = p->rest;
	struct repeat repeat = {.least = take(p, "+")};

	if (repeat.least == 0 && !take(p, "*") && !take(p, "?")) {
		if (!take(p, "{") || !next_is(p, DIGITS ", \t")) {
			p->rest = before;
			return (struct repeat){.least = 1, .exact = true};
		}
		repeat = parse_counts(p);
	}
	if (!take(p, "?"))
		take(p, "+");
	return repeat;
}

/*
 * Reads a character, or an escape. Returns the one character that it stands
 * for, or nothing.
 */
static struct span
parse_literal(struct parser *parser)
{
	if (!take(parser, "\\") || !next_is(parser, LETTERS DIGITS))
		return take_character(parser);
	if (take(parser, "t"))
		return SPAN("\t");
	if (take(parser, "p{") || take(parser, "P{") || take(parser, "x{")) {
		take_while(parser, LETTERS DIGITS "^&_:=");
		parser->lost |= !take(parser, "}");
	} else if (take(parser, "x")) {
		/* Digits after the first two are only left out of the clue. */
		take_while(parser, DIGITS "abcdefABCDEF");
	} else {
		parser->lost |= !next_is(parser, "aAbBDefhHnrRsSvVwWXzZ");
		take_character(parser);
	}
	return SPAN("");
}

static bool
parse_shorthand(struct parser *parser)
{
	if (take(parser, "\\d"))
		spelling_add_digits(&parser->atom);
	else if (take(parser, "\\s"))
		spelling_add_spaces(&parser->atom);
	else if (take(parser, "\\w"))
		spelling_add_word(&parser->atom);
	else
		return false;
	return true;
}

/* Returns false unless the member is known, and then adds it to the atom. */
static bool
parse_class_member(struct parser *parser)
{
	if (parse_shorthand(parser))
		return true;
	if (take(parser, "[:")) {
		take_while(parser, LETTERS "^");
		parser->lost |= !take(parser, ":]");
		return false;
	}

	struct span first = parse_literal(parser), last = first;
	if (!span_starts(parser->rest, "-]") && take(parser, "-"))
		last = parse_literal(parser);
	if (first.len != 1 || last.len != 1)
		return false;
	for (int c = (uint8_t)first.data[0]; c <= last.data[0]; c++)
		spelling_add_ascii(&parser->atom, (char)c);
	return true;
}

static void
parse_class(struct parser *parser)
{
	bool known = !take(parser, "^");

	do
		known &= parse_class_member(parser);
	while (!parser->lost && !take(parser, "]"));
	if (!known)
		parser->atom.usual.len = 0;
}

static void
parse_atom(struct parser *parser)
{
	struct spelling *atom = &parser->atom;

	atom->usual = (struct needle){0};
	atom->stray_count = 0;
	atom->open = false;
	if (parse_shorthand(parser))
		return;
	if (take(parser, "[")) {
		parse_class(parser);
	} else if (next_is(parser, ".^$")) {
		take_character(parser);
	} else {
		struct span character = parse_literal(parser);

		if (character.len == 1)
			spelling_add_ascii(atom, character.data[0]);
		else if (character.len > 1)
			spelling_of_wide(atom, character);
	}
}

/* Reads what follows "(". */
static enum group
parse_group_kind(struct parser *parser)
{
	parser->lost |= next_is(parser, "*");
	if (!take(parser, "?") || take(parser, ">"))
		return GROUP_PLAIN;
	if (take(parser, "=") || take(parser, "<="))
		return GROUP_PRESENT;
	if (take(parser, "!") || take(parser, "<!"))
		return GROUP_ABSENT;
	if (take(parser, "<") || take(parser, "P<")) {
		take_while(parser, LETTERS DIGITS "_");
		parser->lost |= !take(parser, ">");
	} else {
		take_while(parser, "imsU-");
		parser->lost |= !take(parser, ":") && !next_is(parser, ")");
	}
	return GROUP_PLAIN;
}

static void
parse_group(struct parser *parser, struct run *run, struct clues *clues)
{
	enum group kind = parse_group_kind(parser);
	CLEANUP(needles_free) struct needles whole = {0};

	parser->lost |= ++parser->depth > DEPTH_MAX;

	CLEANUP(clues_free)
	struct clues inner = parse_alternation(parser, &whole);
	parser->depth--;
	parser->lost |= !take(parser, ")");

	struct repeat repeat = parse_repeat(parser);
	if (kind == GROUP_PLAIN && repeat.least == 1 && repeat.exact &&
	    whole.count > 0 && run_count_forms(&whole) <= RUN_FORMS_MAX) {
		run_extend(run, clues, &whole);
		return;
	}
	run_end(run, clues);
	if (kind != GROUP_ABSENT && repeat.least > 0)
		for (size_t i = 0; i < inner.count; i++)
			clues_offer(clues, &inner.sets[i]);
}

static void
report_item(const struct parser *parser, struct span item)
{
	if (parser->report != NULL && parser->depth == 0 && !parser->lost)
		parser->report(item, parser->arg);
}

/* Sets *one_run if the branch's only clue is all of it. */
static struct clues
parse_branch(struct parser *parser, bool *one_run)
{
	struct clues clues = {0};
	struct run run = {0};

	while (!parser->lost && parser->rest.len > 0 &&
	       !next_is(parser, "|)")) {
		const char *start = parser->rest.data;

		if (take(parser, "(")) {
			parse_group(parser, &run, &clues);
		} else {
			parse_atom(parser);
			run_add_atom(&run, &clues, &parser->atom,
			             parse_repeat(parser));
		}
		report_item(parser, span_between(start, parser->rest.data));
	}
	*one_run = !run.ended;
	run_end(&run, &clues);
	return clues;
}

static void
add_all(struct needles *to, const struct needles *from)
{
	for (size_t i = 0; i < from->count; i++)
		needles_add(to, &from->items[i]);
}

/* If each branch is one run, whole gets them all. */
static struct clues
parse_alternation(struct parser *parser, struct needles *whole)
{
	struct clues clues = {0};
	CLEANUP(needles_free) struct needles any = {0};
	bool all_clued = true, all_runs = true, one_run;
	size_t branches = 0;

	do {
		if (branches++ > 0)
			report_item(parser, SPAN("|"));
		clues_free(&clues);
		clues = parse_branch(parser, &one_run);
		all_clued &= clues.count > 0;
		all_runs &= one_run;
		add_all(&any, &clues.sets[0]);
	} while (take(parser, "|"));
	if (all_clued && all_runs)
		add_all(whole, &any);
	if (branches > 1)
		clues_free(&clues);
	if (branches > 1 && all_clued)
		clues_offer(&clues, &any);
	return clues;
}

static struct clues
parse_regex(struct parser *parser)
{
	CLEANUP(needles_free) struct needles whole = {0};
	struct clues clues = parse_alternation(parser, &whole);

	parser->lost |= parser->rest.len > 0;
	if (parser->lost)
		clues_free(&clues);
	return clues;
}

struct clues
clues_of(struct span regex)
{
	return parse_regex(&(struct parser){.rest = regex});
}

bool
clues_each_item(struct span regex, clues_item_fn *report, void *arg)
{
	struct parser parser = {.rest = regex, .report = report, .arg = arg};
	struct clues unused = parse_regex(&parser);

	clues_free(&unused);
	return !parser.lost;
}
