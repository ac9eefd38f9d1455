#include "atlas/log/error_count.h"
#include "atlas/log/level.h"
#include "atlas/log/line.h"
#include "log/search/prefilter.h"

size_t
error_count(struct span lines, size_t most)
{
	static struct prefilter *candidates;
	size_t count = 0;

	if (candidates == NULL) {
		struct needles needles = level_needles(LEVEL_ERROR);

		candidates = prefilter_new(&needles);
	}
	for (const char *found;
	     count < most &&
	     (found = prefilter_find(candidates, lines)) != NULL;) {
		const char *before =
			memrchr(lines.data, '\n', (size_t)(found - lines.data));
		struct span raw = {0};

		if (before != NULL)
			lines = span_between(before + 1, span_end(lines));
		span_split(&lines, '\n', &raw);
		count += level_of(line_parse(raw).text) == LEVEL_ERROR;
	}
	return count;
}
