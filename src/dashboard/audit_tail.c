#include "dashboard/audit_tail.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"

#include <time.h>

/* Of what is new in the file, only this much of the end is read. */
#define TAIL_BYTES (256 << 10)

static const struct verb {
	const char *tool;
	const char *asked;
	const char *done;
} verbs[] = {
	{.tool = "restart_service", .asked = "restart", .done = "restarted"},
	{.tool = "start_service", .asked = "start", .done = "started"},
	{.tool = "stop_service", .asked = "stop", .done = "stopped"},
	{.tool = "run_action", .asked = "run", .done = "ran"},
};

void
audit_tail_free(struct audit_tail *audit)
{
	buf_free(&audit->agent.text);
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

/* Of RFC 3339 with milliseconds; now if it is anything else. */
static int64_t
parse_time(const char *text)
{
	struct tm time = {0};
	const char *rest = text != NULL ? strptime(text, "%FT%T", &time) : NULL;
	uint64_t ms;

	if (rest == NULL || *rest != '.' || strlen(rest) < 5 ||
	    !span_to_u64((struct span){rest + 1, 3}, &ms) ||
	    strptime(rest + 4, "%z", &time) == NULL)
		return clock_wall_ms();

	int64_t offset = time.tm_gmtoff;
	return ((int64_t)timegm(&time) - offset) * 1000 + (int64_t)ms;
}

static const char *
target_of(const json_t *record, const json_t *actions)
{
	const char *target = json_get_text(record, "target");
	const json_t *action;
	size_t index;

	if (span_ends(span_of(json_get_text(record, "tool")), "run_action"))
		json_array_foreach(actions, index, action)
			if (strcmp(json_get_text(action, "key"), target) == 0)
				return json_get_text(action, "label");
	return target;
}

bool
audit_tail_parse(struct span line, const json_t *actions,
                 struct audit_event *event)
{
	json_auto_t *record = json_loadb(line.data, line.len, 0, NULL);
	struct span client = span_of(json_get_text(record, "client")), who;
	struct span result = span_of(json_get_text(record, "result"));
	struct verb verb = verb_of(json_get_text(record, "tool"));
	const char *target = target_of(record, actions);
	const char *detail = json_get_text(record, "detail");

	if (*verb.asked == '\0')
		return false;
	event->wall_ms = parse_time(json_get_string(record, "ts"));
	event->by_agent = strcmp(json_get_text(record, "caller"), "human") != 0;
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
		           target, detail);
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
	auto_buf struct buf text = {0};
	struct file_info info;
	auto_close int fd = project_open(project, FILE_LOG,
	                                 STEM_AUDIT SUFFIX_LOG, &info, &err);

	if (fd < 0)
		return;
	if (info.inode != audit->inode || info.size < audit->offset)
		audit->offset = 0;
	audit->inode = info.inode;
	if (info.size - audit->offset > TAIL_BYTES)
		audit->offset = info.size - TAIL_BYTES;
	if (info.size == audit->offset)
		return;

	size_t want = (size_t)(info.size - audit->offset);
	ssize_t got =
		pread(fd, buf_room(&text, want), want, (off_t)audit->offset);
	const char *end =
		got > 0 ? memrchr(text.data, '\n', (size_t)got) : NULL;
	if (end == NULL)
		return;

	struct span rest = span_between(text.data, end + 1), line;
	audit->offset += rest.len;
	while (span_split(&rest, '\n', &line))
		take_line(audit, line, model);
}
