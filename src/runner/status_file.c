#include "runner/status_file.h"
#include "atlas/base/clock.h"
#include "atlas/log/date.h"
#include "atlas/project/names.h"
#include "runner/runner.h"
#include "runner/server/socket_server.h"

#include <inttypes.h>

#define UNHEALTHY_LINES 20
#define UNHEALTHY_BYTES 4096

json_t *
report_number(bool known, int64_t value)
{
	return known ? json_integer(value) : json_null();
}

static int64_t
phase_age_s(const struct service *service)
{
	return (clock_steady_ms() - service->life.entered_ms) / 1000;
}

static void
note_booting(const struct service *service, struct buf *out)
{
	auto_buf struct buf awaited = {0};

	prober_awaited(&service->prober, &awaited);
	if (awaited.len > 0)
		buf_printf(out, "%swaiting for %s (%" PRId64 "s)",
		           service->life.overdue ? "start timeout: still " : "",
		           buf_string(&awaited), phase_age_s(service));
}

static void
note_backoff(const struct service *service, struct buf *out)
{
	int64_t left_ms = service->life.due_ms - clock_steady_ms();

	buf_printf(out, "restarting in %" PRId64 "s (%u/",
	           left_ms > 0 ? (left_ms + 999) / 1000 : 1,
	           service->life.restarts);
	if (service->config->max_restarts != 0)
		buf_printf(out, "%u)", service->config->max_restarts);
	else
		buf_puts(out, "∞)");
}

static void
note_conflict(const struct port_holder *holder, struct buf *out)
{
	buf_printf(out, "%sport %u is held by ", out->len > 0 ? "; " : "",
	           holder->port);
	if (holder->pid != 0)
		buf_printf(out, "pid %d (%s)", (int)holder->pid,
		           holder->command);
	else
		buf_printf(out, "a process of uid %u", (unsigned)holder->uid);
}

void
report_note(const struct service *service, struct buf *out)
{
	if (service->life.note != NULL)
		buf_puts(out, service->life.note);
	else if (service->life.phase == PHASE_BOOTING)
		note_booting(service, out);
	else if (service->life.phase == PHASE_BACKOFF)
		note_backoff(service, out);
	else if (service->life.phase == PHASE_LOST)
		buf_printf(out, "unhealthy for %" PRId64 "s: %u missed probes",
		           phase_age_s(service), service->prober.state.misses);
	else if (service->life.phase == PHASE_UP && service->life.restarts > 0)
		buf_printf(out, "restarted ×%u", service->life.restarts);
	usage_note(&service->usage, service->config, out);
	if (service->job.immune != 0)
		buf_printf(out, "%s" JOB_IMMUNE, out->len > 0 ? "; " : "",
		           (int)service->job.immune);
	if (service->prober.claim.conflict.socket != 0)
		note_conflict(&service->prober.claim.conflict, out);
}

static json_t *
last_lines(const struct service *service)
{
	auto_buf struct buf text = {0};
	json_t *lines = json_array();
	struct span line;

	logfile_tail(&service->log, UNHEALTHY_LINES, UNHEALTHY_BYTES, &text);
	for (struct span rest = buf_span(&text);
	     span_split(&rest, '\n', &line);)
		json_array_append_new(lines,
		                      json_from_bytes(line_parse(line).text));
	return lines;
}

static void
describe_probe(const struct service *service, json_t *row)
{
	const struct probe *probe = &service->prober.state;
	const struct port_holder *holder = &service->prober.claim.conflict;

	if (holder->socket != 0)
		json_object_set_new(
			row, "port_conflict",
			json_pack("{s:o, s:o, s:o}", "pid",
		                  report_number(holder->pid != 0, holder->pid),
		                  "cmd", json_from_text(holder->command), "cwd",
		                  json_from_text(holder->cwd)));
	if (service->config->ready != NULL &&
	    phase_is_probed(service->life.phase))
		json_object_set_new(row, "ready",
		                    json_boolean(probe->ready_passed));
	if (probe->error != NULL)
		json_object_set_new(row, "probe_error",
		                    json_from_text(probe->error));
	if (service->life.phase == PHASE_LOST)
		json_object_update_new(
			row,
			json_pack("{s:I, s:I, s:o}", "unhealthy_since",
		                  (json_int_t)(clock_wall_ms() / 1000 -
		                               phase_age_s(service)),
		                  "unhealthy_misses", (json_int_t)probe->misses,
		                  "unhealthy_lines", last_lines(service)));
}

/*
 * Agents read these rows, so a key that seldom has a value is
 * left out.
 */
static json_t *
status_row(const struct service *service)
{
	const struct service_config *config = service->config;
	int64_t mib = usage_mib(&service->usage);
	auto_buf struct buf note = {0};

	report_note(service, &note);

	json_t *row = json_pack(
		"{s:s, s:o, s:o, s:o, s:I, s:o, s:o, s:b, s:b}", "state",
		phase_state(service->life.phase), "port",
		report_number(config->port != 0, config->port), "health",
		runtime_masked(service->runtime, config->health), "exit_code",
		report_number(service->life.exit_code >= 0,
	                      service->life.exit_code),
		"restarts", (json_int_t)service->life.restarts, "started_at",
		report_number(service->started_at != 0, service->started_at),
		"note",
		note.len > 0 ? json_from_bytes(buf_span(&note)) : json_null(),
		"autostart", config->autostart, "deselected",
		service->life.deselected);

	if (config->oneshot)
		json_object_set_new(row, "oneshot", json_true());
	if (service->job.stopping)
		json_object_set_new(row, "stopping", json_true());
	json_object_set_new(row, "mem_mb", report_number(mib >= 0, mib));
	json_object_set_new(
		row, "cpu",
		report_number(mib >= 0, service->usage.cpu_percent));
	usage_describe(&service->usage, config, row);
	describe_probe(service, row);
	json_object_set_new(row, "uptime_s",
	                    report_number(service->life.phase == PHASE_UP,
	                                  phase_age_s(service)));
	return row;
}

json_t *
report_row(const struct service *service)
{
	bool paused = service->life.phase == PHASE_SUSPENDED;
	json_t *row = json_pack(
		"{s:s, s:b, s:s?, s:o}", "name", service->config->name,
		"completed_ok", service->life.phase == PHASE_DONE, "paused_by",
		paused ? service->life.paused_by : NULL, "adhoc",
		runtime_masked(service->runtime,
	                       service->adhoc != NULL ? service->config->command
	                                              : NULL));

	json_object_update_new(row, status_row(service));
	return row;
}

json_t *
report_rows(const struct runner *runner)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < runner->service_count; i++)
		json_array_append_new(rows, report_row(runner->services[i]));
	return rows;
}

json_t *
report_action(const struct action *action)
{
	const char *state = action_busy(action)          ? "running"
	                    : action->state == ACTION_OK ? "ok"
	                                                 : "failed";

	return json_pack(
		"{s:s, s:o, s:I, s:o, s:o}", "state", state, "exit_code",
		report_number(action->exit_code >= 0, action->exit_code),
		"started_at", (json_int_t)action->started_at, "finished_at",
		report_number(action->finished_at != 0, action->finished_at),
		"note", json_from_text(action->note));
}

static json_t *
describe_actions(const struct runner *runner)
{
	json_t *actions = json_object();

	for (size_t i = 0; i < runner->action_count; i++) {
		const struct action *action = runner->actions[i];

		if (action->state != ACTION_UNUSED)
			json_object_set_new(actions, action->config->label,
			                    report_action(action));
	}
	return actions;
}

static json_t *
describe_runner(const struct runner *runner)
{
	int64_t now = clock_wall_ms() / 1000;
	const char *changed = revision_changed_file(runner->revision);
	auto_buf struct buf problem = {0};

	logdir_problem(&runner->runtime.dir, &problem);
	if (changed != NULL) {
		buf_join(&problem, "; ", changed);
		buf_puts(&problem,
		         " has changed, which takes effect only after "
		         "`atlas down` and `atlas dev --detach`");
	}
	return json_pack(
		"{s:i, s:s, s:I, s:s, s:I, s:I, s:I, s:s, s:b, s:o, s:o, s:o}",
		"pid", (int)getpid(), "mode", "runner", "clients",
		(json_int_t)socket_server_subscribers(runner->server),
		"session", runner->runtime.session, "started_at",
		(json_int_t)runner->started_at, "updated_at", (json_int_t)now,
		"utc_offset_s", (json_int_t)date_offset(now), "log_dir",
		NAME_LOGS, "prompt", true, "problem",
		problem.len > 0 ? json_from_bytes(buf_span(&problem))
				: json_null(),
		"tunnel", tunnel_describe(runner->tunnel), "actions",
		describe_actions(runner));
}

static void
save_status(struct runner *runner)
{
	json_auto_t *head = describe_runner(runner);
	auto_buf struct buf text = {0};

	buf_putc(&text, '{');
	json_write(&text, head, JSON_COMPACT | JSON_EMBED);
	buf_puts(&text, ",\"services\":{");
	for (size_t i = 0; i < runner->service_count; i++) {
		json_auto_t *row = status_row(runner->services[i]);

		buf_puts(&text, i > 0 ? "," : "");
		json_write_string(&text, span_of(runner->services[i]->name));
		buf_putc(&text, ':');
		json_write(&text, row, JSON_COMPACT);
	}
	buf_puts(&text, "}}");
	logdir_save_surely(&runner->runtime.dir, NAME_STATUS, &text,
	                   &runner->status_fd);
}

/* The last run's list stays until its processes have gone. */
static void
save_pids(struct runner *runner)
{
	auto_buf struct buf text = {0};

	if (runner->prepare.stage == STAGE_ORPHANS)
		return;
	for (size_t i = 0; i < runner->service_count; i++)
		if (runner->services[i]->job.leader != 0)
			buf_printf(&text, "%d\n",
			           (int)runner->services[i]->job.leader);

	uint64_t hash = span_hash(buf_span(&text));

	if (hash != runner->pids_hash ||
	    faccessat(runner->runtime.dir.fd, NAME_PIDS, F_OK, 0) < 0)
		logdir_save(&runner->runtime.dir, NAME_PIDS, buf_span(&text));
	runner->pids_hash = hash;
}

void
report_save(struct runner *runner)
{
	save_status(runner);
	save_pids(runner);
}
