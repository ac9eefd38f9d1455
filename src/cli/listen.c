#include "atlas/cli/listen.h"

bool
listen_check(const struct invocation *invocation, struct error *err)
{
	if (flag_given(invocation, "listen") && flag_given(invocation, "token"))
		return error_set(err, "--token cannot be used with --listen");
	return true;
}

int
listen_serve(const struct invocation *invocation, struct server *server,
             const char *subject, struct error *err)
{
	(void)invocation, (void)server, (void)subject;
	error_set(err, "--listen is not available yet");
	return EXIT_FAILURE;
}
