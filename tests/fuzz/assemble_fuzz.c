/* The first byte of the input gives the size of the chunks. */
#include "atlas/base/ascii.h"
#include "atlas/base/utf8.h"
#include "logger/assemble.h"

#include "fuzz.h"

#define SECRET "madeup-90210"

static char *const environment[] = {
	"A_TOKEN=" SECRET,
	"B_KEY=one 1\ntwo 2",
	NULL,
};

static void
feed(struct span in, size_t step, bool pauses, struct buf *out)
{
	struct secret_set *secrets = secret_set_new(environment);
	struct assembler *assembler = assembler_new(secrets);

	for (; in.len > 0; in = span_skip(in, step)) {
		assemble_chunk(
			assembler,
			(struct span){in.data, in.len < step ? in.len : step},
			SPAN("> "), out);
		if (pauses)
			assemble_idle(assembler, SPAN("> "), out);
	}
	assemble_end(assembler, SPAN("> "), out);
	assembler_free(assembler);
	secret_set_free(secrets);
}

static void
require_clean(struct span text)
{
	auto_buf struct buf printable = {0};

	utf8_printable(&printable, text);
	REQUIRE(printable.len == text.len);
	REQUIRE(ascii_find(text, SECRET) == NULL);
	REQUIRE(text.len == 0 || span_ends(text, "\n"));
	for (struct span line; span_split(&text, '\n', &line);)
		REQUIRE(span_starts(line, "> "));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_buf struct buf whole = {0}, split = {0}, paused = {0};

	if (size == 0)
		return 0;

	struct span in = {(const char *)data + 1, size - 1};
	feed(in, size, false, &whole);
	feed(in, data[0] + 1U, false, &split);
	feed(in, data[0] + 1U, true, &paused);
	REQUIRE(ascii_find(buf_span(&whole), "[masked:") != NULL ||
	        strcmp(buf_string(&whole), buf_string(&split)) == 0);
	require_clean(buf_span(&whole));
	require_clean(buf_span(&split));
	require_clean(buf_span(&paused));
	return 0;
}
