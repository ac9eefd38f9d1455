/*
 * atlas-ssh: ssh, but never the master of a shared connection, since the user's
 * own logins would end with it. Options do not reach the ssh that serves a
 * ProxyJump, but that one is run under the same argv[0], and so through here.
 */
#include "atlas/base/alloc.h"
#include "atlas/runner/keeper.h"

#include <stdio.h>
#include <string.h>

int
main(int argc, char **argv)
{
	const char *chosen = getenv("ATLAS_SSH_BIN");
	const char *program =
		chosen != NULL && *chosen != '\0' ? chosen : "ssh";
	const char **words = xcalloc((size_t)argc + 2, sizeof(*words));

	/* ssh puts argv[0] into a shell command without quoting it. */
	words[0] = strpbrk(argv[0], " \t\n\"'`$%&()*;<>?[\\|") == NULL
	                   ? argv[0]
	                   : program;
	words[1] = "-oControlMaster=no";
	memcpy(words + 2, argv + 1, (size_t)argc * sizeof(*words));
	execvp(program, (char *const *)words);
	fprintf(stderr, "cannot run %s: %s\n", program, strerror(errno));
	free(words);
	return KEEPER_CANNOT_START;
}
