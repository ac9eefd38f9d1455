#include "atlas/base/ascii.h"
#include "atlas/base/buf.h"
#include "log/search/where.h"

#include "fuzz.h"

static bool
holds_in_any_case(struct span text, struct span literal)
{
	for (; text.len >= literal.len; text = span_skip(text, 1))
		if (literal.len == 0 ||
		    strncasecmp(text.data, literal.data, literal.len) == 0)
			return true;
	return false;
}

/*
 * The first line is the conditions. Another that matches them holds their
 * literal, unless it spells that with escapes; and it matches them twice over.
 */
int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = {(const char *)data, size}, text = SPAN(""), line;
	auto_error struct error err = {0};
	auto_buf struct buf twice = {0};

	span_split(&rest, '\n', &text);

	struct where *where = where_new(text, &err);
	REQUIRE((where == NULL) == (err.text != NULL));
	if (where == NULL)
		return 0;
	buf_add(&twice, span_trim(text));
	buf_puts(&twice, " , ");
	buf_add(&twice, span_trim(text));

	struct where *again = where_new(buf_span(&twice), &err);
	while (span_split(&rest, '\n', &line)) {
		bool matches = where_matches(where, line);

		REQUIRE(!matches || memchr(line.data, '\\', line.len) != NULL ||
		        holds_in_any_case(line, where_literal(where)));
		REQUIRE(again == NULL || where_matches(again, line) == matches);
	}
	where_free(again);
	where_free(where);
	return 0;
}
