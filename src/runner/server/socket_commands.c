#include "runner/server/socket_commands.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/config/agents.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "runner/reconfigure.h"
#include "runner/request/request_start.h"
#include "runner/runner.h"
#include "runner/server/events.h"
#include "runner/server/socket_request.h"
#include "runner/status_file.h"

#include <poll.h>
#include <strings.h>

/* The action that "action:LABEL" or "action:KEY" names, unless a service does.
 */
static struct action *
find_action(struct runner *runner, const char *name)
{
	if (!span_starts(span_of(name), NAME_ACTION_PREFIX) ||
	    runner_find(runner, name) != NULL)
		return NULL;

	const char *label = name + strlen(NAME_ACTION_PREFIX);
	const struct action_config *config =
		config_action(runner->config, label);

	for (size_t i = 0; i < runner->action_count; i++)
		if (strcasecmp(runner->actions[i]->label, label) == 0 &&
		    action_busy(runner->actions[i]))
			return runner->actions[i];
	return config != NULL ? runner_action(runner, config->label) : NULL;
}

static json_t *
stop_action(struct action *action, struct error *err)
{
	if (action_stop(action, "stopped on request"))
		return json_pack("{s:s, s:b}", "service", action->name,
		                 "queued", true);
	error_set(err,
	          action->sessions > 0 ? "action '%s' runs on somebody's "
	                                 "terminal, and ends there"
	                               : "action '%s' is not running",
	          action->label);
	return NULL;
}

/* A service that is new in the files is added when it is first started. */
static struct service *
find_service(struct runner *runner, const char *name, enum life_event_kind verb,
             struct error *err)
{
	const struct service_config *config =
		config_service(runner->config, name);
	const struct service *known = runner_find(runner, name);

	if (verb != LIFE_STOP && (known == NULL || known->removed) &&
	    config != NULL && config->enabled &&
	    !definitions_hold_service(&runner->definitions, name))
		runner_add_service(runner, config);
	return runner_service(runner, name, err);
}

/* It says what the service waits for, and if its definition is an old one. */
static json_t *
describe_steered(struct runner *runner, const struct service *service,
                 enum life_event_kind verb)
{
	enum phase phase = service->life.phase;
	bool waits = phase == PHASE_GATED || phase == PHASE_BLOCKED ||
	             phase == PHASE_CLEARING;
	bool outdated =
		verb != LIFE_STOP && (service->revision != runner->revision ||
	                              runner->definitions.error.text != NULL);

	return json_pack("{s:s, s:b, s:s*, s:s*}", "service", service->name,
	                 "queued", true, "note",
	                 waits ? service->life.note : NULL, "warning",
	                 outdated ? reconfigure_problem(runner) : NULL);
}

/* Those of a list go together, so that they stop and start in order. */
static json_t *
steer(struct runner *runner, const struct socket_request *request,
      enum life_event_kind verb, struct error *err)
{
	json_auto_t *names = request->list != NULL
	                             ? json_incref(request->list)
	                             : json_pack("[s]", request->target);
	struct action *action = verb == LIFE_STOP && request->list == NULL
	                                ? find_action(runner, request->target)
	                                : NULL;
	json_t *name;
	size_t index;

	if (action != NULL)
		return stop_action(action, err);
	json_array_foreach(names, index, name)
		if (find_service(runner, json_string_value(name), verb, err) ==
		    NULL)
			return NULL;
	json_array_foreach(names, index, name) {
		struct service *service =
			runner_find(runner, json_string_value(name));

		service_send(service, verb);
		if (!phase_is_probed(service->life.phase))
			runner_update_service(runner, service);
		prober_send(&service->prober, PROBE_HURRY);
	}
	runner_settle(runner);

	json_auto_t *results = json_array();

	json_array_foreach(names, index, name)
		json_array_append_new(
			results,
			describe_steered(
				runner,
				runner_find(runner, json_string_value(name)),
				verb));
	return request->list != NULL ? json_pack("{s:O}", "results", results)
	                             : json_incref(json_array_get(results, 0));
}

static json_t *
run_action(struct runner *runner, const struct socket_request *request,
           struct error *err)
{
	const struct action_config *config =
		socket_request_action(request, runner->config, err);

	if (config == NULL ||
	    !action_begin(runner_action(runner, config->label),
	                  runner->revision, config, request->list, err))
		return NULL;
	return json_pack("{s:s, s:b, s:s*}", "action", config->label, "queued",
	                 true, "warning",
	                 runner->definitions.error.text != NULL
	                         ? reconfigure_problem(runner)
	                         : NULL);
}

static json_t *
send_request(struct runner *runner, struct socket_peer *peer,
             const struct socket_request *request, struct error *err)
{
	peer->handed_over = request_start(
		runner, request->target, json_object_get(request->json, "args"),
		peer->fd, err);
	return peer->handed_over ? json_null() : NULL;
}

/* Of the service or the action with that name. */
static struct job *
find_job(struct runner *runner, const char *name, struct error *err)
{
	struct action *action = find_action(runner, name);
	struct service *service =
		action == NULL ? runner_service(runner, name, err) : NULL;

	return action != NULL    ? &action->job
	       : service != NULL ? &service->job
	                         : NULL;
}

static json_t *
send_input(struct runner *runner, const struct socket_request *request,
           struct error *err)
{
	struct job *job = find_job(runner, request->target, err);
	const struct action *action = find_action(runner, request->target);

	if (job == NULL)
		return NULL;
	/* Its terminal stays open for a moment after it has ended. */
	if (action != NULL && !action_busy(action)) {
		error_set(err, "'%s' is not running", action->name);
		return NULL;
	}
	output_drain(&job->output);

	int64_t now_us = clock_wall_us();
	return terminal_type(&job->terminal, job->output.name,
	                     json_get_text(request->args, "text"), err)
	               ? json_pack("{s:s, s:I}", "service", job->output.name,
	                           "since_us", (json_int_t)now_us)
	               : NULL;
}

/* The reply carries the program's input. The logger then sends its output. */
static json_t *
attach(struct runner *runner, struct socket_peer *peer, const char *name,
       struct error *err)
{
	struct job *job = find_job(runner, name, err);

	if (job == NULL ||
	    !terminal_takes_input(&job->terminal, job->output.name, err))
		return NULL;

	auto_free char *reply = xasprintf(
		"{\"ok\":true,\"data\":{\"tty\":%s}}\n",
		job->terminal.kind == TERMINAL_FULL ? "true" : "false");
	peer->handed_over = true;
	if (io_send_fds(peer->fd, span_of(reply), &job->terminal.input, 1) > 0)
		logger_client_call(
			&runner->runtime.logger,
			(struct logger_message){.op = LOGGER_ATTACH,
		                                .id = job->output.id},
			peer->fd, NULL);
	return json_null();
}

/* The peer asks again until it is ready. Its connection keeps the pause. */
static json_t *
open_session(struct runner *runner, struct socket_peer *peer,
             const struct socket_request *request, struct error *err)
{
	if (peer->session == NULL) {
		const struct action_config *config =
			socket_request_action(request, runner->config, err);

		if (config == NULL)
			return NULL;
		peer->session = runner_action(runner, config->label);
		action_open_session(peer->session, runner->revision, config);
	}

	bool tunnel_up = runner->tunnel != NULL &&
	                 runner->tunnel->state == TUNNEL_RUNNING;

	if (peer->session->config->open_tunnel && !tunnel_up &&
	    (runner->tunnel == NULL ||
	     runner->tunnel->state == TUNNEL_FAILED)) {
		error_set(err, "the tunnel did not open");
		return NULL;
	}
	return json_pack("{s:s, s:b}", "action", peer->session->label, "ready",
	                 (tunnel_up || !peer->session->config->open_tunnel) &&
	                         runner_pause_services(runner, peer->session));
}

static json_t *
add_service(struct runner *runner, const char *command, struct error *err)
{
	struct service *service = runner_add_adhoc(runner, command, err);

	if (service == NULL)
		return NULL;
	service_send(service, LIFE_START);
	return json_pack("{s:s, s:o}", "service", service->config->name, "port",
	                 report_number(service->config->port != 0,
	                               service->config->port));
}

static json_t *
describe(const struct runner *runner)
{
	return json_pack("{s:s, s:i, s:s, s:I, s:s, s:o*}", "mode", "runner",
	                 "pid", (int)getpid(), "project", runner->config->name,
	                 "clients",
	                 (json_int_t)runner->runtime.logger.state.subscribers,
	                 "version", PACKAGE_VERSION, "stopping",
	                 runner->stopping ? json_true() : NULL);
}

/* As if each had to wait for the next. */
static int64_t
longest_stop_s(const struct runner *runner)
{
	int64_t sum =
		runner->action_count > 0 ? KEEPER_STOP_TIMEOUT_MS / 1000 : 0;

	for (size_t i = 0; i < runner->service_count; i++)
		if (runner->services[i]->life.copy != COPY_NONE)
			sum += runner->services[i]->config->stop_timeout_s;
	return sum;
}

static json_t *
carry_out(struct runner *runner, struct socket_peer *peer,
          const struct socket_request *request, struct error *err)
{
	if (runner->stopping && request->kind != REQUEST_INFO &&
	    request->kind != REQUEST_SHUTDOWN) {
		error_set(err, PROGRAM " dev is shutting down");
		return NULL;
	}
	switch (request->kind) {
	case REQUEST_START:
		return steer(runner, request, LIFE_START, err);
	case REQUEST_RESTART:
		return steer(runner, request, LIFE_RESTART, err);
	case REQUEST_STOP:
		return steer(runner, request, LIFE_STOP, err);
	case REQUEST_ACTION:
		return run_action(runner, request, err);
	case REQUEST_HTTP:
		return send_request(runner, peer, request, err);
	case REQUEST_INPUT:
		return send_input(runner, request, err);
	case REQUEST_ATTACH:
		return attach(runner, peer, request->target, err);
	case REQUEST_SESSION:
		return open_session(runner, peer, request, err);
	case REQUEST_RELOAD:
		return reconfigure(runner, request->agent,
		                   json_get_bool(request->args, "dry_run"),
		                   err);
	case REQUEST_ADD:
		return add_service(runner, request->target, err);
	case REQUEST_INFO:
		return describe(runner);
	case REQUEST_SHUTDOWN:
		runner_shutdown(runner, EXIT_SUCCESS);
		return json_pack("{s:b, s:I}", "stopping", true, "within_s",
		                 (json_int_t)longest_stop_s(runner));
	case REQUEST_SUBSCRIBE:
		break;
	}
	return json_null();
}

static void
audit(struct runner *runner, const struct socket_request *request,
      const char *result, const char *detail)
{
	auto_buf struct buf line = {0};

	socket_request_audit(request, runner->runtime.secrets, result, detail,
	                     &line);
	if (line.len > 0)
		output_say(&runner->audit, "%s", buf_string(&line));
}

/* An agent may stop, or type at, only an action that it may also run. */
static bool
is_permitted(struct runner *runner, const struct socket_request *request,
             struct error *err)
{
	if (!socket_request_permitted(request, runner->config, err))
		return false;
	if (!request->agent)
		return true;

	const struct action *stopped =
		request->kind == REQUEST_STOP || request->kind == REQUEST_INPUT
			? find_action(runner, request->target)
			: NULL;
	const struct action_config *action =
		request->kind == REQUEST_ACTION
			? config_action(runner->config, request->target)
		: stopped != NULL ? stopped->config
				  : NULL;

	return action == NULL ||
	       (definitions_allow_action(&runner->definitions, action) &&
	        (stopped == NULL ||
	         agents_allow(runner->config,
	                      request->kind == REQUEST_STOP ? AGENT_STOP_SERVICE
	                                                    : AGENT_SEND_INPUT,
	                      stopped->name))) ||
	       socket_request_deny(request, err);
}

/* A peer that has only stopped sending is still there to read the reply. */
static bool
has_hung_up(const struct socket_peer *peer)
{
	struct pollfd connection = {.fd = peer->fd};

	return poll(&connection, 1, 0) > 0 &&
	       (connection.revents & POLLHUP) != 0;
}

static json_t *
decide(struct runner *runner, struct socket_peer *peer,
       const struct socket_request *request, struct error *err)
{
	if (request->awaited && has_hung_up(peer)) {
		error_set(err, "not done: its sender gave up waiting");
		audit(runner, request, "error", err->text);
		return NULL;
	}
	runner_refresh(runner);
	if (!is_permitted(runner, request, err)) {
		audit(runner, request, "denied", err->text);
		return NULL;
	}

	bool repeated =
		request->kind == REQUEST_SESSION && peer->session != NULL;
	json_t *data = carry_out(runner, peer, request, err);

	if (!repeated)
		audit(runner, request, data != NULL ? "allowed" : "error",
		      err->text);
	return data;
}

/* The logger sends the reply. Refused or not, the peer can ask nothing more. */
static void
subscribe(struct runner *runner, struct socket_peer *peer, struct buf *reply)
{
	snapshot_write(runner, reply);

	bool sent = logger_client_call(
		&runner->runtime.logger,
		(struct logger_message){.op = LOGGER_SUBSCRIBE,
	                                .body = buf_span(reply)},
		peer->fd, NULL);
	peer->handed_over = true;
	reply->len = 0;
	if (!sent)
		wire_write_refusal(reply, &(struct error){.text = WIRE_BUSY});
}

void
socket_answer(struct runner *runner, struct socket_peer *peer, struct span line,
              struct buf *reply)
{
	auto_socket_request struct socket_request request = {
		.agent = peer->agent};
	auto_error struct error err = {0};
	json_auto_t *data = socket_request_parse(&request, line, &err)
	                            ? decide(runner, peer, &request, &err)
	                            : NULL;

	if (data == NULL) {
		wire_write_refusal(reply, &err);
		return;
	}
	if (peer->handed_over)
		return;

	/* Whoever reads the status file after the reply must see the effect. */
	runner_settle(runner);
	buf_puts(reply, "{\"ok\":true,\"data\":");
	if (request.kind == REQUEST_SUBSCRIBE) {
		subscribe(runner, peer, reply);
		return;
	}
	json_write(reply, data, JSON_COMPACT);
	buf_puts(reply, "}\n");
}

void
socket_peer_gone(struct socket_peer *peer)
{
	if (peer->session != NULL)
		action_close_session(steal(&peer->session));
}
