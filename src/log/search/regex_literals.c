/*
 * A branch of a regex is cut into runs of characters that must follow each
 * other, and each run is a clue. An alternation's clue is the best clue of each
 * of its branches, taken together. A group whose branches are one run each is
 * part of the run around it.
 */
#include "log/search/regex_literals.h"
#include "atlas/base/cleanup.h"
#include "atlas/base/utf8.h"
#include "log/search/literal_run.h"

/* Of groups. It bounds the recursion. */
#define DEPTH_MAX 32

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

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
