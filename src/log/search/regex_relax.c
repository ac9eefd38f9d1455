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

static bool
sets_flags(struct span item)
{
	return span_starts(item, "(?") &&
	       item.data[2 + strspn(item.data + 2, "imsU-")] == ')';
}

static void
write_item(struct span item, void *arg)
{
	struct relax_writer *writer = arg;
	bool some = span_is(item, ".+") || span_is(item, ".+?");

	if (some || span_is(item, ".*") || span_is(item, ".*?")) {
		buf_printf(writer->out, "))%s%s", writer->part,
		           some ? "." : "");
		writer->has_gap = true;
	} else if (span_is(item, "|")) {
		buf_printf(writer->out, "))|\\A%s", writer->part);
	} else {
		buf_add(writer->out, item);
		writer->sets_flags |= sets_flags(item);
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
