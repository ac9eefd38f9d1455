#include "runner/server/socket_commands.h"
#include "atlas/project/wire.h"
#include "runner/adhoc.h"
#include "runner/request/request_start.h"
#include "runner/runner.h"
#include "runner/server/snapshot.h"
#include "runner/server/socket_request.h"
#include "runner/server/socket_server.h"
#include "runner/status_file.h"

static json_t *
steer(struct runner *runner, const char *name, enum life_event_kind verb,
      struct error *err)
{
	struct service *service = runner_service(runner, name, err);

	if (service == NULL)
		return NULL;
	service_send(service, verb);
	prober_send(&service->prober, PROBE_HURRY);
	return json_pack("{s:s, s:b}", "service", name, "queued", true);
}

static json_t *
run_action(struct runner *runner, const struct socket_request *request,
           struct error *err)
{
	const struct action_config *config =
		socket_request_action(request, runner->config, err);

	if (config == NULL ||
	    !action_begin(runner_action(runner, config->label),
	                  runner->revision, config, err))
		return NULL;
	return json_pack("{s:s, s:b}", "action", config->label, "queued", true);
}

static json_t *
send_request(struct runner *runner, struct socket_peer *peer,
             const struct socket_request *request, struct error *err)
{
	struct service *service = runner_service(runner, request->target, err);

	peer->handed_over =
		service != NULL &&
		request_start(service, json_object_get(request->json, "args"),
	                      peer->fd, err);
	return peer->handed_over ? json_null() : NULL;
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
	return json_pack("{s:s, s:b}", "action", peer->session->label, "ready",
	                 runner_pause_services(runner, peer->session));
}

static json_t *
add_service(struct runner *runner, const char *command, struct error *err)
{
	struct service *service = adhoc_add(runner, command, err);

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

static json_t *
carry_out(struct runner *runner, struct socket_peer *peer,
          const struct socket_request *request, struct error *err)
{
	if (runner->stopping && request->kind != REQUEST_INFO &&
	    request->kind != REQUEST_SHUTDOWN) {
		error_set(err, "atlas dev is shutting down");
		return NULL;
	}
	switch (request->kind) {
	case REQUEST_START:
		return steer(runner, request->target, LIFE_START, err);
	case REQUEST_RESTART:
		return steer(runner, request->target, LIFE_RESTART, err);
	case REQUEST_STOP:
		return steer(runner, request->target, LIFE_STOP, err);
	case REQUEST_ACTION:
		return run_action(runner, request, err);
	case REQUEST_HTTP:
		return send_request(runner, peer, request, err);
	case REQUEST_SESSION:
		return open_session(runner, peer, request, err);
	case REQUEST_ADD:
		return add_service(runner, request->target, err);
	case REQUEST_INFO:
		return describe(runner);
	case REQUEST_SHUTDOWN:
		runner_shutdown(runner, EXIT_SUCCESS);
		return json_pack("{s:b}", "stopping", true);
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

static json_t *
decide(struct runner *runner, struct socket_peer *peer,
       const struct socket_request *request, struct error *err)
{
	if (!socket_request_permitted(request, runner->config, err)) {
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

/* The logger sends the reply, and all that follows it. */
static void
hand_over(struct runner *runner, struct socket_peer *peer,
          struct logger_message request, struct buf *reply)
{
	request.body = buf_span(reply);
	peer->handed_over = logger_client_call(&runner->runtime.logger, request,
	                                       peer->fd, NULL);
	reply->len = 0;
	if (!peer->handed_over)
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
		snapshot_write(runner, reply);
		hand_over(runner, peer,
		          (struct logger_message){.op = LOGGER_SUBSCRIBE},
		          reply);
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
