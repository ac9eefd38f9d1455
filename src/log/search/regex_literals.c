/*
 * A branch of a regex is cut into sequences of characters that must follow each
 * other, and each gives a set of required literals. An alternation requires the
 * union of the best set of each of its branches. A group whose branches are one
 * sequence each is part of the sequence around it.
 */
#include "log/search/regex_literals.h"
#include "atlas/base/cleanup.h"
#include "atlas/base/utf8.h"
#include "atlas/log/mask_by_shape.h"
#include "log/search/casefold.h"

/* The most alternatives in a sequence, rare forms aside. */
#define FORMS_MAX 6

/* Past this, looking for a further literal costs more than it saves. */
#define COMMON_SHARE 0.01

/* From this many repeats on, a class is looked for as a stretch. */
#define STRETCH_MIN 12

/* Of groups. It bounds the recursion. */
#define DEPTH_MAX 32

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Characters that must follow each other. {0} is an empty one. */
struct sequence {
	struct needles needles; /* its alternatives */
	bool ended; /* some earlier sequence was ended in its place */
};

struct repeat {
	size_t least, most;
};

struct regex_parser {
	struct span rest;
	size_t depth;
	bool lost; /* met syntax that may change what other parts mean */
	struct char_forms atom; /* the last one read; too big for each frame */
	regex_item_fn *report;  /* may be NULL */
	void *arg;
};

static struct literals parse_alternation(struct regex_parser *parser,
                                         struct needles *whole);

/* Takes the set, and keeps it if it is among the rarest. */
static void
literals_offer(struct literals *literals, struct needles *set)
{
	struct needles held = *set;

	*set = (struct needles){0};
	if (held.count == 0)
		return;
	for (size_t i = 0; i < literals->count; i++)
		if (needles_share(&held) < needles_share(&literals->sets[i])) {
			struct needles displaced = literals->sets[i];

			literals->sets[i] = held;
			held = displaced;
		}
	if (literals->count == 0 || (literals->count < LITERAL_SETS_MAX &&
	                             needles_share(&held) < COMMON_SHARE))
		literals->sets[literals->count++] = held;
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
offer_unless_in_mark(struct literals *literals, struct needles *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (fits_in_mark(&set->items[i]))
			needles_free(set);
	literals_offer(literals, set);
}

/* Offers the sequence as a set of literals, and starts another. */
static void
sequence_end(struct sequence *sequence, struct literals *literals)
{
	offer_unless_in_mark(literals, &sequence->needles);
	sequence->ended = true;
}

static size_t
count_forms(const struct needles *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++)
		count += !set->items[i].rare;
	return count;
}

static size_t
longest_form(const struct needles *set)
{
	size_t len = 0;

	for (size_t i = 0; i < set->count; i++)
		if (!set->items[i].rare && set->items[i].len > len)
			len = set->items[i].len;
	return len;
}

static void
add_joined(struct needles *set, const struct needle *start,
           const struct needles *next)
{
	for (size_t i = 0; i < next->count; i++) {
		const struct needle *end = &next->items[i];
		struct needle both = end->rare ? *end : *start;

		if (!end->rare) {
			memcpy(&both.at[both.len], end->at,
			       end->len * sizeof(end->at[0]));
			both.len += end->len;
		}
		needles_add(set, &both);
	}
}

/* Appends any one of some needles, to a new sequence if this one is full. */
static void
sequence_extend(struct sequence *sequence, struct literals *literals,
                const struct needles *next)
{
	struct needles *old = &sequence->needles, longer = {0};

	if (count_forms(old) * count_forms(next) > FORMS_MAX ||
	    longest_form(old) + longest_form(next) > NEEDLE_MAX)
		sequence_end(sequence, literals);
	if (old->count == 0)
		add_joined(&longer, &(struct needle){0}, next);
	for (size_t i = 0; i < old->count; i++)
		if (old->items[i].rare)
			needles_add(&longer, &old->items[i]);
		else
			add_joined(&longer, &old->items[i], next);
	needles_free(old);
	*old = longer;
}

static void
add_copies(struct sequence *sequence, struct literals *literals,
           const struct char_forms *atom, size_t copies)
{
	CLEANUP(needles_free) struct needles next = {0};

	needles_add(&next, &atom->usual);
	for (size_t i = 0; i < atom->rare_count; i++)
		needles_add(&next, &atom->rare[i]);
	for (; copies > 0; copies--)
		sequence_extend(sequence, literals, &next);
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
offer_stretch(struct literals *literals, const struct char_forms *atom,
              size_t least)
{
	struct needle needle = {.len = least < NEEDLE_MAX ? least : NEEDLE_MAX,
	                        .stretch = least};
	struct byte_set bytes = atom->usual.at[0];
	struct needles set = {0};

	bytes.bits[2] = bytes.bits[3] = UINT64_MAX;
	for (size_t i = 0; i < needle.len; i++)
		needle.at[i] = bytes;
	needles_add(&set, &needle);
	offer_unless_in_mark(literals, &set);
}

static void
sequence_add_atom(struct sequence *sequence, struct literals *literals,
                  const struct char_forms *atom, struct repeat repeat)
{
	bool usable = avoids_mark_ends(&atom->usual);

	if (usable && atom->usual.len == 1 && repeat.least >= STRETCH_MIN) {
		offer_stretch(literals, atom, repeat.least);
		usable = false;
	}
	if (!usable || atom->open)
		repeat = (struct repeat){.most = SIZE_MAX};
	if (repeat.least > NEEDLE_MAX)
		repeat = (struct repeat){NEEDLE_MAX, SIZE_MAX};
	add_copies(sequence, literals, atom, repeat.least);
	if (repeat.most != repeat.least) {
		/* In "ab+c", one b follows a and one precedes c. */
		sequence_end(sequence, literals);
		add_copies(sequence, literals, atom, repeat.least);
	}
}

static bool
take(struct regex_parser *parser, const char *text)
{
	if (!span_starts(parser->rest, text))
		return false;
	parser->rest = span_skip(parser->rest, strlen(text));
	return true;
}

static bool
next_is(const struct regex_parser *parser, const char *choices)
{
	return parser->rest.len > 0 && parser->rest.data[0] != '\0' &&
	       strchr(choices, parser->rest.data[0]) != NULL;
}

static struct span
take_while(struct regex_parser *parser, const char *choices)
{
	const char *start = parser->rest.data;

	while (next_is(parser, choices))
		parser->rest = span_skip(parser->rest, 1);
	return span_between(start, parser->rest.data);
}

static struct span
take_character(struct regex_parser *parser)
{
	uint32_t point;
	struct span taken = {parser->rest.data,
	                     utf8_decode(parser->rest, &point)};

	parser->lost |= taken.len == 0;
	parser->rest = span_skip(parser->rest, taken.len);
	return taken;
}

void
literals_free(struct literals *literals)
{
	while (literals->count > 0)
		needles_free(&literals->sets[--literals->count]);
}

static struct repeat
parse_counts(struct regex_parser *parser)
{
	uint64_t least = 0;
	bool counted = span_to_u64(take_while(parser, DIGITS), &least);
	uint64_t most = least;

	if (take(parser, ",") &&
	    !span_to_u64(take_while(parser, DIGITS), &most))
		most = SIZE_MAX;
	/* Whether "{,3}" and "{ 3 }" repeat depends on PCRE2's version. */
	parser->lost |= !counted || !take(parser, "}");
	return (struct repeat){(size_t)least, (size_t)most};
}

static struct repeat
parse_repeat(struct regex_parser *parser)
{
	struct regex_parser *p = parser;
	struct span before = p->rest;
	struct repeat repeat = {.least = next_is(p, "+"),
	                        .most = next_is(p, "?") ? 1 : SIZE_MAX};

	if (!take(p, "+") && !take(p, "*") && !take(p, "?")) {
		if (!take(p, "{") || !next_is(p, DIGITS ", \t")) {
			p->rest = before;
			return (struct repeat){1, 1};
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
parse_literal(struct regex_parser *parser)
{
	if (!take(parser, "\\") || !next_is(parser, LETTERS DIGITS))
		return take_character(parser);
	if (take(parser, "t"))
		return SPAN("\t");
	if (take(parser, "p{") || take(parser, "P{") || take(parser, "x{")) {
		take_while(parser, LETTERS DIGITS "^&_:=");
		parser->lost |= !take(parser, "}");
	} else if (take(parser, "x")) {
		/* Digits after the first two only shorten the literal. */
		take_while(parser, DIGITS "abcdefABCDEF");
	} else {
		parser->lost |= !next_is(parser, "aAbBDefhHnrRsSvVwWXzZ");
		take_character(parser);
	}
	return SPAN("");
}

static bool
parse_shorthand(struct regex_parser *parser)
{
	if (take(parser, "\\d"))
		char_forms_add_digits(&parser->atom);
	else if (take(parser, "\\w"))
		char_forms_add_word(&parser->atom);
	else
		return false;
	return true;
}

/* Returns false unless the member is known, and then adds it to the atom. */
static bool
parse_class_member(struct regex_parser *parser)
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
		char_forms_add_ascii(&parser->atom, (char)c);
	return true;
}

static void
parse_class(struct regex_parser *parser)
{
	bool known = !take(parser, "^");

	do
		known &= parse_class_member(parser);
	while (!parser->lost && !take(parser, "]"));
	if (!known)
		parser->atom.usual.len = 0;
}

static void
parse_atom(struct regex_parser *parser)
{
	struct char_forms *atom = &parser->atom;

	atom->usual = (struct needle){0};
	atom->rare_count = 0;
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
			char_forms_add_ascii(atom, character.data[0]);
		else if (character.len > 1)
			char_forms_of_wide(atom, character);
	}
}

/* Reads what follows "(". */
static enum item_kind
parse_group_kind(struct regex_parser *parser)
{
	parser->lost |= next_is(parser, "*");
	if (!take(parser, "?") || take(parser, ">"))
		return ITEM_GROUP;
	if (take(parser, "=") || take(parser, "<="))
		return ITEM_PRESENT;
	if (take(parser, "!") || take(parser, "<!"))
		return ITEM_ABSENT;
	if (take(parser, "<") || take(parser, "P<")) {
		take_while(parser, LETTERS DIGITS "_");
		parser->lost |= !take(parser, ">");
	} else {
		bool flags = take_while(parser, "imsU-").len > 0;

		parser->lost |= !take(parser, ":") && !next_is(parser, ")");
		return flags ? ITEM_FLAGS : ITEM_GROUP;
	}
	return ITEM_GROUP;
}

static struct regex_item
parse_group(struct regex_parser *parser, struct sequence *sequence,
            struct literals *literals)
{
	enum item_kind kind = parse_group_kind(parser);
	const char *start = parser->rest.data;
	CLEANUP(needles_free) struct needles whole = {0};

	parser->lost |= ++parser->depth > DEPTH_MAX;

	CLEANUP(literals_free)
	struct literals inner = parse_alternation(parser, &whole);
	struct span inside = span_between(start, parser->rest.data);
	parser->depth--;
	parser->lost |= !take(parser, ")");

	struct repeat repeat = parse_repeat(parser);
	struct regex_item item = {.kind = kind,
	                          .inside = inside,
	                          .least = repeat.least,
	                          .most = repeat.most};

	if (kind <= ITEM_FLAGS && repeat.least == 1 && repeat.most == 1 &&
	    whole.count > 0 && count_forms(&whole) <= FORMS_MAX) {
		sequence_extend(sequence, literals, &whole);
		return item;
	}
	sequence_end(sequence, literals);
	if (kind != ITEM_ABSENT && repeat.least > 0)
		for (size_t i = 0; i < inner.count; i++)
			literals_offer(literals, &inner.sets[i]);
	return item;
}

static struct regex_item
parse_repeated_atom(struct regex_parser *parser, struct sequence *sequence,
                    struct literals *literals)
{
	const char *start = parser->rest.data;

	parse_atom(parser);

	struct span atom = span_between(start, parser->rest.data);
	struct repeat repeat = parse_repeat(parser);

	sequence_add_atom(sequence, literals, &parser->atom, repeat);
	return (struct regex_item){
		.inside = atom, .least = repeat.least, .most = repeat.most};
}

static void
report_item(const struct regex_parser *parser, struct regex_item item)
{
	if (parser->report != NULL && parser->depth == 0 && !parser->lost)
		parser->report(&item, parser->arg);
}

/* Sets *one_sequence if the branch's only literal is all of it. */
static struct literals
parse_branch(struct regex_parser *parser, bool *one_sequence)
{
	struct literals literals = {0};
	struct sequence sequence = {0};

	while (!parser->lost && parser->rest.len > 0 &&
	       !next_is(parser, "|)")) {
		const char *start = parser->rest.data;
		struct regex_item item =
			take(parser, "(")
				? parse_group(parser, &sequence, &literals)
				: parse_repeated_atom(parser, &sequence,
		                                      &literals);

		item.text = span_between(start, parser->rest.data);
		report_item(parser, item);
	}
	*one_sequence = !sequence.ended;
	sequence_end(&sequence, &literals);
	return literals;
}

static void
add_all(struct needles *to, const struct needles *from)
{
	for (size_t i = 0; i < from->count; i++)
		needles_add(to, &from->items[i]);
}

/* If each branch is one sequence, whole gets them all. */
static struct literals
parse_alternation(struct regex_parser *parser, struct needles *whole)
{
	struct literals literals = {0};
	CLEANUP(needles_free) struct needles any = {0};
	bool all_have_literals = true, all_sequences = true, one_sequence;
	size_t branches = 0;

	do {
		if (branches++ > 0)
			report_item(parser,
			            (struct regex_item){.kind = ITEM_OR});
		literals_free(&literals);
		literals = parse_branch(parser, &one_sequence);
		all_have_literals &= literals.count > 0;
		all_sequences &= one_sequence;
		add_all(&any, &literals.sets[0]);
	} while (take(parser, "|"));
	if (all_have_literals && all_sequences)
		add_all(whole, &any);
	if (branches > 1)
		literals_free(&literals);
	if (branches > 1 && all_have_literals)
		literals_offer(&literals, &any);
	return literals;
}

static struct literals
parse_regex(struct regex_parser *parser)
{
	CLEANUP(needles_free) struct needles whole = {0};
	struct literals literals = parse_alternation(parser, &whole);

	parser->lost |= parser->rest.len > 0;
	if (parser->lost)
		literals_free(&literals);
	return literals;
}

struct literals
regex_literals(struct span regex)
{
	return parse_regex(&(struct regex_parser){.rest = regex});
}

bool
regex_each_item(struct span regex, regex_item_fn *report, void *arg)
{
	struct regex_parser parser = {
		.rest = regex, .report = report, .arg = arg};
	struct literals unused = parse_regex(&parser);

	literals_free(&unused);
	return !parser.lost;
}
