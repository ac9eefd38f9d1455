/* Whether a confinement lacks what its command plainly needs. */
#include "atlas/config/needs.h"
#include "confine/confinement.h"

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
	struct needs needs = needs_of_command(command);
	const char **found = needs.programs, *program = NULL;

	if (confinement->mode == SANDBOX_WIDER ||
	    talks_tcp(subject->service, command))
		found[NEED_DOCKER] = NULL;
	if (confinement->mode == SANDBOX_WIDER)
		found[NEED_SSH] = NULL;
	for (size_t need = 0; need < NEED_COUNT; need++)
		program = found[need] != NULL ? found[need] : program;
	if (program == NULL)
		return false;

	auto_free char *value = needs_sandbox_value(needs);
	buf_printf(out, "the sandbox withholds what %s needs. ", program);
	confinement_advise(confinement, value, out);
	return true;
}
