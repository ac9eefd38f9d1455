/* Levels, their hints and traces, with the input as a log. */
#include "atlas/log/trace.h"
#include "log/level/condense.h"
#include "log/level/phrases.h"

#include "fuzz.h"

static bool
has_hint(struct span text, enum level threshold)
{
	static struct needles known[LEVEL_ERROR + 1];
	struct needles *hints = &known[threshold];

	if (hints->count == 0)
		*hints = level_needles(threshold);
	for (; text.len > 0; text = span_skip(text, 1))
		for (size_t i = 0; i < hints->count; i++)
			if (needle_starts(&hints->items[i], text))
				return true;
	return false;
}

static void
require_traces_in_order(struct span log, enum level threshold)
{
	struct trace_finder finder = {.window = log, .threshold = threshold};
	size_t ends[STREAM_STDERR + 1] = {0};
	struct span rest = log;

	for (struct span raw; span_split(&rest, '\n', &raw);) {
		size_t offset = (size_t)(raw.data - log.data);
		struct trace trace;

		if (!trace_find(&finder, offset, &trace))
			continue;
		REQUIRE(trace.level >= threshold && trace.head == offset);
		REQUIRE(ends[trace.stream] <= trace.start);
		REQUIRE(trace.start <= offset && offset <= trace.cause);
		REQUIRE(trace.cause < trace.end && trace.end <= log.len);
		ends[trace.stream] = trace.end;
	}
}

/* Whatever is folded or left out, the cause stays, and lines keep their order.
 */
static void
require_cause_kept(struct span log)
{
	auto_failure_lines struct failure_lines lines = {0};
	size_t count = 0, causes = 0;

	for (struct span raw; span_split(&log, '\n', &raw); count++)
		failure_lines_add(
			&lines,
			(struct failure_line){
				.text = line_parse(raw).text,
				.offset = count,
				.trace = count / 32,
				.claim = count == 0 ? CLAIM_VITAL
		                                    : (enum line_claim)(
							      raw.len %
							      CLAIM_VITAL),
				.cause = count == 0});
	failure_lines_condense(&lines);
	for (size_t i = 0; i < lines.count; i++) {
		REQUIRE(i == 0 ||
		        lines.items[i - 1].offset <= lines.items[i].offset);
		causes += lines.items[i].cause;
	}
	REQUIRE(causes == (count > 0));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span log = {(const char *)data, size}, rest = log;

	for (struct span raw; span_split(&rest, '\n', &raw);) {
		struct span text = line_parse(raw).text;
		enum level level = level_of(text);

		REQUIRE(level < LEVEL_WARN || has_hint(text, level));
		REQUIRE(phrase_summary(text) != SUMMARY_REQUEST ||
		        phrase_is_routine(text));
	}
	require_traces_in_order(log, LEVEL_WARN);
	require_traces_in_order(log, LEVEL_ERROR);
	require_cause_kept(log);
	return 0;
}
