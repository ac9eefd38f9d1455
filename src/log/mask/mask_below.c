/*
 * Secrets whose name is on an earlier line: the items of a list, a block of
 * YAML, a "value" after its "name", and a column of a table.
 */
#include "atlas/base/ascii.h"
#include "atlas/log/mask_by_shape.h"
#include "log/mask/mask_extent.h"
#include "log/mask/mask_shapes.h"
#include "log/mask/secret_name.h"

/* How many lines back a name is looked for. */
#define REACH_LINES 24

/* Of a value that stands alone, with nothing to say that it is one. */
#define ALONE_MIN 8

/* Takes the last line of a stream that is not blank off some whole lines. */
static bool
take_previous(struct span *before, enum stream stream, struct span *text)
{
	for (size_t skipped = 0; before->len > 0 && skipped < REACH_LINES;
	     skipped++) {
		struct span rest = {before->data, before->len - 1};
		const char *end = memrchr(rest.data, '\n', rest.len);
		struct span raw = span_between(
			end != NULL ? end + 1 : rest.data, span_end(rest));
		struct line line = line_parse(raw);
		struct span bare = span_trim(line.text);

		before->len = (size_t)(raw.data - before->data);
		if (bare.len > 0 && line.stream == stream) {
			*text = span_between(line.text.data, span_end(bare));
			return true;
		}
	}
	return false;
}

static struct span
trim_end(struct span text, const char *set)
{
	while (ascii_among(ascii_at(text, text.len - 1), set))
		text.len--;
	return text;
}

/* What follows the "- " of YAML's lists, or the "[0] =>" of PHP's. */
static struct span
skip_item_mark(struct span line)
{
	struct span text = ascii_skip(line, ASCII_BLANK);
	struct span rest = ascii_skip(span_skip(text, span_starts(text, "[")),
	                              ASCII_DIGIT);

	rest = ascii_skip(span_skip(rest, span_starts(rest, "]")), ASCII_BLANK);
	if (span_starts(rest, "=>"))
		return ascii_skip(span_skip(rest, 2), ASCII_BLANK);
	return span_skip(text, span_starts(text, "- ") ? 2 : 0);
}

/* Whether a line only opens a list or an item. */
static bool
is_scaffold(struct span line)
{
	struct span text = trim_end(skip_item_mark(line), " ({[)|-0123456789");

	return span_is(text, "array") ||
	       (text.len == 0 && !span_ends(line, ")"));
}

/* The string or the word that is all of a line, perhaps as an item of a list.
 */
static struct span
lone_value(struct span line)
{
	struct span text = value_unwrapped(skip_item_mark(line));
	size_t quote = value_quote(text);
	struct span value =
		quote > 0 ? value_quoted(text, quote) : ascii_before(text, " ");
	struct span rest = span_skip(text, value.len + 2 * quote);

	/* The last line of a string that began above. */
	if (quote == 0 &&
	    ascii_is(ascii_at(value, trim_end(value, ",").len - 1),
	             ASCII_QUOTE))
		value = trim_end(value, ",'\"`");
	if (quote == 0 &&
	    ascii_among(ascii_at(value, value.len - 1), ":;,()[]{}>"))
		return NOTHING;
	return trim_end(rest, " ,+]})").len == 0 ? value : NOTHING;
}

static enum secret_kind
last_name_kind(struct span text)
{
	text = trim_end(text, " \"']");

	struct span name = ascii_take_last(text, ASCII_NAME);
	enum secret_kind kind = secret_name(name);

	/* "Your API key is:" */
	if (span_is(name, "is") && text.len > name.len)
		text.len -= name.len + 1;
	name = ascii_take_last(text, ASCII_NAME);
	return kind == SECRET_NONE && (secret_name(name) != SECRET_NONE ||
	                               ascii_listed(name, "key "))
	               ? SECRET_IF_RANDOM
	               : kind;
}

/* The kind of name in a line such as "token:", "token: |-" or "tokens = [". */
static enum secret_kind
opener_kind(struct span line)
{
	line.len -= span_ends(line, "> Array") ? strlen("Array") : 0;
	line.len -= span_ends(line, ": Some(") ? strlen("Some(") : 0;

	struct span text = trim_end(line, " [(|>+-");

	/* A field of a multipart form. */
	if (ascii_find(text, "form-data; name=") != NULL)
		return last_name_kind(text);
	if (!ascii_among(ascii_at(text, text.len - 1), ":="))
		return SECRET_NONE;
	text.len--;

	enum secret_kind kind = last_name_kind(text);

	/* "Use this password to log in:" */
	return kind == SECRET_NONE && (ascii_find(text, " password ") != NULL ||
	                               ascii_find(text, " token ") != NULL)
	               ? SECRET_IF_RANDOM
	               : kind;
}

static bool
opens_block(struct span line)
{
	line = trim_end(line, "+-");
	return span_ends(line, ": |") || span_ends(line, ": >");
}

static size_t
indent_of(struct span line)
{
	return ascii_take(line, ASCII_BLANK).len;
}

/* Whether an item is a secret, given the kind of name that it is under. */
static bool
is_secret_item(struct span line, struct span value, enum secret_kind kind)
{
	bool marked = value.data != ascii_skip(line, ASCII_BLANK).data;

	if (kind == SECRET_NONE || ascii_count(value, ASCII_ALNUM) == 0)
		return false;
	if (kind > SECRET_AMBIGUOUS && marked)
		return secret_name(value) == SECRET_NONE ||
		       secret_looks_random(value);
	if (ascii_find(value, "://") != NULL || value_starts_pair(value))
		return secret_looks_random(value) && span_ends(value, "=");
	if (kind > SECRET_AMBIGUOUS && indent_of(line) > 0)
		return !ascii_all(value, ASCII_LETTER | ASCII_DOT) ||
		       secret_looks_random(value);
	return value.len >= ALONE_MIN && secret_looks_random(value) &&
	       value.data[0] != '/';
}

static void
note_last(struct span secret, void *last)
{
	*(struct span *)last = secret;
}

/* Whether a line ends in a secret that a string or a list may carry on. */
static bool
ends_in_secret(struct span line)
{
	struct span last = NOTHING;

	shapes_each(line, note_last, &last);
	return last.len > 0 &&
	       span_end(last) >= span_end(trim_end(line, " ,+'\""));
}

static struct span
value_below(struct span before, enum stream stream, struct span line)
{
	struct span value = lone_value(line), above;

	for (size_t back = 0;
	     back < REACH_LINES && take_previous(&before, stream, &above);
	     back++) {
		if (opens_block(above))
			return indent_of(line) > indent_of(above) &&
			                       opener_kind(above) >
			                               SECRET_AMBIGUOUS
			               ? span_trim(line)
			               : NOTHING;
		if (value.len == 0)
			break;

		enum secret_kind kind = opener_kind(above);
		if (kind == SECRET_NONE && is_scaffold(above))
			continue;

		struct span item = lone_value(above);
		if (kind == SECRET_NONE && item.len == 0 &&
		    value.len >= ALONE_MIN &&
		    !ascii_all(value, ASCII_HEX | ASCII_DASH) &&
		    ends_in_secret(above))
			kind = SECRET_IF_RANDOM;
		if (kind != SECRET_NONE || item.len == 0)
			return is_secret_item(line, value, kind) ? value
			                                         : NOTHING;
		/* A flat list of headers, or of a command's arguments. */
		if (back == 0 && span_ends(above, ",") &&
		    item.len < above.len - 2 &&
		    secret_name(item) > SECRET_AMBIGUOUS)
			return ascii_count(value, ASCII_DIGIT) > 0 ||
			                       secret_looks_random(value)
			               ? value
			               : NOTHING;
		if (indent_of(line) == 0 && !span_starts(line, "- "))
			break;
	}
	return NOTHING;
}

/* What follows the key in a line such as "- name: a" or "value": "b". */
static struct span
member_value(struct span line, const char *keys)
{
	struct span text =
		ascii_skip(line, ASCII_BLANK | ASCII_DASH | ASCII_QUOTE);
	struct span key = ascii_take(text, ASCII_LETTER);

	text = ascii_skip(span_skip(text, key.len), ASCII_QUOTE);
	return span_starts(text, ": ") && ascii_listed(key, keys)
	               ? value_of(ascii_skip(span_skip(text, 1), ASCII_BLANK))
	               : NOTHING;
}

/* The bar between the cells, if the line is a row of a table. */
static const char *
bar_of(struct span line)
{
	if (span_starts(line, "│"))
		return "│";
	if (span_starts(line, "┃"))
		return "┃";
	/* psql draws no frame. */
	return span_starts(line, "|") || (span_starts(line, " ") &&
	                                  ascii_find(line, " | ") != NULL)
	               ? "|"
	               : NULL;
}

static bool
take_cell(struct span *row, const char *bar, struct span *cell)
{
	*row = span_skip(*row, span_starts(*row, bar) ? strlen(bar) : 0);
	*cell = ascii_before(*row, bar);
	*row = span_skip(*row, cell->len);
	return cell->len > 0;
}

/* The row above the rule, in the table that some lines end in. */
static struct span
table_header(struct span before, enum stream stream)
{
	struct span above;
	bool ruled = false;

	for (size_t back = 0;
	     back < REACH_LINES && take_previous(&before, stream, &above);
	     back++) {
		bool rule = span_starts(span_skip(above, 1), "--") ||
		            span_starts(above, "├") || span_starts(above, "┡");

		if (!rule && bar_of(above) == NULL)
			break;
		if (!rule && ruled && ascii_count(above, ASCII_DIGIT) == 0)
			return above;
		ruled = rule;
	}
	return NOTHING;
}

static void
each_secret_cell(struct span header, struct span row, shape_fn *found,
                 void *arg)
{
	const char *header_bar = bar_of(header), *bar = bar_of(row);
	struct span title, cell;

	while (header_bar != NULL && take_cell(&header, header_bar, &title) &&
	       take_cell(&row, bar, &cell)) {
		title = span_trim(title);
		cell = span_trim(cell);

		size_t quote = value_quote(cell);

		cell = quote > 0 ? value_quoted(cell, quote) : cell;
		if (ascii_all(title, ASCII_NAME | ASCII_BLANK) &&
		    secret_name(title) > SECRET_AMBIGUOUS &&
		    !allowlist_has_value(cell) &&
		    secret_name(cell) == SECRET_NONE)
			found(cell, arg);
	}
}

/* Most lines are neither indented, nor an item, nor one word. */
static bool
may_be_value(struct span line)
{
	return ascii_among(ascii_at(line, 0), " \t-\"'") ||
	       memchr(line.data, ' ', line.len) == NULL;
}

bool
mask_needs_context(struct span raw)
{
	struct span line = line_parse(raw).text;

	return may_be_value(line) || bar_of(line) != NULL;
}

void
shapes_below(struct span before, enum stream stream, struct span line,
             shape_fn *found, void *arg)
{
	struct span value, above;

	if (bar_of(line) != NULL) {
		each_secret_cell(table_header(before, stream), line, found,
		                 arg);
		return;
	}
	if (!may_be_value(line))
		return;

	/* pydantic names the field, and quotes its value on the next line. */
	const char *input = ascii_find(line, ", input_value=");
	value = input != NULL ? value_of(span_between(
					input + strlen(", input_value="),
					span_end(line)))
	                      : member_value(line, "value ");
	if (value.len == 0)
		value = value_below(before, stream, line);
	else if (!take_previous(&before, stream, &above) ||
	         secret_name(
			 input != NULL
				 ? lone_value(above)
				 : member_value(above, "key name property ")) <=
	                 SECRET_AMBIGUOUS)
		return;
	if (!allowlist_has_value(value) && !span_starts(value, "-----"))
		found(value, arg);
}
