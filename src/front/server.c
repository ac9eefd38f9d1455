#include "atlas/front/server.h"
#include "front/dispatch.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

bool
server_offers(const struct server *server, const struct tool *tool)
{
	if (server->read_only && tool->effect != EFFECT_READ)
		return false;
	if (server->groups == NULL)
		return true;

	struct span rest = span_of(server->groups), group;
	while (span_split(&rest, ',', &group))
		if (span_is(span_trim(group), tool->group))
			return true;
	return false;
}

static void
set_limits(void)
{
	struct rlimit files;

	/* A core file would hold logs and tokens. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

bool
server_fork(const struct server *server, struct error *err)
{
	/*
	 * Other signals keep their default: the front ends at once, and the
	 * kernel then ends the rest.
	 */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	set_limits();
	return dispatch_fork(server->roles, server->role_count, err);
}

/* A confined front cannot fork another, so the client must start us anew. */
static void
on_broker_death(const char *why)
{
	fprintf(stderr, "error: %s\n", why);
	dispatch_abandon(why);
}

bool
server_confine(struct server *server, struct event_base *base,
               const struct policy *policy, struct error *err)
{
	server->base = base;
	sandbox_wipe_environment(NULL);
	if (sandbox_enter(policy, NULL, err) && dispatch_start(base, err)) {
		dispatch_on_broker_death(on_broker_death);
		return true;
	}
	return error_set(err, "refusing to serve: %s", err->text);
}

void
server_exit(int status)
{
	dispatch_end();
	_exit(status);
}
