#include "runner/server/snapshot.h"
#include "runner/runner.h"
#include "runner/server/events.h"
#include "runner/status_file.h"

static void
add_history(const struct feed *feed, struct buf *out)
{
	size_t size = ARRAY_LEN(feed->history);
	uint64_t first = feed->events > size ? feed->events - size : 0;

	for (uint64_t i = first; i < feed->events; i++) {
		buf_puts(out, i > first ? "," : "");
		buf_add(out, span_trim(span_of(feed->history[i % size])));
	}
}

static json_t *
list_runs(const struct runner *runner)
{
	json_t *runs = json_array();

	for (size_t i = 0; i < runner->action_count; i++) {
		const struct action *action = runner->actions[i];

		if (action->state == ACTION_UNUSED)
			continue;

		struct service_status row = report_action(action);
		json_auto_t *run = service_status_encode(&row, VIEW_STREAM);

		json_array_append_new(
			runs,
			json_pack("{s:s, s:O, s:O, s:O, s:O, s:O}", "label",
		                  action->config->label, "start",
		                  json_object_get(run, "started_at"), "end",
		                  json_object_get(run, "finished_at"), "status",
		                  json_object_get(run, "state"), "exit_code",
		                  json_object_get(run, "exit_code"), "note",
		                  json_object_get(run, "note")));
	}
	return runs;
}

static json_t *
describe_operation(const struct runner *runner)
{
	const struct prepare *prepare = &runner->prepare;
	const char *label = prepare_label(prepare);

	if (label == NULL)
		return json_null();
	return json_pack(
		"{s:s, s:o}", "label", label, "detail",
		runtime_masked(&runner->runtime, prepare->stage == STAGE_SETUP
	                                                 ? prepare->command
	                                                 : ""));
}

void
snapshot_write(struct runner *runner, struct buf *out)
{
	json_auto_t *head = json_pack(
		"{s:s, s:i, s:s, s:s, s:b, s:o, s:o, s:o, s:o, s:o}", "project",
		runner->config->name, "pid", (int)getpid(), "mode", "runner",
		"version", PACKAGE_VERSION, "started",
		runner->prepare.stage == STAGE_DONE, "services",
		report_rows(runner), "tunnel",
		report_tunnel_row(runner->tunnel), "actions",
		report_action_list(runner->config), "action_runs",
		list_runs(runner), "operation", describe_operation(runner));

	buf_putc(out, '{');
	json_write(out, head, JSON_COMPACT | JSON_EMBED);
	buf_puts(out, ",\"events\":[");
	add_history(runner->feed, out);
	buf_puts(out, "],\"logs\":");
}
