#include "log/search/where.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/rawjson.h"

#define CONDITIONS_MAX 16
#define TEXT_MAX_BYTES 4096

/* A double holds this many digits; longer numbers are ids. */
#define EXACT_DIGITS 15

/* How many braces of a line are tried as the start of its JSON. */
#define OBJECTS_MAX 4
#define DEPTH_MAX 16

enum {
	LESS = 1 << 0,
	EQUAL = 1 << 1,
	GREATER = 1 << 2,
	UNEQUAL = 1 << 3,
	CONTAINS = 1 << 4,
};

static const struct {
	const char *sign;
	unsigned test;
} operators[] = {
	{"!=", UNEQUAL},      {">=", GREATER | EQUAL},
	{"<=", LESS | EQUAL}, {"==", EQUAL},
	{"=", EQUAL},         {">", GREATER},
	{"<", LESS},          {"~", CONTAINS},
};

static const struct {
	const char *name;
	double seconds;
} units[] = {
	{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"μs", 1e-6},
	{"ms", 1e-3}, {"s", 1},     {"m", 60},    {"h", 3600},
};

struct field_test {
	struct span field;
	unsigned test;
	struct span value;
};

struct where {
	char *text; /* which the spans point into */
	struct field_test conditions[CONDITIONS_MAX];
	size_t count;
};

static bool
starts_in_any_case(struct span text, struct span start)
{
	for (size_t i = 0; i < start.len; i++)
		if (i == text.len ||
		    ascii_lower(text.data[i]) != ascii_lower(start.data[i]))
			return false;
	return true;
}

static bool
same_in_any_case(struct span a, struct span b)
{
	return a.len == b.len && starts_in_any_case(a, b);
}

static bool
contains_in_any_case(struct span text, struct span part)
{
	for (; text.len >= part.len && text.len > 0; text = span_skip(text, 1))
		if (starts_in_any_case(text, part))
			return true;
	return part.len == 0;
}

/* Takes a decimal number off text. strtod() would read "0x1f" and "nan" too. */
static bool
take_number(struct span *text, double *number)
{
	struct span rest = span_skip(*text, span_starts(*text, "-"));
	struct span digits = ascii_take(rest, ASCII_DIGIT);
	char copy[48] = {0};

	rest = span_skip(rest, digits.len);
	if (ascii_fits(rest, ".#"))
		rest = ascii_skip(span_skip(rest, 1), ASCII_DIGIT);
	if (ascii_fits(rest, "e-#") || ascii_fits(rest, "e+#"))
		rest = ascii_skip(span_skip(rest, 2), ASCII_DIGIT);
	if (digits.len == 0 || text->len - rest.len >= sizeof(copy))
		return false;
	memcpy(copy, text->data, text->len - rest.len);
	*number = strtod(copy, NULL);
	*text = rest;
	return true;
}

static bool
read_number(struct span text, double *number)
{
	return take_number(&text, number) && text.len == 0;
}

/* "250ms" or "1m30s". */
static bool
read_duration(struct span text, double *seconds)
{
	*seconds = 0;
	for (double number; take_number(&text, &number);) {
		size_t i = 0;

		text = ascii_skip(text, ASCII_BLANK);
		while (i < ARRAY_LEN(units) &&
		       !span_starts(text, units[i].name))
			i++;
		if (i == ARRAY_LEN(units))
			return false;
		*seconds += number * units[i].seconds;
		if ((text = span_skip(text, strlen(units[i].name))).len == 0)
			return true;
	}
	return false;
}

static bool
is_equal(struct span actual, struct span wanted)
{
	double a, b;

	return same_in_any_case(actual, wanted) ||
	       (actual.len <= EXACT_DIGITS && wanted.len <= EXACT_DIGITS &&
	        read_number(wanted, &b) && read_number(actual, &a) &&
	        !(a < b) && !(a > b));
}

static unsigned
order_of(double a, double b)
{
	return a < b ? LESS : a > b ? GREATER : EQUAL;
}

/* 0 if they cannot be compared. A date compares as far as it is given. */
static unsigned
compare(struct span actual, struct span wanted)
{
	double a, b;

	if (ascii_find(actual, "[masked") != NULL)
		return 0;
	if (read_number(wanted, &b))
		return take_number(&actual, &a) ? order_of(a, b) : 0;
	if (read_duration(wanted, &b))
		return read_duration(actual, &a) ? order_of(a, b) : 0;
	if (actual.len < wanted.len || !ascii_fits(actual, "####-##"))
		return 0;

	int order = memcmp(actual.data, wanted.data, wanted.len);
	return order_of(order, 0);
}

static bool
holds(const struct field_test *condition, struct span actual)
{
	if (condition->test == CONTAINS)
		return contains_in_any_case(actual, condition->value);
	if (condition->test == EQUAL || condition->test == UNEQUAL)
		return is_equal(actual, condition->value) ==
		       (condition->test == EQUAL);
	return (compare(actual, condition->value) & condition->test) != 0;
}

/* A string in double quotes loses them, and its escapes. */
static bool
holds_for_token(const struct field_test *condition, struct span token)
{
	auto_buf struct buf decoded = {0};

	if (token.len < 2 || token.data[0] != '"')
		return holds(condition, token);
	if (memchr(token.data, '\\', token.len) != NULL &&
	    rawjson_string(token, &decoded))
		return holds(condition, buf_span(&decoded));
	return holds(condition, (struct span){token.data + 1, token.len - 2});
}

/* A key may itself hold dots. Any item of an array will do. */
static bool
holds_in_json(const struct field_test *condition, struct span value,
              struct span path, int depth)
{
	struct span items = rawjson_items(value), key, item;
	bool array = span_starts(value, "[") && !span_starts(value, "[masked");

	if (path.len == 0 && !array)
		return holds_for_token(condition, value);
	while (depth < DEPTH_MAX && (array || rawjson_next(&items, &key)) &&
	       rawjson_next(&items, &item)) {
		struct span rest = path;

		if (!array) {
			if (key.len < 2 || key.data[0] != '"')
				return false;
			key = (struct span){key.data + 1, key.len - 2};
			rest = span_skip(path, key.len);
			if (!starts_in_any_case(path, key) ||
			    (rest.len > 0 && rest.data[0] != '.'))
				continue;
			rest = span_skip(rest, 1);
		}
		if (holds_in_json(condition, item, rest, depth + 1))
			return true;
	}
	return false;
}

static bool
ends_word(char c)
{
	return ascii_is(c, ASCII_BLANK) || c == ',' || c == ';';
}

static struct span
take_until(struct span *text, bool (*ends)(char c))
{
	size_t len = 0;

	while (len < text->len && !ends(text->data[len]))
		len++;
	*text = span_skip(*text, len);
	return (struct span){text->data - len, len};
}

static bool
is_blank(char c)
{
	return ascii_is(c, ASCII_BLANK);
}

static bool
ends_key(char c)
{
	return !ascii_is(c, ASCII_NAME) && c != '@' && (unsigned char)c < 0x80;
}

/* What stands in quotes is a value, and holds no field. */
static struct span
take_value(struct span *text)
{
	struct span rest = span_skip(*text, 1), value;

	if (span_starts(*text, "\"")) {
		value = ascii_quoted(*text);
		*text = span_skip(*text, value.len);
	} else if (span_starts(*text, "'") && span_split(&rest, '\'', &value)) {
		*text = rest;
	} else {
		/* People write "a=1, b=2" and "(a=1)" too. */
		value = take_until(text, is_blank);
		while (value.len > 0 &&
		       (ends_word(value.data[value.len - 1]) ||
		        (ascii_among(value.data[value.len - 1], ")]}") &&
		         memchr(value.data, '(', value.len) == NULL &&
		         memchr(value.data, '[', value.len) == NULL &&
		         memchr(value.data, '{', value.len) == NULL)))
			value.len--;
	}
	return value;
}

static bool
starts_object(struct span text)
{
	return span_starts(text, "{") &&
	       span_starts(ascii_skip(span_skip(text, 1), ASCII_BLANK), "\"");
}

/* A line may have words, then pairs or an object, in any order. */
static bool
holds_in_line(const struct field_test *condition, struct span text)
{
	for (size_t objects = 0; text.len > 0;) {
		struct span token;

		if (starts_object(text) && objects++ < OBJECTS_MAX) {
			rawjson_next(&text, &token);
			if (holds_in_json(condition, token, condition->field,
			                  0))
				return true;
		} else if (text.data[0] == '"') {
			text = span_skip(text, ascii_quoted(text).len);
		} else if (text.data[0] == '/') {
			take_until(&text, is_blank); /* a path, and its query */
		} else if ((token = take_until(&text, ends_key)).len == 0) {
			text = span_skip(text, 1);
		} else if (span_starts(text, "=")) {
			text = span_skip(text, 1);

			struct span value = take_value(&text);
			if (same_in_any_case(token, condition->field) &&
			    holds_for_token(condition, value))
				return true;
		}
	}
	return false;
}

bool
where_matches(const struct where *where, struct span text)
{
	for (size_t i = 0; i < where->count; i++)
		if (!holds_in_line(&where->conditions[i], text))
			return false;
	return true;
}

static bool
ends_field(char c)
{
	return ends_word(c) || ascii_among(c, "!=<>~\"'");
}

static bool
invalid(struct error *err, const char *problem, struct span at)
{
	return error_set(err,
	                 "invalid where: %s at '%.*s' (write, for example, "
	                 "status>=500 req.id=abc)",
	                 problem, SPAN_ARGS(at));
}

static bool
take_condition(struct span *text, struct field_test *condition,
               struct error *err)
{
	struct span start = *text;
	size_t i = 0;
	double number;

	condition->field = take_until(text, ends_field);
	*text = ascii_skip(*text, ASCII_BLANK);
	while (i < ARRAY_LEN(operators) &&
	       !span_starts(*text, operators[i].sign))
		i++;
	if (condition->field.len == 0 || i == ARRAY_LEN(operators))
		return invalid(err, "no field with one of = != > >= < <= ~",
		               start);
	condition->test = operators[i].test;
	*text = ascii_skip(span_skip(*text, strlen(operators[i].sign)),
	                   ASCII_BLANK);

	char quote = ascii_at(*text, 0);
	if (quote == '"' || quote == '\'') {
		*text = span_skip(*text, 1);
		if (memchr(text->data, quote, text->len) == NULL)
			return invalid(err, "no closing quote", start);
		span_split(text, quote, &condition->value);
	} else if ((condition->value = take_until(text, ends_word)).len == 0 ||
	           ends_field(quote)) {
		return invalid(err, "no value", start);
	}
	return (condition->test & (LESS | GREATER)) == 0 ||
	       read_number(condition->value, &number) ||
	       read_duration(condition->value, &number) ||
	       ascii_fits(condition->value, "####-##") ||
	       invalid(err, "no number, duration or date to compare with",
	               start);
}

static struct span
skip_joiners(struct span text)
{
	for (;;)
		if (text.len > 0 && ends_word(text.data[0]))
			text = span_skip(text, 1);
		else if (span_starts(text, "&&"))
			text = span_skip(text, strlen("&&"));
		else if (ascii_starts(text, "and "))
			text = span_skip(text, strlen("and "));
		else
			return text;
}

static bool
parse(struct where *where, struct span text, struct error *err)
{
	do {
		if (where->count == CONDITIONS_MAX)
			return invalid(err, "too many conditions", text);
		if (ascii_starts(text, "or ") || span_starts(text, "||"))
			return invalid(err, "all conditions must hold: no 'or'",
			               text);
		if (!take_condition(&text, &where->conditions[where->count++],
		                    err))
			return false;
	} while ((text = skip_joiners(text)).len > 0);
	return true;
}

struct where *
where_new(struct span text, struct error *err)
{
	if (text.len > TEXT_MAX_BYTES) {
		error_set(err, "invalid where: longer than %d bytes",
		          TEXT_MAX_BYTES);
		return NULL;
	}

	struct where *where = xcalloc(1, sizeof(*where));
	where->text = xstrndup(text.data, text.len);
	if (parse(where, span_trim(span_of(where->text)), err))
		return where;
	where_free(where);
	return NULL;
}

void
where_free(struct where *where)
{
	if (where != NULL)
		free(where->text);
	free(where);
}

bool
where_ignores_masks(const struct where *where)
{
	for (size_t i = 0; i < where->count; i++)
		if ((where->conditions[i].test & (UNEQUAL | CONTAINS)) != 0 ||
		    memchr(where->conditions[i].value.data, '[',
		           where->conditions[i].value.len) != NULL)
			return false;
	return true;
}

/* A value is rarer than a key. Writers of JSON escape no letter or digit. */
struct span
where_literal(const struct where *where)
{
	const unsigned plain = ASCII_IDENT | ASCII_DASH;
	struct span value = SPAN(""), key = SPAN("");
	double number;

	for (size_t i = 0; i < where->count; i++) {
		const struct field_test *condition = &where->conditions[i];
		struct span word = ascii_take_last(condition->value, plain);

		if (word.len > value.len &&
		    (condition->test == CONTAINS ||
		     (condition->test == EQUAL &&
		      (condition->value.len > EXACT_DIGITS ||
		       !read_number(condition->value, &number)))))
			value = word;
		word = ascii_take_last(condition->field, plain);
		if (word.len > key.len)
			key = word;
	}
	return value.len >= 3 ? value : key;
}
