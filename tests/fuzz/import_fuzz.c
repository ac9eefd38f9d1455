/* The input is a project: each file follows a line "--- NAME". */
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/config/config.h"
#include "atlas/config/import.h"
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#define MARK "--- "

static void
write_file(const char *root, struct span name, struct span text)
{
	if (name.len > 64 || !ascii_all(name, ASCII_NAME | ASCII_PLUS_SLASH) ||
	    ascii_find(name, "..") != NULL)
		return;

	auto_free char *path = xasprintf("%s/%.*s", root, SPAN_ARGS(name));
	auto_error struct error err = {0};

	make_parents(path, 0700, &err);

	auto_close int fd =
		open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd >= 0)
		io_write_all(fd, text);
}

static int
remove_entry(const char *path, const struct stat *info, int type,
             struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	return remove(path);
}

static void
check(const char *root)
{
	auto_error struct error err = {0};
	auto_project struct project *project = project_find(root, &err);
	auto_import struct import import = {0};

	if (!import_project(project, &import, &err)) {
		REQUIRE(err.text != NULL);
		return;
	}

	auto_config struct config *config =
		config_parse(buf_span(&import.yaml), SPAN(""), NULL, &err);

	/* No text of the project's has become a key of its own. */
	REQUIRE(config != NULL && config->agents == NULL &&
	        config->tunnel == NULL);
	for (size_t i = 0; i < config->service_count; i++)
		REQUIRE(config->services[i].remote == NULL);
	for (size_t i = 0; i < import.account.len; i++)
		REQUIRE(import.account.data[i] == '\n' ||
		        import.account.data[i] >= ' ');
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char root[] = "/tmp/atlas-import-XXXXXX";
	struct span rest = {(const char *)data, size}, name;

	REQUIRE(mkdtemp(root) != NULL);
	while (span_starts(rest, MARK) && span_split(&rest, '\n', &name)) {
		struct span text = ascii_before(rest, "\n" MARK);

		write_file(root, span_skip(name, strlen(MARK)), text);
		rest = span_skip(rest, text.len + 1);
	}
	check(root);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return 0;
}
