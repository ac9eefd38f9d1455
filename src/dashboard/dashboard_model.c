#include "dashboard/dashboard_model.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "atlas/status/summary.h"

/* The year 9999: localtime() fails on some larger numbers. */
#define TIME_MAX_MS 253402300799000

void
model_init(struct dashboard_model *model)
{
	*model = (struct dashboard_model){0};
	scrollback_init(&model->scrollback);
}

void
model_free(struct dashboard_model *model)
{
	free(model->project);
	free(model->alert);
	json_decref(model->actions);
	scrollback_free(&model->scrollback);
	model_init(model);
}

const char *
action_question(const json_t *action)
{
	const char *text = json_get_string(action, "confirm");

	return text != NULL && *text != '\0' ? text : NULL;
}

static bool
is_action(const struct pane_source *source)
{
	return span_starts(span_of(source->name), NAME_ACTION_PREFIX);
}

const char *
source_label(const struct pane_source *source)
{
	return source->name +
	       (is_action(source) ? strlen(NAME_ACTION_PREFIX) : 0);
}

static struct pane_source *
source_named(struct dashboard_model *model, const char *name)
{
	return scrollback_source(&model->scrollback,
	                         span_of(name != NULL ? name : "atlas"));
}

static void
remark(struct dashboard_model *model, struct pane_source *source,
       enum level level, const char *text)
{
	if (source != NULL && text != NULL)
		scrollback_add(&model->scrollback, source,
		               (struct new_line){.text = span_of(text),
		                                 .wall_ms = clock_wall_ms(),
		                                 .level = level,
		                                 .remark = true});
}

static void
remark_state(struct dashboard_model *model, struct pane_source *source)
{
	auto_buf struct buf text = {0}, note = {0};
	bool bad = summary_tone(&source->status) == TONE_BAD;

	summary_cell(&source->status, COLUMN_STATE, 0, &text);
	summary_cell(&source->status, COLUMN_NOTE, 0, &note);
	if (note.len > 0)
		buf_join(&text, ": ", buf_string(&note));
	remark(model, source, bad ? LEVEL_ERROR : LEVEL_INFO,
	       buf_string(&text));
}

static void
set_row(struct dashboard_model *model, struct pane_source *source,
        enum source_kind kind, json_t *row)
{
	if (source == NULL || !json_is_object(row))
		return;

	struct service_status status = service_status_decode(
		(enum status_kind)kind, source->name, json_incref(row));
	bool changed = strcmp(summary_state(&source->status),
	                      summary_state(&status)) != 0;
	const struct service_status *old = &source->status;

	source->errors_changed |= changed ||
	                          status.error_lines != old->error_lines ||
	                          status.reloaded_us != old->reloaded_us;
	status.errors = status.reloaded_us == old->reloaded_us && !changed
	                        ? old->errors
	                        : -1;
	json_decref(source->status.source);
	source->status = status;
	source->status_ms = clock_steady_ms();
	source->kind = kind;
	if (changed && model->live)
		remark_state(model, source);
}

static void
set_action(struct dashboard_model *model, const char *label, const char *state,
           json_t *details)
{
	if (label == NULL)
		return;

	auto_free char *name = xasprintf(NAME_ACTION_PREFIX "%s", label);
	json_auto_t *row =
		json_pack("{s:s, s:O*, s:O*}", "state", state, "exit_code",
	                  json_object_get(details, "exit_code"), "note",
	                  json_object_get(details, "note"));
	set_row(model, source_named(model, name), SOURCE_ACTION, row);
}

/* Returns the line's time. */
static int64_t
add_log(struct scrollback *into, const json_t *event)
{
	const char *name = json_get_string(event, "name");
	const json_t *text = json_object_get(event, "line");
	int64_t time = json_get_int(event, "ts", 0);
	struct pane_source *source =
		name != NULL ? scrollback_source(into, span_of(name)) : NULL;
	struct new_line line = {
		.text = {json_string_value(text), json_string_length(text)},
		.wall_ms =
			time > 0 && time < TIME_MAX_MS ? time : clock_wall_ms(),
		.stream = strcmp(json_get_text(event, "stream"), "stderr") == 0
	                          ? STREAM_STDERR
	                          : STREAM_STDOUT,
		.remark = json_get_string(event, "kind") != NULL,
	};

	if (source != NULL && json_is_string(text))
		scrollback_add(into, source, line);
	return line.wall_ms;
}

static void
on_log(struct dashboard_model *model, json_t *event)
{
	model->last_line_ms = add_log(&model->scrollback, event);
}

static void
on_state(struct dashboard_model *model, json_t *row)
{
	const char *name = json_get_string(row, "name");

	if (name != NULL)
		set_row(model, source_named(model, name), SOURCE_SERVICE, row);
}

static void
on_tunnel(struct dashboard_model *model, json_t *event)
{
	json_t *row = json_object_get(event, "tunnel");
	struct pane_source *source =
		json_is_object(row) ? source_named(model, STEM_TUNNEL) : NULL;

	/* A service may have taken the name. */
	if (source != NULL && source->kind != SOURCE_SERVICE)
		set_row(model, source, SOURCE_TUNNEL, row);
}

/* Keeps the actions that can be shown and asked for. */
static void
take_actions(struct dashboard_model *model, json_t *snapshot)
{
	json_t *item;
	size_t index;

	json_decref(model->actions);
	model->actions = json_array();
	json_array_foreach(json_object_get(snapshot, "actions"), index, item)
		if (json_get_string(item, "key") != NULL &&
		    json_get_string(item, "label") != NULL)
			json_array_append(model->actions, item);
}

/* A service that a reload has removed leaves the table, and keeps its lines. */
static void
on_rows(struct dashboard_model *model, json_t *event)
{
	json_t *row;
	size_t index;

	for (size_t i = 0; i < model->scrollback.source_count; i++)
		if (model->scrollback.sources[i]->kind == SOURCE_SERVICE)
			model->scrollback.sources[i]->kind = SOURCE_OTHER;
	json_array_foreach(json_object_get(event, "services"), index, row)
		on_state(model, row);
	if (json_object_get(event, "actions") != NULL)
		take_actions(model, event);
	on_tunnel(model, event);
}

static void
on_note(struct dashboard_model *model, json_t *event)
{
	remark(model, source_named(model, json_get_string(event, "name")),
	       LEVEL_INFO, json_get_string(event, "message"));
}

static void
on_alert(struct dashboard_model *model, json_t *event)
{
	const char *service = json_get_string(event, "service");
	const char *message = json_get_string(event, "message");

	if (service == NULL || message == NULL)
		return;
	free(model->alert);
	model->alert = xasprintf("%s: %s", service, message);
	remark(model, source_named(model, service), LEVEL_ERROR, message);
}

static void
on_action_progress(struct dashboard_model *model, json_t *event)
{
	set_action(model, json_get_string(event, "label"), "running", NULL);
}

static void
on_action_done(struct dashboard_model *model, json_t *event)
{
	set_action(model, json_get_string(event, "label"),
	           json_get_bool(event, "ok") ? "ok" : "failed", event);
}

static void
begin_gap(struct dashboard_model *model)
{
	if (model->gap_ms == 0)
		model->gap_ms = model->last_line_ms;
}

void
model_expect_snapshot(struct dashboard_model *model)
{
	begin_gap(model);
	model->current = false;
}

static void
on_gap(struct dashboard_model *model, json_t *event)
{
	int64_t skipped = json_get_int(event, "skipped", 0);

	begin_gap(model);
	model->skipped += skipped > 0 ? (uint64_t)skipped : 0;
}

static void
on_started(struct dashboard_model *model, json_t *event)
{
	(void)event;
	model->started = true;
}

static void
on_bye(struct dashboard_model *model, json_t *event)
{
	(void)event;
	model->ended = true;
}

static const struct {
	const char *type;
	void (*take)(struct dashboard_model *model, json_t *event);
} handlers[] = {
	{.type = "log", .take = on_log},
	{.type = "state", .take = on_state},
	{.type = "rows", .take = on_rows},
	{.type = "note", .take = on_note},
	{.type = "alert", .take = on_alert},
	{.type = "tunnel", .take = on_tunnel},
	{.type = "action_progress", .take = on_action_progress},
	{.type = "action_done", .take = on_action_done},
	{.type = "gap", .take = on_gap},
	{.type = "started", .take = on_started},
	{.type = "bye", .take = on_bye},
};

static json_t *
parse(struct span text)
{
	return json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
}

static void
take_event(struct dashboard_model *model, struct span line)
{
	json_auto_t *event = parse(line);

	for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
		if (strcmp(json_get_text(event, "t"), handlers[i].type) == 0)
			handlers[i].take(model, event);
}

static void
take_action_runs(struct dashboard_model *model, json_t *snapshot)
{
	json_t *item;
	size_t index;

	json_array_foreach(json_object_get(snapshot, "action_runs"), index,
	                   item)
		set_action(model, json_get_string(item, "label"),
		           json_get_text(item, "status"), item);
}

static void
take_history(struct dashboard_model *model, const json_t *logs)
{
	struct scrollback recent;
	json_t *event;
	size_t index;

	scrollback_init(&recent);
	json_array_foreach(logs, index, event)
		add_log(&recent, event);
	scrollback_repair(&model->scrollback, &recent, model->gap_ms);
	scrollback_free(&recent);
	model->last_line_ms = clock_wall_ms();
	model->gap_ms = 0;
	model->skipped = 0;
}

static bool
take_snapshot(struct dashboard_model *model, struct span line,
              struct error *err)
{
	json_auto_t *reply = parse(line);
	json_t *snapshot = json_object_get(reply, "data");

	if (!json_is_array(json_object_get(snapshot, "services"))) {
		json_auto_t *data = wire_parse_reply(line, err);

		return data != NULL &&
		       error_set(err, PROGRAM " dev sent an invalid snapshot");
	}
	if (model->live && model->pid != json_get_int(snapshot, "pid", 0))
		return error_set(err, "another runner has taken over");
	free(model->project);
	model->project = xstrdup(json_get_text(snapshot, "project"));
	model->pid = json_get_int(snapshot, "pid", 0);
	model->started = json_get_bool(snapshot, "started");
	on_rows(model, snapshot);
	take_action_runs(model, snapshot);
	take_history(model, json_object_get(snapshot, "logs"));
	model->live = model->current = true;
	return true;
}

bool
model_take(struct dashboard_model *model, struct span line, struct error *err)
{
	if (!model->current)
		return take_snapshot(model, line, err);
	take_event(model, line);
	return true;
}
