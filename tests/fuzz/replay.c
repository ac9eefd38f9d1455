/* Runs a fuzz target on each file of its corpus, without libFuzzer. */
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "fuzz.h"

#include <fcntl.h>
#include <glob.h>

int
main(void)
{
	const char *source = getenv("srcdir");
	const char *name = program_invocation_short_name;
	auto_free char *pattern = xasprintf(
		"%s/tests/fuzz/corpus/%.*s/*", source != NULL ? source : ".",
		(int)(strlen(name) - strlen("_fuzz")), name);
	glob_t files;

	json_init();
	REQUIRE(glob(pattern, 0, NULL, &files) == 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		auto_buf struct buf input = {0};

		puts(files.gl_pathv[i]);
		REQUIRE(io_read_file(AT_FDCWD, files.gl_pathv[i], 1 << 20,
		                     &input));
		LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.len);
	}
	globfree(&files);
	return 0;
}
