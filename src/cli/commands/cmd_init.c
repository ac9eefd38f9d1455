#include "atlas/base/io.h"
#include "atlas/base/utf8.h"
#include "atlas/config/import.h"
#include "atlas/project/names.h"
#include "cli/commands.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static bool
save(const struct project *project, struct span text, struct error *err)
{
	auto_close int fd =
		openat(project->fd, NAME_CONFIG,
	               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd < 0 && errno == EEXIST)
		return error_set(err, "%s/" NAME_CONFIG " already exists",
		                 project->root);
	if (fd >= 0 && io_write_all(fd, text))
		return true;
	error_sys(err, "cannot write %s/" NAME_CONFIG, project->root);
	if (fd >= 0)
		unlinkat(project->fd, NAME_CONFIG, 0);
	return false;
}

static void
announce(const struct project *project, const struct import *import)
{
	printf("%.*s", SPAN_ARGS(buf_span(&import->account)));
	utf8_print(stdout, "wrote %s/" NAME_CONFIG "\n", project->root);
	if (import->doubt == NULL)
		puts("read it, then run: " PROGRAM " dev");
	else
		printf("edit it before you run " PROGRAM
		       " dev, as it is not clear what this project runs: %s\n",
		       import->doubt);
}

static int
run(const struct invocation *invocation, struct error *err)
{
	const char *dir = flag_value(invocation, "dir");
	auto_project struct project *project =
		project_find(dir != NULL ? dir : ".", err);
	auto_import struct import import = {0};

	if (project == NULL || !import_project(project, &import, err))
		return EXIT_FAILURE;
	if (flag_given(invocation, "print")) {
		fputs(buf_string(&import.yaml), stdout);
		return EXIT_SUCCESS;
	}
	if (!save(project, buf_span(&import.yaml), err))
		return EXIT_FAILURE;
	announce(project, &import);
	return EXIT_SUCCESS;
}

const struct command cmd_init = {
	.name = "init",
	.summary = "Write an atlas.yaml from the project's own files.",
	.flags =
		(const struct flag[]){
			{.name = "dir",
                         .letter = 'd',
                         .value = "DIR",
                         .help = "the project (default: this directory)"},
			{.name = "print",
                         .help = "print it, and write nothing"},
			{0},
		},
	.run = run,
};
