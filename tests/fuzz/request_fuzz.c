/* A line from the control socket, through parsing, policy and audit. */
#include "atlas/config/config.h"
#include "atlas/project/wire.h"
#include "fuzz.h"
#include "runner/health/check.h"
#include "runner/server/socket_commands.h"
#include "runner/server/socket_request.h"

static const char yaml[] =
	"name: shop\n"
	"services: {api: {command: a}, db: {command: b}}\n"
	"actions:\n"
	"- {key: x, label: Seed, command: c}\n"
	"- {key: X, label: Wipe, command: d, confirm: Sure}\n"
	"- {key: e, label: Edit, command: e, session: true}\n"
	"agents: {stop_service: {deny: [db]}, run_action: {deny: [Wipe]}}\n";

static void
require_json_line(const struct buf *line)
{
	json_auto_t *parsed = json_loadb(line->data, line->len, 0, NULL);

	REQUIRE(json_is_object(parsed));
	REQUIRE(memchr(line->data, '\n', line->len) ==
	        line->data + line->len - 1);
}

static void
check_permitted(const struct socket_request *request,
                const struct config *config, struct error *err)
{
	const struct action_config *action =
		request->kind == REQUEST_ACTION
			? socket_request_action(request, config, err)
			: NULL;

	REQUIRE(action == NULL || !action->session);
	if (!request->agent)
		return;
	REQUIRE(request->kind != REQUEST_SHUTDOWN &&
	        request->kind != REQUEST_ADD &&
	        request->kind != REQUEST_SESSION);
	REQUIRE(request->kind != REQUEST_STOP ||
	        strcmp(request->target, "db") != 0);
	REQUIRE(action == NULL || strcmp(action->label, "Wipe") != 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct config *config;
	struct span input = {(const char *)data, size};
	auto_socket_request struct socket_request request = {0};
	auto_error struct error err = {0};
	auto_buf struct buf audit = {0}, refusal = {0};

	if (config == NULL)
		config = config_parse(span_of(yaml), SPAN(""), NULL, &err);
	REQUIRE(config != NULL);
	if (socket_request_parse(&request, input, &err)) {
		if (socket_request_permitted(&request, config, &err))
			check_permitted(&request, config, &err);
		socket_request_audit(&request, NULL, "error", err.text, &audit);
		if (request.target != NULL && request.kind != REQUEST_ADD)
			require_json_line(&audit);
	}
	if (err.text != NULL) {
		wire_write_refusal(&refusal, &err);
		require_json_line(&refusal);
	}

	/* The runner's other parser of bytes from outside. */
	int status = check_http_status(input);

	REQUIRE(status == -1 || status == 0 ||
	        (status >= 200 && status <= 999));
	return 0;
}
