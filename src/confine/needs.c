/* Commands that plainly cannot work in the default sandbox. */
#include "atlas/base/alloc.h"
#include "confine/confinement.h"
#include "confine/places.h"

enum need {
	NEED_NOTHING,
	NEED_DOCKER,
	NEED_SSH,
	NEED_PRIVILEGE,
};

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
static const char *const prefixes[] = {"exec", "env", "nohup", "time",
                                       "nice", "!",   "{"};

/* What follows one of these may never run, or is no command. */
static const char *const branches[] = {"if",  "case", "while", "until",
                                       "for", "||",   "<<"};

static bool
is_one_of(struct span word, const char *const *words, size_t count)
{
	while (count-- > 0)
		if (span_is(word, words[count]))
			return true;
	return false;
}

/* Takes an operator, or a word with its quotes, off a shell command. */
static bool
next_token(struct span *rest, struct span *token)
{
	const char *at = rest->data, *end = span_end(*rest);
	char quote = '\0';

	while (at < end && (*at == ' ' || *at == '\t' ||
	                    (*at == '\\' && at + 1 < end && at[1] == '\n')))
		at += 1 + (*at == '\\');
	if (at < end && *at == '#')
		while (at < end && *at != '\n')
			at++;

	const char *start = at;
	if (at < end && strchr(";&|()<>\n", *at) != NULL)
		at += 1 + (at + 1 < end &&
		           (at[1] == at[0] || (at[0] == '>' && at[1] == '&')));
	else
		for (; at < end &&
		       (quote != '\0' || strchr(" \t;&|()<>\n", *at) == NULL);
		     at++)
			if (*at == '\\' && quote != '\'' && at + 1 < end)
				at++;
			else if (*at == quote)
				quote = '\0';
			else if (quote == '\0' && (*at == '"' || *at == '\''))
				quote = *at;
	*token = span_between(start, at);
	*rest = span_between(at, end);
	return token->len > 0;
}

/* Sets found[need] to a program that has the need. */
static void
find_needs(const char *command, const char *found[NEED_PRIVILEGE + 1])
{
	bool at_start = true;

	for (struct span token, rest = span_of(command);
	     next_token(&rest, &token);) {
		const char *slash = memrchr(token.data, '/', token.len);
		struct span name =
			slash != NULL ? span_between(slash + 1, span_end(token))
				      : token;
		bool is_operator = strchr(";&|()<>\n", token.data[0]) != NULL;

		if ((at_start || is_operator) &&
		    is_one_of(token, branches, ARRAY_LEN(branches)))
			return;
		if (is_operator) {
			at_start = strchr("<>", token.data[0]) == NULL;
		} else if (at_start &&
		           memchr(token.data, '=', token.len) == NULL &&
		           !is_one_of(token, prefixes, ARRAY_LEN(prefixes))) {
			at_start = false;
			/* A script of the project's may have any name. */
			for (size_t i = 0; i < ARRAY_LEN(programs); i++)
				if (span_is(name, programs[i].name) &&
				    (slash == NULL || token.data[0] == '/'))
					found[programs[i].need] =
						programs[i].name;
		}
	}
}

const char *
docker_socket(void)
{
	auto_free char *given = place_expand("$DOCKER_HOST");

	return given != NULL ? "$DOCKER_HOST" : "/var/run/docker.sock";
}

/* ssh writes known_hosts, but does without. Docker's plugins must write. */
static char *
value_for(const char *const *found)
{
	bool docker = found[NEED_DOCKER] != NULL, ssh = found[NEED_SSH] != NULL;

	if (found[NEED_PRIVILEGE] != NULL)
		return xstrdup("false");
	if (!docker && !ssh)
		return NULL;
	return xasprintf(
		"{%s%ssockets: [%s%s%s]}", ssh ? "read: [~/.ssh], " : "",
		docker ? "write: [~/.docker], " : "",
		docker ? docker_socket() : "", docker && ssh ? ", " : "",
		ssh ? "$SSH_AUTH_SOCK" : "");
}

char *
confine_value_needed(const char *command)
{
	const char *found[NEED_PRIVILEGE + 1] = {0};

	find_needs(command, found);
	return value_for(found);
}

static bool
talks_tcp(const struct service_config *service, const char *command)
{
	const char *host = getenv("DOCKER_HOST");

	for (size_t i = 0; service != NULL && i < service->env.count; i++)
		if (strcmp(service->env.items[i].name, "DOCKER_HOST") == 0)
			host = service->env.items[i].value;
	return strstr(host != NULL ? host : command, "tcp://") != NULL;
}

/* A person who has approved some rights knows better than we which it takes. */
bool
confinement_lacks(const struct confinement *confinement,
                  const struct confine_subject *subject, const char *command,
                  struct buf *out)
{
	const char *found[NEED_PRIVILEGE + 1] = {0}, *program = NULL;

	find_needs(command, found);
	if (confinement->mode == SANDBOX_WIDER ||
	    talks_tcp(subject->service, command))
		found[NEED_DOCKER] = NULL;
	if (confinement->mode == SANDBOX_WIDER)
		found[NEED_SSH] = NULL;
	for (size_t need = NEED_DOCKER; need < ARRAY_LEN(found); need++)
		program = found[need] != NULL ? found[need] : program;
	if (program == NULL)
		return false;

	auto_free char *value = value_for(found);
	buf_printf(out, "the sandbox withholds what %s needs. ", program);
	confinement_advise(confinement, value, out);
	return true;
}
