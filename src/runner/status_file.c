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

json_t *
report_masked(const struct runner *runner, const char *text)
{
	auto_buf struct buf masked = {0};

	return text != NULL ? json_from_bytes(secrets_mask(
				      runner->secrets, span_of(text), &masked))
	                    : json_null();
}

static int64_t
phase_age_s(const struct service *service)
{
	return (clock_steady_ms() - service->entered_ms) / 1000;
}

static void
note_booting(const struct service *service, struct buf *out)
{
	auto_buf struct buf awaited = {0};

	probe_awaited(service, &awaited);
	if (awaited.len > 0)
		buf_printf(out, "%swaiting for %s (%" PRId64 "s)",
		           service->overdue ? "start timeout: still " : "",
		           buf_string(&awaited), phase_age_s(service));
}

static void
note_backoff(const struct service *service, struct buf *out)
{
	int64_t left_ms = service->due_ms - clock_steady_ms();

	buf_printf(out, "restarting in %" PRId64 "s (%u/",
	           left_ms > 0 ? (left_ms + 999) / 1000 : 1, service->restarts);
	if (service->config->max_restarts != 0)
		buf_printf(out, "%u)", service->config->max_restarts);
	else
		buf_puts(out, "∞)");
}

static void
note_stranger(const struct probe *probe, struct buf *out)
{
	const struct port_holder *holder = &probe->claim.stranger;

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
	if (service->note != NULL)
		buf_puts(out, service->note);
	else if (service->phase == PHASE_BOOTING)
		note_booting(service, out);
	else if (service->phase == PHASE_BACKOFF)
		note_backoff(service, out);
	else if (service->phase == PHASE_LOST)
		buf_printf(out, "unhealthy for %" PRId64 "s: %u missed probes",
		           phase_age_s(service), service->probe.misses);
	else if (service->phase == PHASE_UP && service->restarts > 0)
		buf_printf(out, "restarted ×%u", service->restarts);
	usage_note(service, out);
	if (service->job.immune != 0)
		buf_printf(out, "%s" JOB_IMMUNE, out->len > 0 ? "; " : "",
		           (int)service->job.immune);
	if (service->probe.claim.stranger.socket != 0)
		note_stranger(&service->probe, out);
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
	const struct probe *probe = &service->probe;
	const struct port_holder *holder = &probe->claim.stranger;

	if (holder->socket != 0)
		json_object_set_new(
			row, "port_conflict",
			json_pack("{s:o, s:o, s:o}", "pid",
		                  report_number(holder->pid != 0, holder->pid),
		                  "cmd", json_from_text(holder->command), "cwd",
		                  json_from_text(holder->cwd)));
	if (probe->ready != NULL && service_is_probed(service))
		json_object_set_new(row, "ready",
		                    json_boolean(probe->ready_passed));
	if (probe->error != NULL)
		json_object_set_new(row, "probe_error",
		                    json_from_text(probe->error));
	if (service->phase == PHASE_LOST)
		json_object_update_new(
			row,
			json_pack("{s:I, s:I, s:o}", "unhealthy_since",
		                  (json_int_t)(clock_wall_ms() / 1000 -
		                               phase_age_s(service)),
		                  "unhealthy_misses", (json_int_t)probe->misses,
		                  "unhealthy_lines", last_lines(service)));
}

/*
 * All but uptime_s. Agents read these rows, so a key that seldom has a value is
 * left out.
 */
static json_t *
status_row(const struct service *service)
{
	const struct service_config *config = service->config;
	auto_buf struct buf note = {0};

	report_note(service, &note);

	json_t *row = json_pack(
		"{s:s, s:o, s:o, s:o, s:I, s:o, s:o, s:b, s:b}", "state",
		service_state(service), "port",
		report_number(config->port != 0, config->port), "health",
		report_masked(service->runner, config->health), "exit_code",
		report_number(service->exit_code >= 0, service->exit_code),
		"restarts", (json_int_t)service->restarts, "started_at",
		report_number(service->started_at != 0, service->started_at),
		"note",
		note.len > 0 ? json_from_bytes(buf_span(&note)) : json_null(),
		"autostart", config->autostart, "deselected",
		service->deselected);

	if (config->oneshot)
		json_object_set_new(row, "oneshot", json_true());
	if (service->job.stopping)
		json_object_set_new(row, "stopping", json_true());
	usage_describe(service, row);
	describe_probe(service, row);
	return row;
}

json_t *
report_row(const struct service *service)
{
	const struct action *action = service->phase == PHASE_SUSPENDED
	                                      ? action_pausing(service)
	                                      : NULL;
	json_t *row = json_pack(
		"{s:s, s:b, s:s?, s:o}", "name", service->config->name,
		"completed_ok", service->phase == PHASE_DONE, "paused_by",
		action != NULL ? action->config->label : NULL, "adhoc",
		report_masked(service->runner,
	                      service->adhoc != NULL ? service->config->command
	                                             : NULL));

	json_object_update_new(row, status_row(service));
	json_object_set_new(row, "uptime_s",
	                    report_number(service->phase == PHASE_UP,
	                                  phase_age_s(service)));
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

static json_t *
describe_actions(const struct runner *runner)
{
	json_t *actions = json_object();

	for (size_t i = 0; i < runner->config->action_count; i++) {
		const struct action *action = &runner->actions[i];

		if (action->state != ACTION_UNUSED)
			json_object_set_new(actions, action->config->label,
			                    action_describe(action));
	}
	return actions;
}

static json_t *
describe_runner(const struct runner *runner)
{
	int64_t now = clock_wall_ms() / 1000;
	auto_buf struct buf problem = {0};

	logdir_problem(&runner->dir, &problem);
	sources_problem(&runner->sources, &problem);
	return json_pack(
		"{s:i, s:s, s:I, s:s, s:I, s:I, s:I, s:s, s:b, s:o, s:o, s:o}",
		"pid", (int)getpid(), "mode", "runner", "clients",
		(json_int_t)server_subscribers(runner->server), "session",
		runner->session, "started_at", (json_int_t)runner->started_at,
		"updated_at", (json_int_t)now, "utc_offset_s",
		(json_int_t)date_offset(now), "log_dir", NAME_LOGS, "prompt",
		true, "problem",
		problem.len > 0 ? json_from_bytes(buf_span(&problem))
				: json_null(),
		"tunnel", tunnel_describe(runner->tunnel), "actions",
		describe_actions(runner));
}

/* Whether its row stays as it is until runner_changed() is called. */
static bool
is_steady(const struct service *service)
{
	return !service_is_active(service) ||
	       (service->phase == PHASE_UP && service->probe.error == NULL);
}

/* Most heartbeats change nothing in a row but its uptime. */
static void
add_row(struct service *service, struct buf *out)
{
	uint64_t now = is_steady(service) ? service->runner->changes : 0;

	if (now == 0 || now != service->row_as_of) {
		json_auto_t *row = status_row(service);

		service->row.len = 0;
		service->row_as_of = now;
		json_write(&service->row, row, JSON_COMPACT | JSON_EMBED);
	}
	json_write_string(out, span_of(service->config->name));
	buf_puts(out, ":{");
	buf_add(out, buf_span(&service->row));
	if (service->phase == PHASE_UP)
		buf_printf(out, ",\"uptime_s\":%" PRId64 "}",
		           phase_age_s(service));
	else
		buf_puts(out, ",\"uptime_s\":null}");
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
		buf_puts(&text, i > 0 ? "," : "");
		add_row(runner->services[i], &text);
	}
	buf_puts(&text, "}}");
	logdir_save_surely(&runner->dir, NAME_STATUS, &text,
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
	    faccessat(runner->dir.fd, NAME_PIDS, F_OK, 0) < 0)
		logdir_save(&runner->dir, NAME_PIDS, buf_span(&text));
	runner->pids_hash = hash;
}

void
report_save(struct runner *runner)
{
	save_status(runner);
	save_pids(runner);
}
