/*
 * A report of errors as text. An entry is a heading and the lines of its newest
 * occurrence. They lose their prefixes, which the heading stands in for, and
 * are indented so that none can pass for a heading.
 */
#include "atlas/log/errors.h"
#include "log/query/log_record.h"

#define INDENT "  "
#define NOTICE_BYTES ((size_t)96)

void
error_entry_write_facts(struct buf *out, const struct error_entry *entry)
{
	buf_printf(out, "count %zu, first ", entry->count);
	log_time_write(out, entry->first);
	buf_puts(out, ", last ");
	log_time_write(out, entry->last);
}

static void
add_gap(struct buf *out, size_t lines)
{
	if (lines > 0)
		buf_printf(out,
		           INDENT "(%zu line%s left out; raise max_bytes)\n",
		           lines, lines == 1 ? "" : "s");
}

/* The entry's lines until out has that length, and then only its cause. */
static void
add_lines(struct buf *out, const struct error_entry *entry, size_t length)
{
	size_t skipped = 0;

	for (size_t i = 0; i < entry->lines.count; i++) {
		struct span text = entry->lines.items[i].text;

		if (i != entry->cause &&
		    (skipped > 0 ||
		     out->len + sizeof(INDENT) + text.len > length)) {
			skipped++;
			continue;
		}
		add_gap(out, skipped);
		skipped = 0;
		buf_puts(out, INDENT);
		buf_add(out, text);
		buf_putc(out, '\n');
	}
	add_gap(out, skipped);
}

static void
clip(struct buf *out, size_t len)
{
	out->len = len - sizeof(LOG_CLIPPED);
	while ((out->data[out->len] & 0xc0) == 0x80)
		out->len--;
	buf_puts(out, LOG_CLIPPED "\n");
}

/*
 * Adds an entry, whole if it fits. If not it gets half of the room, so that one
 * huge trace does not hide the other errors; failing that, only its cause.
 */
static bool
add_entry(struct buf *out, const struct error_entry *entry, size_t room)
{
	size_t start = out->len;
	const size_t lengths[] = {SIZE_MAX, start + (room - start) / 2, 0};

	for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
		out->len = start;
		log_record_write_tag(out, &entry->lines.items[0]);
		error_entry_write_facts(out, entry);
		buf_putc(out, '\n');
		add_lines(out, entry, lengths[i]);
		if (out->len <= room)
			return true;
	}
	if (start > 0)
		out->len = start;
	else
		clip(out, room);
	return start == 0;
}

void
error_report_write_notices(struct buf *out, const struct error_report *report,
                           size_t shown)
{
	size_t left = report->distinct - shown;

	if (report->timed_out) {
		buf_puts(out, "(out of time: counted back only to ");
		log_time_write(out, report->counted_from);
		buf_puts(out, ")\n");
	}
	if (left > 0)
		buf_printf(
			out,
			"(%s%zu older distinct error%s left out; raise %s or "
			"narrow the request)\n",
			report->overflowed ? "over " : "", left,
			left == 1 ? "" : "s",
			shown == report->limit ? "limit" : "max_bytes");
}

void
error_report_write(struct buf *out, const struct error_report *report,
                   size_t max_bytes)
{
	auto_buf struct buf entries = {0};
	size_t room = max_bytes - NOTICE_BYTES * (report->timed_out ? 2 : 1);
	size_t shown = 0;

	if (report->distinct == 0) {
		buf_puts(out, "(no errors)");
		return;
	}
	while (shown < report->count &&
	       add_entry(&entries, &report->entries[shown], room))
		shown++;
	error_report_write_notices(out, report, shown);
	buf_add(out, buf_span(&entries));
	out->len--;
}
