/*
 * Each part takes its first match and keeps it. In the strict form the next
 * part follows that match; in the loose one it may start where that one starts.
 */
#include "log/search/regex_relax.h"
#include "log/search/regex_literals.h"

struct relax_writer {
	struct buf *out;
	const char *part; /* opens two groups */
	bool has_gap;
	bool sets_flags; /* which would hold only in their own part */
};

static void
write_item(const struct regex_item *item, void *arg)
{
	struct relax_writer *writer = arg;

	if (item->kind == ITEM_ATOM && span_is(item->inside, ".") &&
	    item->least <= 1 && item->most == SIZE_MAX &&
	    (item->text.len == 2 || span_ends(item->text, "?"))) {
		buf_printf(writer->out, "))%s%s", writer->part,
		           item->least > 0 ? "." : "");
		writer->has_gap = true;
	} else if (item->kind == ITEM_OR) {
		buf_printf(writer->out, "))|\\A%s", writer->part);
	} else {
		buf_add(writer->out, item->text);
		writer->sets_flags |= item->kind == ITEM_FLAGS;
	}
}

bool
regex_relax(struct buf *out, struct span regex, enum relaxation kind)
{
	struct relax_writer writer = {
		.out = out,
		.part = kind == RELAX_STRICT ? "(?>.*?(?:" : "(?>.*?(?="};

	buf_printf(out, "\\A%s", writer.part);

	bool known = regex_each_item(regex, write_item, &writer);
	buf_puts(out, "))");
	return known && writer.has_gap && !writer.sets_flags;
}
