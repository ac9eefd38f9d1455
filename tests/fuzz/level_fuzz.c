/* Levels, their hints and records, with the input as a log. */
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
require_records_in_order(struct span log, enum level threshold)
{
	struct record_finder finder = {.window = log, .threshold = threshold};
	size_t ends[STREAM_STDERR + 1] = {0};
	struct span rest = log;

	for (struct span raw; span_split(&rest, '\n', &raw);) {
		size_t offset = (size_t)(raw.data - log.data);
		struct record record;

		if (!record_find(&finder, offset, &record))
			continue;
		REQUIRE(record.level >= threshold && record.head == offset);
		REQUIRE(ends[record.stream] <= record.start);
		REQUIRE(record.start <= offset && offset <= record.cause);
		REQUIRE(record.cause < record.end && record.end <= log.len);
		ends[record.stream] = record.end;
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
	require_records_in_order(log, LEVEL_WARN);
	require_records_in_order(log, LEVEL_ERROR);
	return 0;
}
