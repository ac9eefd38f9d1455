#include "log/mask/secret_forms.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "log/mask/mask_shapes.h"
#include "log/mask/secret_name.h"
#include "log/mask/unescape.h"

/* A shorter secret needs both a letter and a digit to be told from text. */
#define DISTINCT_MIN 8

/* Of the text before a weak secret, by which it is known. */
#define LEAD_MAX 16

/* Of a key in a URL's path or query. */
#define URL_KEY_MIN 16

struct form_source {
	struct secret_forms *forms;
	struct span assignment;
	struct span name;
	const char *kept_name; /* once a form needs it */
};

static struct secret_form *
add_form(struct form_source *source, struct span text)
{
	struct secret_forms *forms = source->forms;
	struct secret_form *form = array_push(forms->items, forms->count);

	if (source->kept_name == NULL)
		source->kept_name = arena_text(&forms->memory, source->name);
	*form = (struct secret_form){
		.text = {arena_text(&forms->memory, text), text.len},
		.name = source->kept_name,
		.divisible = ascii_find(text, "://") == NULL,
		.order = forms->count,
	};
	return form;
}

/* Whether text is unlikely to turn up in a log for any other reason. */
static bool
is_distinct(struct span text)
{
	if (text.len >= DISTINCT_MIN)
		return !ascii_is_word(text);
	return text.len >= SECRET_FORM_MIN &&
	       ascii_count(text, ASCII_DIGIT) > 0 &&
	       ascii_count(text, ASCII_LETTER) > 0;
}

static void
add_variant(struct form_source *source, struct span value, struct span variant)
{
	if (is_distinct(variant) &&
	    (variant.len != value.len ||
	     memcmp(variant.data, value.data, value.len) != 0))
		add_form(source, variant);
}

static void
add_replaced(struct form_source *source, struct span value, char byte,
             const char *replacement)
{
	auto_buf struct buf text = {0};

	if (memchr(value.data, byte, value.len) == NULL)
		return;
	for (size_t i = 0; i < value.len; i++)
		if (value.data[i] == byte)
			buf_puts(&text, replacement);
		else
			buf_putc(&text, value.data[i]);
	add_variant(source, value, buf_span(&text));
}

/*
 * Inside a longer text, such as "user:password", a value starts at any of three
 * places in a group of base64. These are the digits that depend on it alone.
 */
static void
add_base64(struct form_source *source, struct span value, size_t shift,
           bool for_urls)
{
	static const char alphabet[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		"abcdefghijklmnopqrstuvwxyz0123456789+/-_";
	auto_buf struct buf text = {0};
	bool has_sign = false;

	for (size_t bit = shift * 2; bit + 6 <= value.len * 8; bit += 6) {
		unsigned high = (unsigned char)value.data[bit / 8];
		unsigned low = (unsigned char)ascii_at(value, bit / 8 + 1);
		unsigned digit = (high << 8 | low) >> (10 - bit % 8) & 63;

		has_sign |= digit >= 62;
		buf_putc(&text,
		         alphabet[digit + (for_urls && digit >= 62 ? 2 : 0)]);
	}
	if (has_sign || !for_urls)
		add_form(source, buf_span(&text))->encoded = true;
}

static void
add_distinct(struct form_source *source, struct span value)
{
	auto_unescaped struct unescaped plain = {0};

	add_form(source, value);
	for (size_t i = 0; i < 6; i++)
		add_base64(source, value, i / 2, i % 2 != 0);
	/* As a form's field, in SQL, and in sh once its '\' is gone. */
	add_replaced(source, value, ' ', "+");
	add_replaced(source, value, '\'', "''");
	add_replaced(source, value, '\'', "'''");
	/* A program prints a URL's password as it uses it: decoded. */
	if (unescape(&plain, value, true))
		add_variant(source, value, buf_span(&plain.text));
	/* A process may print only some of a value's lines. */
	if (memchr(value.data, '\n', value.len) != NULL)
		for (struct span line, rest = value;
		     span_split(&rest, '\n', &line);)
			add_variant(source, value, span_trim(line));
}

/* A password such as "postgres" is hidden only beside what it was given with.
 */
static void
add_weak(struct form_source *source, struct span value)
{
	size_t lead = (size_t)(value.data - source->assignment.data);
	size_t trail = span_end(value) < span_end(source->assignment);

	if (lead > source->name.len + 1) {
		lead -= source->name.len + 1;
		lead = lead < LEAD_MAX ? lead : LEAD_MAX;
	}

	struct span text = {value.data - lead, lead + value.len + trail};
	if (text.len < DISTINCT_MIN)
		return;

	struct secret_form *form = add_form(source, text);
	form->lead = (uint32_t)lead;
	form->trail = (uint32_t)trail;
	form->divisible = false;
}

/* As in postgres://shop_dev:shop_dev@db/shop_dev, where it is also a name. */
static bool
is_repeated(const struct form_source *source, struct span value)
{
	struct span rest = span_skip(source->assignment, source->name.len);
	const char *first = memmem(rest.data, rest.len, value.data, value.len);

	rest = span_between(first + value.len, span_end(rest));
	return !secret_looks_random(value) &&
	       memmem(rest.data, rest.len, value.data, value.len) != NULL;
}

/* value lies inside the assignment. */
static void
add_secret(struct span value, void *arg)
{
	struct form_source *source = arg;

	if (is_distinct(value) && !is_repeated(source, value))
		add_distinct(source, value);
	else
		add_weak(source, value);
}

/* A webhook's address is its own key, wherever in the path that stands. */
static void
add_url_keys(struct form_source *source, struct span value)
{
	const char *scheme_end = ascii_find(value, "://");

	if (scheme_end == NULL)
		return;

	struct span rest = span_between(scheme_end + 3, span_end(value));
	while (rest.len > 0 && !ascii_among(rest.data[0], "/?"))
		rest = span_skip(rest, 1);
	while (rest.len > 0) {
		struct span part = ascii_take(rest, ASCII_IDENT | ASCII_DASH);

		if (part.len >= URL_KEY_MIN && secret_looks_random(part))
			add_secret(part, source);
		rest = span_skip(rest, part.len + 1);
	}
}

static bool
is_secret_variable(struct span name, struct span value)
{
	enum secret_kind kind = secret_name(name);

	if (value.len == 0 || kind == SECRET_NONE)
		return false;
	if (kind == SECRET_IF_RANDOM)
		return secret_looks_random(value);
	/* A service's address, as in AUTH=http://localhost:9000. */
	if (kind == SECRET_AMBIGUOUS && ascii_starts(value, "http"))
		return ascii_find(value, "://") == NULL;
	return !allowlist_has_setting(value);
}

void
secret_forms_add(struct secret_forms *forms, struct span assignment)
{
	struct form_source source = {.forms = forms, .assignment = assignment};
	struct span value = assignment;

	if (!span_split(&value, '=', &source.name))
		return;
	value = span_trim(value);
	if (is_secret_variable(source.name, value))
		add_secret(value, &source);
	add_url_keys(&source, value);
	/* Passwords in URLs and connection strings, tokens under any name. */
	for (struct span line; span_split(&value, '\n', &line);)
		shapes_each(line, add_secret, &source);
}
