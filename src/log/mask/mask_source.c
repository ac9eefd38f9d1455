/*
 * Source code that a trace or a compiler quotes. There a secret's name is
 * followed by the expression that fetches it, and only a literal is secret.
 */
#include "atlas/base/ascii.h"
#include "log/level/frames.h"
#include "log/mask/mask_extent.h"
#include "log/mask/mask_shapes.h"
#include "log/mask/secret_name.h"

/* How far into an expression its end, or a literal, is looked for. */
#define EXPRESSION_MAX 200

static const char declarers[] =
	"auto char const final int let mut private pub readonly static str "
	"string val var ";
static const char operators[] = "await new not typeof yield ";
static const char types[] = "any bool boolean bytes int number option optional "
			    "secretstr secretstring "
			    "str string text vec ";

/* What programs read settings and requests from. */
static const char roots[] =
	"args body c cfg conf config ctx data env event form import input opts "
	"options os params payload process props req request res response "
	"result self session settings state this user ";

/* Calls whose second argument stands in for a missing variable. */
static const char lookups[] = "config env fetch get getenv getordefault "
			      "getproperty setdefault ";

/* Names joined by ".", "?.", "->" or "::". */
struct member_chain {
	struct span first, last;
	struct span rest; /* what follows it */
};

static bool
take_chain(struct span text, struct member_chain *chain)
{
	text = span_skip(text, ascii_among(ascii_at(text, 0), "$&*!@"));
	chain->first = ascii_take(text, ASCII_IDENT);
	for (;;) {
		struct span name = ascii_take(text, ASCII_IDENT);

		if (!ascii_is(ascii_at(name, 0),
		              ASCII_LETTER | ASCII_UNDERSCORE) ||
		    ascii_count(name, ASCII_DIGIT) > 2 ||
		    (name.len > 12 &&
		     ascii_count(name, ASCII_UPPER) * 3 > name.len &&
		     ascii_count(name, ASCII_LOWER) > 0))
			return false;
		chain->last = name;
		chain->rest = text = span_skip(text, name.len);
		if (span_starts(text, "?.") || span_starts(text, "->") ||
		    span_starts(text, "::") || span_starts(text, "!."))
			text = span_skip(text, 2);
		else if (span_starts(text, ".") && text.len > 1)
			text = span_skip(text, 1);
		else
			return true;
	}
}

/* Whether brackets follow, and no more of a password follows them. */
static bool
is_call_or_index(struct span rest)
{
	rest = span_skip(rest, span_starts(rest, "!("));
	if (!ascii_among(ascii_at(rest, 0), "(["))
		return false;

	struct span brackets = value_bracketed((struct span){
		rest.data,
		rest.len < EXPRESSION_MAX ? rest.len : EXPRESSION_MAX});
	if (brackets.len == EXPRESSION_MAX)
		return false;
	if (brackets.len < rest.len)
		return ascii_among(rest.data[brackets.len], " ;,.()[]{}?!") ||
		       span_starts(span_skip(rest, brackets.len), "->");
	return rest.len == 1 || ascii_among(rest.data[rest.len - 1], ")]({[,");
}

static bool
is_declaration(struct span before)
{
	before.len -= ascii_among(ascii_at(before, before.len - 1), "*&");
	return span_ends(before, " ") &&
	       ascii_listed(ascii_take_last(span_trim(before), ASCII_IDENT),
	                    declarers);
}

static bool
is_expression(struct span before, struct span text, struct member_chain *chain)
{
	struct span word = ascii_take(text, ASCII_LOWER);

	if (ascii_at(text, word.len) == ' ' && ascii_listed(word, operators))
		return take_chain(span_skip(text, word.len + 1), chain);
	if (!take_chain(text, chain))
		return false;
	if (is_call_or_index(chain->rest))
		return true;

	char next = ascii_at(chain->rest, 0);
	if (next != '\0' && !ascii_among(next, " ;,)}]!<?"))
		return false;

	bool assigned = span_ends(span_between(before.data, text.data), " = ");
	bool member = chain->last.data != chain->first.data;
	if (ascii_listed(chain->first, member ? roots : types))
		return true;
	if (ascii_count(chain->last, ASCII_DIGIT) > 0)
		return false;
	/* Dumps of objects quote their strings, and YAML has no commas. */
	return is_declaration(before) ||
	       ((frame_has_gutter(before) || span_starts(before, "  ") ||
	         span_starts(before, "\t")) &&
	        (ascii_among(next, ";,)") || span_starts(chain->rest, " }") ||
	         ((member || assigned) &&
	          secret_name(chain->last) != SECRET_NONE)));
}

/* The first string in an expression that is a default, or looks like a key. */
static struct span
secret_literal(const struct member_chain *chain)
{
	struct span all = chain->rest;

	if (all.len > EXPRESSION_MAX)
		all.len = EXPRESSION_MAX;
	for (size_t at = 0, depth = 0; at < all.len; at++) {
		struct span rest = span_skip(chain->rest, at);
		struct span before = span_trim((struct span){all.data, at});
		size_t quote = value_quote(rest);

		depth += ascii_among(rest.data[0], "([{");
		if (depth == 0 && (ascii_among(rest.data[0], ",;)]}") ||
		                   (rest.data[0] == ' ' &&
		                    value_starts_pair(span_skip(rest, 1)))))
			break;
		depth -= ascii_among(rest.data[0], ")]}");
		if (quote == 0)
			continue;

		struct span literal = value_quoted(rest, quote);
		if (span_ends(before, "||") || span_ends(before, "??") ||
		    span_ends(before, "or") || span_is(before, "=") ||
		    span_ends(before, "default=") ||
		    (span_ends(before, ",") &&
		     ascii_listed(chain->last, lookups)) ||
		    (secret_looks_random(literal) && literal.len >= 8 &&
		     secret_name(literal) == SECRET_NONE))
			return literal;
		at += literal.len + 2 * quote - 1;
	}
	return NOTHING;
}

bool
source_expression(struct span before, struct span text, struct span *secret)
{
	struct member_chain chain;

	if (!is_expression(before, text, &chain))
		return false;
	*secret = secret_literal(&chain);
	return true;
}
