/* The input is a query, a newline and a line of a log. */
#include "atlas/base/clock.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/log/pattern.h"
#include "log/search/prefilter.h"
#include "log/search/regex_dfa.h"
#include "log/search/regex_literals.h"
#include "log/search/teddy.h"

#include "fuzz.h"

static bool
matches_masked(const struct pattern *pattern, struct span line)
{
	struct deadline deadline = {.steady_ms = clock_steady_ms() + 50};
	struct pattern_matcher *matcher =
		pattern_matcher_new(pattern, &deadline);
	auto_error struct error err = {0};
	auto_buf struct buf scratch = {0};
	bool matches =
		pattern_matches(matcher, mask_line(line, &scratch), &err);

	pattern_matcher_free(matcher);
	return matches;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = {(const char *)data, size}, query, line;
	auto_error struct error err = {0};

	if (!span_split(&rest, '\n', &query) || !span_split(&rest, '\n', &line))
		return 0;

	struct pattern *pattern = pattern_new(query, &err);
	if (pattern == NULL)
		return 0;

	struct literals literals = regex_literals(pattern_regex(pattern));
	bool matches = matches_masked(pattern, line);

	for (size_t i = 0; i < literals.count; i++) {
		struct prefilter *prefilter = prefilter_new(&literals.sets[i]);
		bool found = prefilter_find(prefilter, line) != NULL;

		REQUIRE(found || !matches);
		REQUIRE(!found || teddy_scalar.find(prefilter, line) != NULL);
		prefilter_free(prefilter);
	}

	/* It is given only lines that masking leaves alone. */
	auto_free struct regex_dfa *dfa = regex_dfa_new(pattern_regex(pattern));
	auto_buf struct buf scratch = {0};

	if (dfa != NULL && matches &&
	    mask_line(line, &scratch).data == line.data) {
		buf_add(&scratch, line);
		buf_putc(&scratch, '\n');
		REQUIRE(regex_dfa_skip(dfa, buf_span(&scratch)).len > 0);
	}
	pattern_free(pattern);
	return 0;
}
