#include "atlas/config/agents.h"
#include "atlas/config/config.h"

#include <strings.h>

/* An action is compared as itself, so that asking by its other name is no way
 * round. */
static bool
is_member(const struct config *config, enum agent_request request,
          struct text_list members, const char *target)
{
	const struct action_config *action =
		request == AGENT_RUN_ACTION ? config_action(config, target)
					    : NULL;

	for (size_t i = 0; i < members.count; i++) {
		const char *member = members.items[i];

		if (action != NULL
		            ? strcmp(member, action->key) == 0 ||
		                      strcasecmp(member, action->label) == 0
		            : strcasecmp(member, target) == 0)
			return true;
	}
	return false;
}

bool
agents_allow(const struct config *config, enum agent_request request,
             const char *target)
{
	if (config->agents == NULL)
		return true;

	const struct agent_rule *rule = &config->agents->rules[request];
	if (rule->verdict == VERDICT_UNSET)
		return config->agents->control != VERDICT_DENY;

	bool named = !rule->listed ||
	             is_member(config, request, rule->members, target);
	return named == (rule->verdict == VERDICT_ALLOW);
}
