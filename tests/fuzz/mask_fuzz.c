#include "atlas/base/ascii.h"
#include "atlas/log/mask_by_shape.h"

#include "fuzz.h"

/* What lies between the marks is in the line too, in the same order. */
static void
require_only_marks_added(struct span line, struct span masked)
{
	for (;;) {
		const char *mark = ascii_find(masked, MASK_MARK);
		struct span kept =
			mark != NULL ? span_between(masked.data, mark) : masked;
		const char *at =
			memmem(line.data, line.len, kept.data, kept.len);

		REQUIRE(at != NULL);
		if (mark == NULL)
			return;
		line = span_between(at + kept.len, span_end(line));
		masked = span_skip(masked, kept.len + strlen(MASK_MARK));
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = {(const char *)data, size}, line, masked_line;
	auto_buf struct buf out = {0};

	mask_text(&out, text);

	struct span masked = buf_span(&out);
	while (span_split(&text, '\n', &line)) {
		REQUIRE(span_split(&masked, '\n', &masked_line));
		require_only_marks_added(line, masked_line);
	}
	REQUIRE(masked.len == 0);
	return 0;
}
