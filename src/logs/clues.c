/*
 * A branch of a regex is cut into runs of characters that must follow each
 * other, and each run is a clue. An alternation's clue is the best clue of each
 * of its branches, taken together.
 */
#include "atlas/logs/clues.h"
#include "atlas/base/cleanup.h"
#include "atlas/base/utf8.h"
#include "atlas/logs/mask.h"
#include "atlas/logs/spelling.h"

/* Past this, looking for a further clue costs more than it saves. */
#define COMMON_SHARE 0.01

/* From this many repeats on, a class is looked for as a stretch. */
#define STRETCH_MIN 12

/* Of groups. It bounds the recursion. */
#define DEPTH_MAX 32

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

struct parser {
	struct span rest;
	size_t depth;
	bool lost; /* in syntax that may change what other parts mean */
	struct spelling atom; /* the last one read; too big for each frame */
};

struct repeat {
	size_t least;
	bool exact;
};

static struct clues parse_alternation(struct parser *parser);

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

/* Takes the set, and keeps it if it is among the rarest. */
static void
offer(struct clues *clues, struct needles *set)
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

/* A run is a set whose first needle is still growing. */
static void
end_run(struct clues *clues, struct needles *run)
{
	for (size_t i = 0; i < run->count; i++)
		if (fits_in_mark(&run->items[i]))
			needles_free(run);
	offer(clues, run);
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

static void
extend_run(struct clues *clues, struct needles *run,
           const struct spelling *atom, size_t copies)
{
	const struct needle *usual = &atom->usual;

	for (size_t n = 0; n < copies; n++) {
		if (run->count > 0 &&
		    run->items[0].len + usual->len > NEEDLE_MAX)
			end_run(clues, run);
		if (run->count == 0) {
			needles_add(run, usual);
		} else {
			struct needle *needle = &run->items[0];

			memcpy(&needle->at[needle->len], usual->at,
			       usual->len * sizeof(usual->at[0]));
			needle->len += usual->len;
		}
		for (size_t i = 0; i < atom->stray_count; i++)
			needles_add(run, &atom->strays[i]);
	}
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
	end_run(clues, &set);
}

static void
add_atom(struct clues *clues, struct needles *run, const struct spelling *atom,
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
	extend_run(clues, run, atom, repeat.least);
	if (!repeat.exact) {
		/* In "ab+c", one b follows a and one precedes c. */
		end_run(clues, run);
		extend_run(clues, run, atom, repeat.least);
	}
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

/* Reads what follows "(". Returns whether the group has to match. */
static bool
parse_group_kind(struct parser *parser)
{
	parser->lost |= next_is(parser, "*");
	if (!take(parser, "?") || take(parser, ">") || take(parser, "=") ||
	    take(parser, "<="))
		return true;
	if (take(parser, "!") || take(parser, "<!"))
		return false;
	if (take(parser, "<") || take(parser, "P<")) {
		take_while(parser, LETTERS DIGITS "_");
		parser->lost |= !take(parser, ">");
	} else {
		take_while(parser, "imsU-");
		parser->lost |= !take(parser, ":") && !next_is(parser, ")");
	}
	return true;
}

static void
parse_group(struct parser *parser, struct clues *clues)
{
	bool required = parse_group_kind(parser);

	parser->lost |= ++parser->depth > DEPTH_MAX;

	CLEANUP(clues_free) struct clues inner = parse_alternation(parser);
	parser->depth--;
	parser->lost |= !take(parser, ")");
	if (parse_repeat(parser).least > 0 && required)
		for (size_t i = 0; i < inner.count; i++)
			offer(clues, &inner.sets[i]);
}

static struct clues
parse_branch(struct parser *parser)
{
	struct clues clues = {0};
	struct needles run = {0};

	while (!parser->lost && parser->rest.len > 0 &&
	       !next_is(parser, "|)")) {
		if (take(parser, "(")) {
			end_run(&clues, &run);
			parse_group(parser, &clues);
			continue;
		}
		parse_atom(parser);
		add_atom(&clues, &run, &parser->atom, parse_repeat(parser));
	}
	end_run(&clues, &run);
	return clues;
}

static struct clues
parse_alternation(struct parser *parser)
{
	struct clues clues = parse_branch(parser);
	struct needles any = {0};
	bool every_branch = true;

	if (!next_is(parser, "|"))
		return clues;
	for (;; clues = parse_branch(parser)) {
		every_branch &= clues.count > 0;
		for (size_t i = 0; i < clues.sets[0].count; i++)
			needles_add(&any, &clues.sets[0].items[i]);
		clues_free(&clues);
		if (!take(parser, "|"))
			break;
	}
	if (!every_branch)
		needles_free(&any);
	offer(&clues, &any);
	return clues;
}

struct clues
clues_of(struct span regex)
{
	struct parser parser = {.rest = regex};
	struct clues clues = parse_alternation(&parser);

	if (parser.lost || parser.rest.len > 0)
		clues_free(&clues);
	return clues;
}
