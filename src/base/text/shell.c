#include "atlas/base/shell.h"
#include "atlas/base/ascii.h"

#define OPERATORS ";&|()<>\n"

static struct span
skip_blanks(struct span text)
{
	text = ascii_skip(text, ASCII_BLANK);
	while (span_starts(text, "\\\n"))
		text = ascii_skip(span_skip(text, 2), ASCII_BLANK);
	return span_starts(text, "#")
	               ? span_skip(text, ascii_before(text, "\n").len)
	               : text;
}

/* Returns the length of the word that text starts with. out may be NULL. */
static size_t
read_word(struct span text, struct buf *out)
{
	char quote = '\0';
	size_t at = 0;

	for (; at < text.len; at++) {
		char c = text.data[at];

		if (quote == '\0' && ascii_among(c, " \t" OPERATORS))
			break;
		if (quote != '\0' ? c == quote : ascii_among(c, "\"'")) {
			quote = (char)(quote != '\0' ? '\0' : c);
			continue;
		}
		if (c == '\\' && quote != '\'' && at + 1 < text.len &&
		    (quote == '\0' || ascii_among(text.data[at + 1], "$`\"\\")))
			c = text.data[++at];
		if (out != NULL)
			buf_putc(out, c);
	}
	return at;
}

bool
shell_is_operator(struct span token)
{
	return ascii_among(ascii_at(token, 0), OPERATORS);
}

bool
shell_next_token(struct span *rest, struct span *token)
{
	struct span text = skip_blanks(*rest);
	bool doubled = ascii_at(text, 1) == ascii_at(text, 0) ||
	               span_starts(text, ">&");
	size_t len = shell_is_operator(text) ? 1 + (size_t)doubled
	                                     : read_word(text, NULL);

	*token = (struct span){text.data, len};
	*rest = span_skip(text, len);
	return len > 0;
}

void
shell_unquote(struct buf *out, struct span word)
{
	read_word(word, out);
}

void
shell_quote(struct buf *out, const char *text)
{
	if (text[0] != '\0' &&
	    ascii_all(span_of(text),
	              ASCII_NAME | ASCII_PLUS_SLASH | ASCII_COLON)) {
		buf_puts(out, text);
		return;
	}
	buf_putc(out, '\'');
	for (; *text != '\0'; text++)
		buf_add(out,
		        *text == '\'' ? SPAN("'\\''") : (struct span){text, 1});
	buf_putc(out, '\'');
}
