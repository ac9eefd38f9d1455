/*
 * The input is a query, a line that says what to damage, and then text. Copies
 * of the text make up a log, one of them across the edge of a block.
 */
#include "../unit/index_answers.h"

#include "fuzz.h"

static void
make_log(struct buf *log, struct span text)
{
	const size_t places[] = {0, 2 * LOG_BLOCK - text.len / 2,
	                         4 * LOG_BLOCK + 99, 6 * LOG_BLOCK};

	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		while (log->len < places[i])
			buf_printf(log, "%*s\n",
			           places[i] - log->len > 4000 ? 3999 : 0, "");
		buf_add(log, text);
	}
}

static void
compare(int text, int index, const char *query)
{
	const struct filter_terms terms[] = {
		{.query = query},
		{.query = query, .unmasked = true},
		{.level = LEVEL_WARN},
		{.level = LEVEL_ERROR, .signatures = true, .merged = true}};

	for (size_t i = 0; i < ARRAY_LEN(terms); i++)
		REQUIRE(answers_alike(
			text, index,
			(struct question){.terms = terms[i],
		                          .since = SCAN_ANY_TIME}));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rest = {(const char *)data, size}, first, damage;

	if (size > LOG_BLOCK || !span_split(&rest, '\n', &first) ||
	    !span_split(&rest, '\n', &damage))
		return 0;

	auto_free char *query = xstrndup(first.data, first.len);
	auto_close int text = memfd_create("text", 0);
	auto_close int index = memfd_create("index", 0);
	auto_buf struct buf bytes = {0};

	make_log(&bytes, rest);
	write_version(text, buf_span(&bytes), 1);
	index_fully(text, index, false);
	compare(text, index, query);

	/* Each byte is a place in the index, and 64 bytes there are lost. */
	for (size_t i = 0; i < damage.len; i++) {
		static const char zeros[64];
		off_t at = lseek(index, 0, SEEK_END) * (uint8_t)damage.data[i] /
		           256;

		REQUIRE(pwrite(index, zeros, sizeof(zeros), at) > 0);
	}
	if (damage.len > 0)
		compare(text, index, query);

	/* The log is written over, and the index is stale. */
	memcpy(bytes.data + LOG_BLOCK, first.data, first.len);
	write_version(text, buf_span(&bytes), 2);
	compare(text, index, query);
	return 0;
}
