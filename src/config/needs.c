#include "atlas/config/needs.h"
#include "atlas/base/alloc.h"
#include "atlas/base/shell.h"

static const struct needy_program {
	const char *name;
	enum need need;
} programs[] = {
	{"docker", NEED_DOCKER},
	{"docker-compose", NEED_DOCKER},
	{"ssh", NEED_SSH},
	{"scp", NEED_SSH},
	{"sftp", NEED_SSH},
	{"autossh", NEED_SSH},
	{"sudo", NEED_PRIVILEGE},
	{"doas", NEED_PRIVILEGE},
	{"pkexec", NEED_PRIVILEGE},
	{"podman", NEED_PRIVILEGE},
	{"podman-compose", NEED_PRIVILEGE},
	{"nerdctl", NEED_PRIVILEGE},
};

/* After these, the next word is still a program's name. */
static const char prefixes[] = "exec env nohup time nice ! {";

/* What follows one of these may never run, or is no command. */
static const char branches[] = "if case while until for || <<";

struct needs
needs_of_command(const char *command)
{
	struct needs found = {0};
	bool at_start = true;

	for (struct span token, rest = span_of(command);
	     shell_next_token(&rest, &token);) {
		const char *slash = memrchr(token.data, '/', token.len);
		struct span name =
			slash != NULL ? span_between(slash + 1, span_end(token))
				      : token;
		bool is_operator = shell_is_operator(token);

		if ((at_start || is_operator) && span_listed(token, branches))
			break;
		if (is_operator) {
			at_start = strchr("<>", token.data[0]) == NULL;
		} else if (at_start &&
		           memchr(token.data, '=', token.len) == NULL &&
		           !span_listed(token, prefixes)) {
			at_start = false;
			/* A script of the project's may have any name. */
			for (size_t i = 0; i < ARRAY_LEN(programs); i++)
				if (span_is(name, programs[i].name) &&
				    (slash == NULL || token.data[0] == '/'))
					found.programs[programs[i].need] =
						programs[i].name;
		}
	}
	return found;
}

const char *
needs_docker_socket(void)
{
	const char *host = getenv("DOCKER_HOST");

	return host != NULL && (host[0] == '/' ||
	                        span_starts(span_of(host), "unix:"))
	               ? "$DOCKER_HOST"
	               : "/var/run/docker.sock";
}

/* ssh writes known_hosts, but does without. Docker's plugins must write. */
char *
needs_sandbox_value(struct needs needs)
{
	const char *const *found = needs.programs;
	bool docker = found[NEED_DOCKER] != NULL, ssh = found[NEED_SSH] != NULL;

	if (found[NEED_PRIVILEGE] != NULL)
		return xstrdup("false");
	if (!docker && !ssh)
		return NULL;
	return xasprintf(
		"{%s%ssockets: [%s%s%s]}", ssh ? "read: [~/.ssh], " : "",
		docker ? "write: [~/.docker], " : "",
		docker ? needs_docker_socket() : "", docker && ssh ? ", " : "",
		ssh ? "$SSH_AUTH_SOCK" : "");
}
