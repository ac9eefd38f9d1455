/* Which of a project's scripts become actions, and what they may do. */
#include "config/import/importers.h"

#define WORD(words) "(?:^|[:_. -])(?:" words ")(?:$|[:_. -])"
#define TEST_NAME "^(?:tests?|e2e|spec)(?:$|[:_-])"
#define CHECK_NAME \
	"^(?:lint|check|type-?check|check-types|types|tsc)(?:$|[:_-])"
#define MIGRATION_NAME "^(?:db|prisma|seed)(?:$|[:_-])|" WORD("migrat\\w*")

/* These wait for a person, or never end. */
#define ENDLESS_NAME                                                         \
	WORD("watch|install|update|ui|open|dev|debug|studio|headed|console|" \
	     "shell|start|serve")
#define ENDLESS_BODY                                                           \
	"--watch(?:All)?(?![\\w=])|--ui\\b|\\bstudio\\b|cypress open|no test " \
	"specified"
#define DESTRUCTIVE                                                           \
	"(?i)(?<![a-z])(?:reset|drop|fresh|refresh|wipe|nuke|flush|truncate|" \
	"rollback|revert|undo|redo|"                                          \
	"down|push|seed|clean|restore|deploy|prod|production|remote)(?![a-z])"

static unsigned
traits_of(struct draft_action action)
{
	if (text_has(action.label, TEST_NAME))
		return ACTION_TESTS;
	return text_has(action.label, MIGRATION_NAME) &&
	                       (text_has(action.label, DESTRUCTIVE) ||
	                        text_has(action.runs, DESTRUCTIVE))
	               ? ACTION_DESTROYS
	               : 0;
}

bool
tasks_is_named(const char *name)
{
	return text_has(name, TEST_NAME "|" CHECK_NAME "|" MIGRATION_NAME) &&
	       (!text_has(name, ENDLESS_NAME) || text_has(name, "migrat"));
}

void
tasks_consider(struct draft *draft, struct draft_action script,
               const char *passing_args)
{
	if (text_has(script.runs, ENDLESS_BODY))
		return;
	script.traits = traits_of(script);
	/* Without this, Create React App watches. */
	if (text_has(script.runs, "(?:react-scripts|craco) test"))
		script.command =
			draft_printf(draft, "CI=true %s", script.command);
	if ((script.traits & ACTION_TESTS) && passing_args != NULL) {
		script.traits |= ACTION_TAKES_ARGS;
		script.command = draft_printf(
			draft, "%s%s%s \"$@\"", script.command, passing_args,
			text_has(script.runs, "\\bng test\\s*\\z")
				? " --watch=false"
				: "");
	}
	draft_add_action(draft, script);
}

void
tasks_add(struct draft *draft, const char *dir, const char *label,
          const char *command)
{
	struct draft_action action = {
		.label = label, .command = command, .dir = dir};

	action.traits = traits_of(action);
	if (text_has(command, "\\$(?:@|\\{@)"))
		action.traits |= ACTION_TAKES_ARGS;
	draft_add_action(draft, action);
}
