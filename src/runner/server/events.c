#include "runner/server/events.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "atlas/project/names.h"
#include "runner/runner.h"
#include "runner/status_file.h"

void
feed_init(struct runner *runner)
{
	stdout_queue_init(&runner->feed->err, runner->runtime.loop,
	                  STDERR_FILENO);
}

void
feed_free(struct feed *feed)
{
	stdout_queue_free(&feed->err);
	for (size_t i = 0; i < ARRAY_LEN(feed->history); i++)
		free(feed->history[i]);
}

static void
print_message(struct runner *runner, const char *text)
{
	auto_buf struct buf line = {0};

	utf8_printable(&line, span_of(text));
	buf_putc(&line, '\n');
	stdout_queue_write(&runner->feed->err, buf_span(&line));
}

/* runner.log is among the logs that agents read, and should not repeat them. */
static void
print_news(struct runner *runner, const char *name, const char *news,
           const char *detail)
{
	if (runner->options->mode == MODE_DETACHED)
		return;

	auto_free char *text =
		xasprintf("%s: %s%s%s", name, news, detail != NULL ? ": " : "",
	                  detail != NULL ? detail : "");

	print_message(runner, text);
}

/* Takes the reference to members, and returns the event as a line. */
static char *
make_event(const char *type, json_t *members)
{
	json_auto_t *event = json_pack("{s:s}", "t", type);
	struct buf line = {0};

	json_object_update_new(event, members);
	json_write(&line, event, JSON_COMPACT);
	buf_putc(&line, '\n');
	return buf_take(&line);
}

static void
publish(struct runner *runner, const char *type, json_t *members)
{
	auto_free char *event = make_event(type, members);

	logger_client_publish(&runner->runtime.logger, span_of(event), false);
}

static void
publish_and_keep(struct runner *runner, const char *type, json_t *members)
{
	struct feed *feed = runner->feed;
	char **slot = &feed->history[feed->events++ % ARRAY_LEN(feed->history)];

	free(*slot);
	*slot = make_event(type, members);
	logger_client_publish(&runner->runtime.logger, span_of(*slot), false);
}

static void
publish_state(struct runner *runner, const struct service *service)
{
	json_t *row = report_row(service);

	if (service->life.phase != PHASE_CLEARING)
		print_news(runner, service->config->name,
		           phase_state(service->life.phase),
		           json_get_string(row, "note"));
	publish_and_keep(runner, "state", row);
}

static void
publish_alert(struct runner *runner, const struct service *service)
{
	json_auto_t *owner = json_array();

	if (!service->config->critical)
		return;

	publish_and_keep(
		runner, "alert",
		json_pack("{s:s, s:o}", "service", service->config->name,
	                  "message",
	                  json_from_text(report_service(service, owner).note)));
}

static void
publish_action_begun(struct runner *runner, const struct action *action)
{
	publish(runner, "action_progress",
	        json_pack("{s:s, s:s}", "label", action->config->label, "line",
	                  ""));
}

static void
publish_action_done(struct runner *runner, const struct action *action)
{
	bool ok = action->state == ACTION_OK;

	print_news(runner, action->name, ok ? "ok" : "failed", action->note);
	publish(runner, "action_done",
	        json_pack("{s:s, s:b, s:o, s:o}", "label",
	                  action->config->label, "ok", ok, "exit_code",
	                  report_number(action->exit_code >= 0,
	                                action->exit_code),
	                  "note", json_from_text(action->note)));
}

static void
publish_note(struct runner *runner, const char *name, const char *message)
{
	print_news(runner, name, message, NULL);
	publish_and_keep(runner, "note",
	                 json_pack("{s:s, s:o}", "name", name, "message",
	                           json_from_text(message)));
}

static void
publish_tunnel(struct runner *runner, const char *state)
{
	print_news(runner, STEM_TUNNEL, state, NULL);
	publish_and_keep(runner, "tunnel",
	                 json_pack("{s:s, s:o}", "state", state, "tunnel",
	                           report_tunnel_row(runner->tunnel)));
}

static void
print_warning(struct runner *runner, const char *message)
{
	auto_free char *text = xasprintf("warning: %s", message);

	print_message(runner, text);
}

void
feed_notice(struct runner *runner, const struct notice *notice)
{
	switch (notice->kind) {
	case NOTICE_NOTE:
		publish_note(runner, notice->name, notice->text);
		break;
	case NOTICE_WARNING:
		print_warning(runner, notice->text);
		break;
	case NOTICE_STATE:
		publish_state(runner, notice->service);
		break;
	case NOTICE_ALERT:
		publish_alert(runner, notice->service);
		break;
	case NOTICE_ACTION_BEGUN:
		publish_action_begun(runner, notice->action);
		break;
	case NOTICE_ACTION_DONE:
		publish_action_done(runner, notice->action);
		break;
	case NOTICE_TUNNEL:
		publish_tunnel(runner, notice->text);
		break;
	case NOTICE_STARTED:
		publish(runner, "started", json_object());
		break;
	case NOTICE_BYE:
		publish(runner, "bye", json_object());
		break;
	case NOTICE_DEFINITIONS:
	case NOTICE_JUDGING:
	case NOTICE_ENV_FILE:
	case NOTICE_SETTLED:
		break;
	}
}

void
feed_rows(struct runner *runner)
{
	if (runner->runtime.logger.state.subscribers == 0)
		return;

	auto_free char *event = make_event(
		"rows", json_pack("{s:o, s:o, s:o}", "actions",
	                          report_action_list(runner->config),
	                          "services", report_rows(runner), "tunnel",
	                          report_tunnel_row(runner->tunnel)));
	uint64_t hash = span_hash(span_of(event));

	if (hash != runner->feed->rows_hash)
		logger_client_publish(&runner->runtime.logger, span_of(event),
		                      true);
	runner->feed->rows_hash = hash;
}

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
