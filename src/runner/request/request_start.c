#include "runner/request/request_start.h"
#include "atlas/privsep/program.h"
#include "atlas/runner/requester.h"
#include "runner/request/request_text.h"

#include <sys/wait.h>

#define REQUESTERS_MAX 16

/* How long a listener may be in coming, and in coming back after an edit. */
#define STARTING_WAIT_MS 10000
#define RUNNING_WAIT_MS 2000

/* The runner reaps every child, so one that it can wait for is still there. */
static pid_t *
free_slot(void)
{
	static pid_t requesters[REQUESTERS_MAX];

	for (size_t i = 0; i < REQUESTERS_MAX; i++)
		if (requesters[i] <= 0 ||
		    waitid(P_PID, (id_t)requesters[i], &(siginfo_t){0},
		           WEXITED | WNOHANG | WNOWAIT) < 0)
			return &requesters[i];
	return NULL;
}

static uint16_t
port_of(const struct service *service)
{
	const struct port_claim *claim = &service->prober.claim;

	return claim->own.number != 0 ? claim->own.number : claim->url.number;
}

static bool
check_service(const struct service *service, struct error *err)
{
	if (service->config->command == NULL)
		return error_set(err,
		                 "service '%s' has no command, and a request "
		                 "goes only to a listener that atlas started",
		                 service->name);
	if (port_of(service) == 0)
		return error_set(err, "service '%s' has no port in atlas.yaml",
		                 service->name);
	return (service->job.keeper != 0 && !service->job.stopping) ||
	       error_set(err,
	                 "service '%s' has no process to answer (it is %s); "
	                 "see atlas_wait_ready",
	                 service->name, phase_state(service->life.phase));
}

static bool
write_settings(const struct service *service, json_t *args, struct buf *out,
               struct error *err)
{
	bool is_starting = phase_is_active(service->life.phase) &&
	                   service->life.phase != PHASE_UP;
	auto_buf struct buf text = {0};

	if (!request_text_write(args, port_of(service), &text, err))
		return false;

	json_auto_t *order = json_pack(
		"{s:s, s:i, s:i, s:i, s:o, s:b, s:b}", "service", service->name,
		"port", port_of(service), "keeper", service->job.keeper,
		"wait_ms", is_starting ? STARTING_WAIT_MS : RUNNING_WAIT_MS,
		"text", json_from_bytes(buf_span(&text)), "head",
		request_text_is_head(args), "unmasked",
		json_get_bool(args, "unmasked"));
	json_write(out, order, JSON_COMPACT);
	buf_putc(out, '\0');
	buf_add(out, buf_span(&service->runtime->logger.secrets));
	return true;
}

bool
request_start(const struct service *service, json_t *args, int caller,
              struct error *err)
{
	auto_buf struct buf settings = {0};
	pid_t *slot = free_slot();
	struct program program;

	if (!check_service(service, err) ||
	    !write_settings(service, args, &settings, err))
		return false;
	if (slot == NULL)
		return error_set(
			err, "%d requests are under way already; let one end",
			REQUESTERS_MAX);
	*slot = program_fork(REQUESTER_NAME);
	if (*slot != 0)
		return *slot > 0 || error_sys(err, "cannot start a process");
	if (program_open(&program, NULL, buf_span(&settings), err))
		program_exec(&program, REQUESTER_NAME, caller, -1);
	_exit(EXIT_FAILURE);
}
