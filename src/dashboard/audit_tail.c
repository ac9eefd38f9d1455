#include "dashboard/audit_tail.h"
#include "atlas/log/audit.h"
#include "atlas/project/names.h"

/* How many entries from before its start the dashboard shows. */
#define TAIL_LINES 1000

static const struct verb {
	const char *tool;
	const char *asked;
	const char *done;
} verbs[] = {
	{.tool = "restart_service", .asked = "restart", .done = "restarted"},
	{.tool = "start_service", .asked = "start", .done = "started"},
	{.tool = "stop_service", .asked = "stop", .done = "stopped"},
	{.tool = "run_action", .asked = "run", .done = "ran"},
	{.tool = "send_input", .asked = "type at", .done = "typed at"},
	{.tool = "attach", .asked = "attach to", .done = "attached to"},
	{.tool = "request", .asked = "call", .done = "called"},
};

void
audit_tail_free(struct audit_tail *audit)
{
	buf_free(&audit->agent.text);
	log_follower_free(&audit->follower);
	*audit = (struct audit_tail){0};
}

static struct verb
verb_of(const char *tool)
{
	for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
		if (span_ends(span_of(tool), verbs[i].tool))
			return verbs[i];
	return (struct verb){.asked = tool, .done = tool};
}

static const char *
or_empty(const char *text)
{
	return text != NULL ? text : "";
}

static const char *
target_of(const struct audit_entry *entry, const json_t *actions)
{
	const char *target = or_empty(entry->target);
	const json_t *action;
	size_t index;

	if (span_ends(span_of(entry->tool), "run_action"))
		json_array_foreach(actions, index, action)
			if (strcmp(json_get_text(action, "key"), target) == 0)
				return json_get_text(action, "label");
	return target;
}

bool
audit_tail_parse(struct span line, const json_t *actions,
                 struct audit_event *event)
{
	auto_audit_entry struct audit_entry entry = {0};

	if (!audit_decode(line, &entry) || entry.tool == NULL)
		return false;

	struct span client = span_of(or_empty(entry.client)), who;
	struct span result = span_of(or_empty(entry.result));
	struct verb verb = verb_of(entry.tool);
	const char *target = target_of(&entry, actions);

	event->wall_ms = entry.time.us / 1000;
	event->by_agent = strcmp(or_empty(entry.caller), "human") != 0;
	event->refused = !span_is(result, "allowed");
	event->text.len = 0;
	/* An agent chooses its own name, so it could call itself "you". */
	buf_puts(&event->text, event->by_agent ? "agent" : "you");
	if (event->by_agent && span_split(&client, '/', &who) && who.len > 0)
		buf_printf(&event->text, " %.*s", SPAN_ARGS(who));
	if (!event->refused)
		buf_printf(&event->text, " %s %s", verb.done, target);
	else if (span_is(result, "denied"))
		buf_printf(&event->text, " was not allowed to %s %s",
		           verb.asked, target);
	else
		buf_printf(&event->text, " could not %s %s: %s", verb.asked,
		           target, or_empty(entry.detail));
	return true;
}

struct pane_source *
audit_tail_source(struct scrollback *scrollback)
{
	struct pane_source *source =
		scrollback_source(scrollback, SPAN("/audit"));

	if (source != NULL)
		source->kind = SOURCE_AUDIT;
	return source;
}

static void
take_line(struct audit_tail *audit, struct span line,
          struct dashboard_model *model)
{
	struct scrollback *scrollback = &model->scrollback;
	struct pane_source *source = audit_tail_source(scrollback);
	struct audit_event event = {0};

	if (source == NULL || !audit_tail_parse(line, model->actions, &event))
		return;
	scrollback_add(scrollback, source,
	               (struct new_line){.text = buf_span(&event.text),
	                                 .wall_ms = event.wall_ms,
	                                 .level = event.refused ? LEVEL_WARN
	                                                        : LEVEL_INFO,
	                                 .remark = true});
	buf_free(event.by_agent ? &audit->agent.text : &event.text);
	if (event.by_agent)
		audit->agent = event;
}

void
audit_tail_read(struct audit_tail *audit, const struct project *project,
                struct dashboard_model *model)
{
	auto_error struct error err = {0};
	auto_log_records struct log_records records = {0};
	struct log_query query = {.project = project,
	                          .service = STEM_AUDIT,
	                          .terms.unmasked = true,
	                          .limit = TAIL_LINES};

	if (log_follow_read(&query, &audit->follower, &records, &err))
		for (size_t i = 0; i < records.count; i++)
			take_line(audit, records.items[i].text, model);
}
