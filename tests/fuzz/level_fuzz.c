/* Levels, their hints and traces, with the input as a log. */
#include "atlas/log/trace.h"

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

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span log = {(const char *)data, size}, rest = log;

	for (struct span raw; span_split(&rest, '\n', &raw);) {
		struct span text = line_parse(raw).text;
		enum level level = level_of(text);

		REQUIRE(level < LEVEL_WARN || has_hint(text, level));
	}
	require_traces_in_order(log, LEVEL_WARN);
	require_traces_in_order(log, LEVEL_ERROR);
	return 0;
}
