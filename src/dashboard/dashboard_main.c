/* atlas-dashboard, which atlas dev runs. */
#include "atlas/base/utf8.h"
#include "dashboard/dashboard.h"

#include <getopt.h>
#include <stdio.h>

static int
run(int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		{.name = "dir", .has_arg = required_argument, .val = 'd'},
		{.name = "atlas", .has_arg = required_argument, .val = 'a'},
		{0},
	};
	const char *dir = NULL, *atlas = "atlas";
	int code;

	while ((code = getopt_long(argc, argv, ":", options, NULL)) == 'd' ||
	       code == 'a')
		*(code == 'd' ? &dir : &atlas) = optarg;
	if (code != -1 || optind < argc) {
		error_set(err,
		          "usage: atlas-dashboard [--dir DIR] [--atlas PATH]");
		return DASHBOARD_USAGE;
	}
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		error_set(err, "the dashboard needs a terminal; try '" PROGRAM
		               " status' or '" PROGRAM " logs -f'");
		return DASHBOARD_USAGE;
	}

	auto_project struct project *project = project_find(dir, err);
	return project != NULL ? dashboard_attach(project, atlas, err)
	                       : EXIT_FAILURE;
}

int
main(int argc, char **argv)
{
	auto_error struct error err = {0};

	json_init();

	int status = run(argc, argv, &err);
	if (status != EXIT_SUCCESS && err.text != NULL)
		utf8_print(stderr, "error: %s\n", err.text);
	return status;
}
