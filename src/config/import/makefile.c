/* A Makefile's targets, for what the other importers have not found. */
#include "config/import/importers.h"

#define TARGETS_MAX 500

static const char *
recipe_of(struct draft *draft, const char *text, const char *target)
{
	auto_buf struct buf recipe = {0};
	struct span line,
		rest = text_find(
			text,
			draft_printf(draft,
	                             "^%s:(?!=)[^\\n]*+((?:\\n\\t[^\\n]*+)*+)",
	                             target));

	while (span_split(&rest, '\n', &line)) {
		line = span_trim(line);
		buf_printf(&recipe, "%.*s\n",
		           SPAN_ARGS(span_skip(line, span_starts(line, "@"))));
	}
	return draft_text(draft, buf_span(&recipe));
}

static bool
has_action(const struct draft *draft, const char *pattern)
{
	for (size_t i = 0; i < draft->action_count; i++)
		if (text_has(draft->actions[i].label, pattern))
			return true;
	return false;
}

void
import_makefile(struct draft *draft)
{
	const char *text = draft_peek(draft, "", "Makefile");
	struct span rest = span_of(text != NULL ? text : ""), found;

	for (int i = 0;
	     i < TARGETS_MAX && text_next(&rest,
	                                  "^((?:test|lint|dev|serve|(?:db[_-])?"
	                                  "migrate(?:[_-]up)?)):(?!=)",
	                                  &found);
	     i++) {
		const char *target = draft_text(draft, found);
		const char *command = draft_printf(draft, "make %s", target);
		const char *runs = recipe_of(draft, text, target);

		if (!text_has(target, "dev|serve")) {
			if (!has_action(draft, text_has(target, "migrate")
			                               ? "migrate"
			                               : target))
				tasks_consider(draft,
				               (struct draft_action){
						       .label = target,
						       .command = command,
						       .runs = runs,
						       .dir = ""},
				               NULL);
		} else if (draft_started(draft) == 0 &&
		           draft->process_list == NULL &&
		           !text_has(runs, "\\binstall\\b")) {
			servers_examine(
				draft,
				draft_add(draft, (struct draft_service){
							 .name = target,
							 .command = command,
							 .runs = runs}));
			draft_remark(draft, REMARK_GUESSED,
			             "%s runs the project", command);
		}
	}
}
