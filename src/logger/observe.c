#include "logger/observe.h"
#include "atlas/base/utf8.h"
#include "atlas/log/error_count.h"
#include "atlas/log/line.h"

/* In a larger batch, judging every line would slow the writer down. */
#define FLOOD_BYTES (32 << 10)

#define UNSCANNED_BYTES ((size_t)16 << 10)

static void
keep_last_line(struct output_report *report, struct span lines)
{
	while (lines.len > 0) {
		const char *before = memrchr(lines.data, '\n', lines.len - 1);
		struct span raw =
			span_between(before != NULL ? before + 1 : lines.data,
		                     span_end(lines) - 1);
		struct span text = utf8_prefix(span_trim(line_parse(raw).text),
		                               OUTPUT_LAST_LINE_CHARS);

		if (text.len > 0) {
			*(char *)mempcpy(report->last_line, text.data,
			                 text.len) = '\0';
			return;
		}
		lines.len -= raw.len + 1;
	}
}

static void
match_ready_log(struct capture *capture, struct span lines)
{
	for (struct span raw;
	     capture->ready_log != NULL && span_split(&lines, '\n', &raw);) {
		if (!ready_log_matches(capture->ready_log,
		                       line_parse(raw).text))
			continue;
		capture->report.matched = true;
		capture->reported_ms = 0;
		ready_log_free(&capture->ready_log);
	}
}

/* Of a flood only the end is scanned, and that once for each report. */
static void
keep_unscanned(struct buf *unscanned, struct span lines)
{
	if (unscanned->len > 2 * UNSCANNED_BYTES)
		buf_drop(unscanned, unscanned->len - UNSCANNED_BYTES);
	buf_add(unscanned,
	        span_skip(lines, lines.len > UNSCANNED_BYTES
	                                 ? lines.len - UNSCANNED_BYTES
	                                 : 0));
}

void
observe_finish(struct capture *capture)
{
	if (capture->unscanned.len > 0)
		refusal_scan(&capture->report.clues, &capture->clue_window,
		             buf_span(&capture->unscanned));
	buf_free(&capture->unscanned);
}

void
observe_lines(struct capture *capture, struct span lines, int64_t time_us,
              bool own)
{
	struct output_report *report = &capture->report;

	keep_last_line(report, lines);
	if (!own)
		keep_unscanned(&capture->unscanned, lines);
	if (own || capture->style != LOG_STAMPED)
		return;
	match_ready_log(capture, lines);

	size_t errors =
		error_count(lines, lines.len > FLOOD_BYTES ? 1 : SIZE_MAX);
	report->error_lines += errors;
	if (errors > 0)
		report->last_error_us = time_us;
}
