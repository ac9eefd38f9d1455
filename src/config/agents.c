#include "atlas/config/agents.h"
#include "atlas/config/config.h"

#include <strings.h>

/* Keys are exact, and an action's other name is no way round a rule. */
static bool
names_action(const struct config *config, const char *member,
             const char *target)
{
	const struct action_config *named = config_action(config, member);
	const struct action_config *asked = config_action(config, target);

	if (named == NULL || asked == NULL)
		return false;
	/* Actions may share a label, which then stands for them all. */
	return named == asked || (strcmp(named->key, member) != 0 &&
	                          strcasecmp(asked->label, member) == 0);
}

static bool
is_member(const struct config *config, enum agent_request request,
          struct text_list members, const char *target)
{
	for (size_t i = 0; i < members.count; i++)
		if (request == AGENT_RUN_ACTION
		            ? names_action(config, members.items[i], target)
		            : strcasecmp(members.items[i], target) == 0)
			return true;
	return false;
}

bool
agents_allow(const struct config *config, enum agent_request request,
             const char *target)
{
	bool needs_rule =
		request == AGENT_REQUEST || request == AGENT_SEND_INPUT;

	if (config->agents == NULL)
		return !needs_rule;
	if (request == AGENT_SAFE_REQUEST &&
	    agents_allow(config, AGENT_REQUEST, target))
		return true;

	const struct agent_rule *rule = &config->agents->rules[request];
	if (rule->verdict == VERDICT_UNSET)
		return !needs_rule && config->agents->control != VERDICT_DENY;

	bool named = !rule->listed ||
	             is_member(config, request, rule->members, target);
	return named == (rule->verdict == VERDICT_ALLOW);
}
