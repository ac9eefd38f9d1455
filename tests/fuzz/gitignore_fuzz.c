/* A path on the first line, and a .gitignore after it. The last rule wins. */
#include "atlas/base/buf.h"
#include "fuzz.h"
#include "runner/edits/source_file.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span rules = {(const char *)data, size}, line = SPAN("");
	auto_buf struct buf all = {0};
	bool ignored = false;

	span_split(&rules, '\n', &line);

	auto_free char *path = xstrndup(line.data, line.len);
	auto_free char *url = source_page_url(path);

	REQUIRE(url == NULL || url[0] == '/');
	buf_add(&all, rules);
	buf_puts(&all, "\n!*\n");
	source_apply_gitignore(buf_span(&all), path, &ignored);
	REQUIRE(!ignored);
	return 0;
}
