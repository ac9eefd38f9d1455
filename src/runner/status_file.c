#include "runner/status_file.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/date.h"
#include "atlas/project/names.h"
#include "atlas/status/status.h"
#include "runner/reconfigure.h"
#include "runner/runner.h"

#include <inttypes.h>

#define SLOW_START_S 5
#define UNHEALTHY_LINES 20
#define NOTE_INPUT "waiting for input; to type, run " PROGRAM " attach"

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

/* A complaint in the output is no news while the service gets on all the same.
 */
static void
note_sandbox(const struct service *service, struct buf *out)
{
	const struct job *job = &service->job;
	enum phase phase = service->life.phase;
	bool stuck = phase_has_failed(phase) || phase == PHASE_BACKOFF ||
	             (phase == PHASE_BOOTING &&
	              phase_age_s(service) >= SLOW_START_S);

	if (job->refusal.text != NULL && stuck)
		buf_join(out, "; ", job->refusal.text);
	else if (job->confinement != NULL &&
	         confinement_mode(job->confinement) == SANDBOX_UNAPPROVED)
		buf_join(out, "; ",
		         "runs in the default sandbox until a person runs "
		         "`" PROGRAM " allow`");
}

static void
note_other_port(const struct service *service, struct buf *out)
{
	const struct learned_ports *learned = &service->prober.learned;

	if (service->config->port == 0 || learned->count == 0 ||
	    learned->ports[0] == service->config->port)
		return;
	buf_printf(out, "%sit listens on ", out->len > 0 ? "; " : "");
	for (size_t i = 0; i < learned->count; i++)
		buf_printf(out, "%s:%u", i > 0 ? ", " : "", learned->ports[i]);
	buf_printf(out, ", not on its port %u", service->config->port);
}

static json_t *
url_of(const struct service *service, size_t index)
{
	auto_buf struct buf url = {0};

	learned_ports_url(service->config, service->prober.learned.ports[index],
	                  &url);
	return json_from_bytes(buf_span(&url));
}

static void
add_note(const struct service *service, struct buf *out)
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
	if (service->job.terminal.waits)
		buf_join(out, "; ", NOTE_INPUT);
	usage_note(&service->usage, service->config, out);
	if (service->life.killed_after_s != 0)
		buf_printf(out, "%s%s" STATUS_KILLED, out->len > 0 ? "; " : "",
		           phase_is_active(service->life.phase)
		                   ? "its last copy "
		                   : "",
		           service->life.killed_after_s);
	if (watch_suspect(service->watch) != NULL)
		buf_printf(out,
		           "%s%s changes after every start, so restarts for it "
		           "are held back",
		           out->len > 0 ? "; " : "",
		           watch_suspect(service->watch));
	if (service->job.immune != 0)
		buf_printf(out, "%s" JOB_IMMUNE, out->len > 0 ? "; " : "",
		           (int)service->job.immune);
	if (service->prober.claim.conflict.socket != 0)
		note_conflict(&service->prober.claim.conflict, out);
	note_other_port(service, out);
	note_sandbox(service, out);
}

static json_t *
last_lines(const struct service *service)
{
	auto_buf struct buf text = {0};
	json_t *lines = json_array();

	output_tail(&service->job.output, UNHEALTHY_LINES, &text);
	for (struct span rest = buf_span(&text), line;
	     span_split(&rest, '\n', &line);)
		json_array_append_new(lines, json_from_bytes(line));
	return lines;
}

/* The keys that readers only pass on. */
static json_t *
describe_details(const struct service *service)
{
	const struct port_holder *holder = &service->prober.claim.conflict;
	json_t *row = json_pack("{s:o*}", "last_crash",
	                        job_last_crash(&service->job));

	if (service->prober.learned.count > 1)
		json_object_set_new(row, "other_urls", json_array());
	for (size_t i = 1; i < service->prober.learned.count; i++)
		json_array_append_new(json_object_get(row, "other_urls"),
		                      url_of(service, i));
	usage_describe(&service->usage, service->config, row);
	if (service->tracker.fetch.unparsed)
		json_object_set_new(row, "unparsed_edit", json_true());
	if (service->job.confinement != NULL)
		json_object_set_new(row, "sandbox",
		                    json_string(confinement_mode_name(
					    service->job.confinement)));
	if (holder->socket != 0)
		json_object_set_new(
			row, "port_conflict",
			json_pack("{s:o, s:o, s:o}", "pid",
		                  report_number(holder->pid != 0, holder->pid),
		                  "cmd", json_from_text(holder->command), "cwd",
		                  json_from_text(holder->cwd)));
	if (service->life.phase == PHASE_LOST)
		json_object_update_new(
			row, json_pack("{s:I, s:I, s:o}", "unhealthy_since",
		                       (json_int_t)(clock_wall_ms() / 1000 -
		                                    phase_age_s(service)),
		                       "unhealthy_misses",
		                       (json_int_t)service->prober.state.misses,
		                       "unhealthy_lines", last_lines(service)));
	return row;
}

/* Takes over a value, and returns its text, which lasts as long as owner. */
static const char *
keep(json_t *owner, json_t *value)
{
	json_array_append_new(owner, value);
	return json_string_value(value);
}

static void
add_reaction(const struct service *service, struct service_status *row)
{
	const struct tracker *tracker = &service->tracker;

	row->pending =
		(reaction_is_pending(&tracker->state) && !row->port_taken) ||
		(watch_has_changes(service->watch) &&
	         lifecycle_follows_files(&service->life));
	row->settling = reaction_is_settling(&tracker->state);
	row->probe_missed = tracker->state.probe_missed;
	row->stale = tracker->stale;
	row->reloaded_us = tracker->reloaded_us;
	row->error_lines = (int64_t)service->job.output.report.error_lines;
}

struct service_status
report_service(const struct service *service, json_t *owner)
{
	const struct service_config *config = service->config;
	const struct lifecycle *life = &service->life;
	const struct probe *probe = &service->prober.state;
	struct service_status row =
		service_status_make(STATUS_OF_SERVICE, service->name);
	auto_buf struct buf note = {0};

	row.source = describe_details(service);
	keep(owner, row.source);
	add_note(service, &note);
	row.phase = life->phase;
	row.note = note.len > 0 ? keep(owner, json_from_bytes(buf_span(&note)))
	                        : NULL;
	row.exit_only = life->exit_only && note.len == strlen(life->note);
	row.blocked_by = life->blocked_by;
	row.paused_by = life->phase == PHASE_SUSPENDED ? life->paused_by : NULL;
	row.stopping = lifecycle_is_stopping(life);
	row.killed_after_s =
		life->killed_after_s != 0 ? (int64_t)life->killed_after_s : -1;
	row.waits_for_input = service->job.terminal.waits;
	row.deselected = life->deselected;
	row.exit_code = life->exit_code;
	row.restarts = life->restarts;
	row.started_at = service->started_at != 0 ? service->started_at : -1;
	row.uptime_s = life->phase == PHASE_UP ? phase_age_s(service) : -1;

	row.port = config->port != 0 ? config->port : -1;
	if (service->prober.learned.count > 0) {
		row.port = row.port > 0 ? row.port
		                        : service->prober.learned.ports[0];
		row.url = keep(owner, url_of(service, 0));
	}
	row.health =
		keep(owner, runtime_masked(service->runtime, config->health));
	row.lazy = !config->autostart;
	row.oneshot = config->oneshot;
	if (service->adhoc != NULL)
		row.adhoc = keep(owner, runtime_masked(service->runtime,
		                                       config->command));

	if (config->ready != NULL && phase_is_probed(life->phase))
		row.ready = probe->ready_passed;
	row.port_taken = life->phase == PHASE_BOOTING &&
	                 service->prober.claim.conflict.socket != 0 &&
	                 !probe_goes_by_log(probe);
	row.probe_error = probe->error;
	row.mem_mb = usage_mib(&service->usage);
	row.cpu = row.mem_mb >= 0 ? service->usage.cpu_percent : -1;
	row.memory_leak = json_get_string(row.source, "memory_leak");
	add_reaction(service, &row);
	return row;
}

struct service_status
report_action(const struct action *action)
{
	struct service_status row =
		service_status_make(STATUS_OF_ACTION, action->config->label);

	row.phase = action_busy(action)          ? PHASE_UP
	            : action->state == ACTION_OK ? PHASE_DONE
	                                         : PHASE_FAILED;
	row.exit_code = action->exit_code;
	row.started_at = action->started_at;
	row.finished_at = action->finished_at != 0 ? action->finished_at : -1;
	row.waits_for_input = action_busy(action) && action->job.terminal.waits;
	row.note = row.waits_for_input ? NOTE_INPUT : action->note;
	return row;
}

static bool
is_open(const struct tunnel *tunnel)
{
	return tunnel != NULL && tunnel->state != TUNNEL_CLOSED;
}

static struct service_status
report_tunnel(const struct tunnel *tunnel, json_t *owner)
{
	const struct tunnel_config *config = tunnel->config;
	struct service_status row =
		service_status_make(STATUS_OF_TUNNEL, STEM_TUNNEL);

	row.phase = tunnel->state == TUNNEL_RUNNING  ? PHASE_UP
	            : tunnel->state == TUNNEL_FAILED ? PHASE_FAILED
	                                             : PHASE_BOOTING;
	row.port = config->local_port;
	row.remote = keep(owner, json_sprintf("%s:%u", config->remote_host,
	                                      config->remote_port));
	row.ssh_host = config->ssh_host;
	return row;
}

json_t *
report_row(const struct service *service)
{
	json_auto_t *owner = json_array();
	struct service_status row = report_service(service, owner);

	return service_status_encode(&row, VIEW_STREAM);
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
report_action_list(const struct config *config)
{
	json_t *actions = json_array();

	for (size_t i = 0; i < config->action_count; i++) {
		const struct action_config *action = &config->actions[i];

		json_array_append_new(
			actions,
			json_pack("{s:s, s:s, s:s?, s:b}", "key", action->key,
		                  "label", action->label, "confirm",
		                  action->confirm, "session", action->session));
	}
	return actions;
}

json_t *
report_tunnel_row(const struct tunnel *tunnel)
{
	if (!is_open(tunnel))
		return json_null();

	json_auto_t *owner = json_array();
	struct service_status row = report_tunnel(tunnel, owner);

	return service_status_encode(&row, VIEW_STREAM);
}

static void
add_problem(struct runner *runner, struct buf *out)
{
	const char *changed = reconfigure_problem(runner);

	logdir_problem(&runner->runtime.dir, out);
	if (changed != NULL)
		buf_join(out, "; ", changed);
	for (size_t i = 0; i < runner->service_count; i++)
		if (runner->services[i]->tracker.watches_logs)
			buf_printf(out,
			           "%sthe watcher of %s keeps restarting it; "
			           "tell it to ignore " NAME_LOGS,
			           out->len > 0 ? "; " : "",
			           runner->services[i]->name);
}

static void
save_status(struct runner *runner)
{
	int64_t now = clock_wall_ms() / 1000;
	json_auto_t *owner = json_array();
	auto_buf struct buf problem = {0};

	const struct confine_layers *layers =
		confine_layers(runner->runtime.project);
	auto_buf struct buf gaps = {0};
	json_auto_t *containers =
		containers_unnamed(&runner->prepare.containers);

	add_problem(runner, &problem);
	confine_layers_gaps(layers, &gaps);

	auto_status struct stack_status status = {
		.pid = getpid(),
		.started_at = runner->started_at,
		.updated_at = now,
		.utc_offset_s = date_offset(now),
		.clients = (int64_t)runner->runtime.logger.state.subscribers,
		.checked_us = runner->edits.checked_us,
		.edited_us = runner->edits.begun_us,
		.edited_file = runner->edits.file,
		.edits_partial = edit_watch_is_partial(runner->edits.watch),
		.containers = containers,
		.detachable = true,
		.prompt = true,
		.session = runner->runtime.session,
		.sandbox = layers->name,
		.sandbox_open = gaps.len > 0 ? buf_string(&gaps) : NULL,
		.problem = problem.len > 0 ? buf_string(&problem) : NULL,
	};
	for (size_t i = 0; i < runner->service_count; i++)
		status_add(&status, report_service(runner->services[i], owner));
	if (is_open(runner->tunnel))
		status_add(&status, report_tunnel(runner->tunnel, owner));
	for (size_t i = 0; i < runner->action_count; i++)
		if (runner->actions[i]->state != ACTION_UNUSED)
			status_add(&status, report_action(runner->actions[i]));

	json_auto_t *document = status_encode(&status, VIEW_FILE);

	runner->status_text.len = 0;
	json_write(&runner->status_text, document, JSON_COMPACT);
	logdir_save_surely(&runner->runtime.dir, NAME_STATUS,
	                   &runner->status_text, &runner->status_fd);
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

/* Inside a string, the key's quotes would be escaped. False on a new digit. */
static bool
increment_all(struct buf *json, const char *key)
{
	for (char *at = json->data; (at = strstr(at, key)) != NULL;) {
		char *first = at + strlen(key);
		char *digit = at = first + strspn(first, "0123456789");

		while (digit > first && digit[-1] == '9')
			*--digit = '0';
		if (digit > first)
			digit[-1]++;
		else if (at > first)
			return false;
	}
	return true;
}

/* Notes and problems count seconds, or pass without a call of
 * runtime_changed(). */
bool
report_is_steady(struct runner *runner)
{
	auto_buf struct buf text = {0};

	add_problem(runner, &text);
	for (size_t i = 0; i < runner->service_count && text.len == 0; i++) {
		const struct service *service = runner->services[i];

		if (!phase_is_active(service->life.phase))
			continue;
		if (service->life.phase != PHASE_UP ||
		    service->prober.state.error != NULL)
			return false;
		add_note(service, &text);
	}
	return text.len == 0;
}

bool
report_heartbeat(struct runner *runner)
{
	struct buf *text = &runner->status_text;
	auto_free char *now = xasprintf("\"updated_at\":%" PRId64 ",",
	                                clock_wall_ms() / 1000);

	return *buf_string(text) != '\0' &&
	       increment_all(text, "\"updated_at\":") &&
	       strstr(text->data, now) != NULL &&
	       increment_all(text, "\"uptime_s\":") &&
	       pwrite(runner->status_fd, text->data, text->len, 0) ==
	               (ssize_t)text->len &&
	       logdir_names(&runner->runtime.dir, NAME_STATUS,
	                    runner->status_fd);
}
