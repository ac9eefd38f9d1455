#include "atlas/log/journal.h"

#include "fuzz.h"

/* An event that was read is written as one line, which reads back the same. */
int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct journal_event first, second;

	for (struct span rest = {(const char *)data, size}, line;
	     span_split(&rest, '\n', &line);) {
		auto_buf struct buf text = {0}, words = {0};

		if (!journal_decode(line, &first))
			continue;
		journal_encode(&text, &first);
		REQUIRE(memchr(text.data, '\n', text.len) ==
		        text.data + text.len - 1);
		REQUIRE(journal_decode(buf_span(&text), &second));
		REQUIRE(second.type == first.type &&
		        second.time_us == first.time_us &&
		        second.cause == first.cause &&
		        log_position_compare(second.at, first.at) == 0);
		journal_describe_exit(&words, &first);
		REQUIRE(words.len > 0 &&
		        memchr(words.data, '\n', words.len) == NULL);
	}
	return 0;
}
