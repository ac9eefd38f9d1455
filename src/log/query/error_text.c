/*
 * A report of errors as text. An entry is a heading and the lines of its newest
 * occurrence. They lose their prefixes, which the heading stands in for, and
 * are indented so that none can pass for a heading.
 */
#include "atlas/base/utf8.h"
#include "atlas/log/errors.h"
#include "log/query/log_record.h"

#include <inttypes.h>
#include <sys/param.h>

#define SUMMARY_CHARACTERS 200
#define INDENT "  "
#define NOTICE_BYTES ((size_t)96)

/* A program that dies under its watcher has no status, and ends no run. */
static void
add_exit(struct buf *out, const struct error_entry *entry)
{
	const struct journal_event *exit = &entry->exit;

	if (!entry->crashed)
		return;
	buf_puts(out, "; ");
	if (!exit->watched)
		buf_printf(out,
		           "run %" PRIu32 " ended: ", exit->at.segment.run);
	journal_describe_exit(out, exit);
}

void
error_entry_write_facts(struct buf *out, const struct error_entry *entry)
{
	buf_printf(out, "count %zu, first ", entry->count);
	log_time_write(out, entry->first);
	buf_puts(out, ", last ");
	log_time_write(out, entry->last);
	add_exit(out, entry);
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

static void
add_left_out(struct buf *out, const struct error_list *list, size_t shown,
             size_t limit)
{
	size_t left = list->distinct - shown;

	if (left > 0)
		buf_printf(
			out,
			"(%s%zu older distinct error%s left out; raise %s or "
			"narrow the request)\n",
			list->overflowed ? "over " : "", left,
			left == 1 ? "" : "s",
			shown == limit ? "limit" : "max_bytes");
	else if (list->overflowed)
		buf_puts(out, "(there may be more; narrow the request)\n");
}

static bool
has_earlier(const struct error_report *report)
{
	return report->earlier.distinct > 0 || report->earlier.overflowed;
}

void
error_report_write_notices(struct buf *out, const struct error_report *report,
                           size_t shown)
{
	if (report->current.distinct == 0)
		buf_puts(out, has_earlier(report) || report->current_only ||
		                              report->current.ignored > 0
		                      ? "(no current errors)\n"
		                      : "(no errors)\n");
	if (report->timed_out) {
		buf_puts(out, "(out of time: counted back only to ");
		log_time_write(out, report->counted_from);
		buf_puts(out, ")\n");
	}
	if (report->current.ignored > 0)
		buf_printf(out,
		           "(%zu set aside by ignore_errors; atlas_logs shows "
		           "all)\n",
		           report->current.ignored);
	log_pruned_write(out, report->pruned);
	if (report->unsure != NULL) {
		buf_puts(out, "(the journal of ");
		utf8_repair(out, span_of(report->unsure));
		buf_puts(out,
		         " is incomplete: exits may be missing, and current "
		         "errors may be mistaken for earlier ones)\n");
	}
	add_left_out(out, &report->current, shown, report->limit);
}

static void
add_summary(struct buf *out, const struct error_entry *entry)
{
	struct span cause = span_trim(entry->lines.items[entry->cause].text);
	struct span shown = utf8_prefix(cause, SUMMARY_CHARACTERS);

	log_record_write_tag(out, &entry->lines.items[0]);
	buf_add(out, shown);
	buf_printf(out, "%s (count %zu, last ",
	           shown.len < cause.len ? "…" : "", entry->count);
	log_time_write(out, entry->last);
	add_exit(out, entry);
	buf_puts(out, ")\n");
}

void
error_report_write_earlier(struct buf *out, const struct error_report *report,
                           size_t max_bytes)
{
	size_t start = out->len, shown = 0;

	if (!has_earlier(report))
		return;
	buf_puts(out, ERRORS_EARLIER);
	for (; shown < report->earlier.count; shown++) {
		size_t len = out->len;

		add_summary(out, &report->earlier.entries[shown]);
		if (out->len - start + NOTICE_BYTES > max_bytes) {
			out->len = len;
			break;
		}
	}
	add_left_out(out, &report->earlier, shown, report->limit);
}

void
error_report_write(struct buf *out, const struct error_report *report,
                   size_t max_bytes)
{
	auto_buf struct buf entries = {0};
	size_t start = out->len, shown = 0;

	/* The notices take no more than this, as they are with nothing shown.
	 */
	error_report_write_notices(&entries, report, 0);

	size_t reserved =
		MAX(entries.len, NOTICE_BYTES) +
		(has_earlier(report) ? sizeof(ERRORS_EARLIER) + NOTICE_BYTES
	                             : 0);
	size_t room = max_bytes > reserved + NOTICE_BYTES ? max_bytes - reserved
	                                                  : NOTICE_BYTES;

	for (entries.len = 0;
	     shown < report->current.count &&
	     add_entry(&entries, &report->current.entries[shown], room);)
		shown++;
	error_report_write_notices(out, report, shown);
	buf_add(out, buf_span(&entries));
	error_report_write_earlier(
		out, report, max_bytes - MIN(out->len - start, max_bytes));
	out->len--;
}
