#include "runner/request/request_start.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/privsep/program.h"
#include "atlas/project/wire.h"
#include "atlas/runner/requester.h"
#include "runner/request/request_text.h"

#include <fcntl.h>
#include <sys/wait.h>

#define REQUESTS_MAX 16

/* How long a listener may be in coming, and in coming back after an edit. */
#define STARTING_WAIT_MS 10000
#define RUNNING_WAIT_MS 2000
#define RETRY_MS 20

/* A request is held until its service has a process, and then has a pid. */
struct request_slot {
	struct runner *runner;
	char *service;
	json_t *args; /* NULL unless it is held */
	int caller;
	int64_t began_ms;
	struct callback retry;
	pid_t pid;
};

/* The runner reaps every child, so one that it can wait for is still there. */
static struct request_slot *
free_slot(void)
{
	static struct request_slot slots[REQUESTS_MAX];

	for (struct request_slot *slot = slots; slot < slots + REQUESTS_MAX;
	     slot++)
		if (slot->args == NULL &&
		    (slot->pid <= 0 ||
		     waitid(P_PID, (id_t)slot->pid, &(siginfo_t){0},
		            WEXITED | WNOHANG | WNOWAIT) < 0))
			return slot;
	return NULL;
}

static int64_t
wait_left_ms(const struct request_slot *slot)
{
	return slot->began_ms + STARTING_WAIT_MS - clock_steady_ms();
}

/* Whatever answered now would be the program that is about to be replaced. */
static bool
must_hold(const struct request_slot *slot, const struct service *service)
{
	enum phase phase = service->life.phase;

	if (wait_left_ms(slot) <= 0)
		return false;
	return phase == PHASE_GATED || phase == PHASE_CLEARING ||
	       phase == PHASE_BACKOFF ||
	       (phase != PHASE_BOOTING &&
	        reaction_is_pending(&service->tracker.state)) ||
	       (watch_has_changes(service->watch) &&
	        lifecycle_follows_files(&service->life));
}

static bool
start_requester(struct request_slot *slot, const struct service *service,
                struct span text, struct error *err)
{
	auto_buf struct buf settings = {0};
	const char *stale = service->tracker.stale;
	int64_t wait_ms = wait_left_ms(slot);
	struct program program;

	if (service->job.keeper == 0 || service->job.stopping)
		return error_set(
			err,
			"service '%s' has no process to answer (it is %s); "
			"see atlas_wait_ready",
			service->name, phase_state(service->life.phase));
	if (service->life.phase != PHASE_BOOTING || wait_ms < RUNNING_WAIT_MS)
		wait_ms = RUNNING_WAIT_MS;

	json_auto_t *order = json_pack(
		"{s:s, s:i, s:i, s:I, s:I, s:o, s:b, s:b, s:o}", "service",
		service->name, "port", prober_port(&service->prober), "keeper",
		service->job.keeper, "began_ms", (json_int_t)slot->began_ms,
		"wait_ms", (json_int_t)wait_ms, "text", json_from_bytes(text),
		"head", request_text_is_head(slot->args), "unmasked",
		json_get_bool(slot->args, "unmasked"), "stale",
		json_from_bytes(span_of(stale != NULL ? stale : "")));
	json_write(&settings, order, JSON_COMPACT);
	buf_putc(&settings, '\0');
	buf_add(&settings, buf_span(&service->runtime->logger.secrets));
	slot->pid = program_fork(REQUESTER_NAME);
	if (slot->pid != 0)
		return slot->pid > 0 ||
		       error_sys(err, "cannot start a process");
	if (program_open(&program, NULL, buf_span(&settings), err))
		program_exec(&program, REQUESTER_NAME, slot->caller, -1);
	_exit(EXIT_FAILURE);
}

/* The service is looked up anew, as a reload may have changed or removed it. */
static bool
advance(struct request_slot *slot, struct error *err)
{
	struct service *service =
		runner_service(slot->runner, slot->service, err);
	auto_buf struct buf text = {0};

	if (service == NULL)
		return false;
	if (service->config->command == NULL)
		return error_set(err,
		                 "service '%s' has no command, and a request "
		                 "goes only to a listener that atlas started",
		                 service->name);
	prober_learn(&service->prober, true);

	uint16_t port = prober_port(&service->prober);
	bool hold = must_hold(slot, service) ||
	            (port == 0 && service->life.phase == PHASE_BOOTING &&
	             wait_left_ms(slot) > 0);

	if (!request_text_write(slot->args, port, &text, err))
		return false;
	if (!hold && port == 0)
		return error_set(err,
		                 "service '%s' has no port in atlas.yaml, and "
		                 "listens on none",
		                 service->name);
	if (!hold)
		return start_requester(slot, service, buf_span(&text), err);
	callback_after(&slot->retry, RETRY_MS);
	return true;
}

static void
release_unless_held(struct request_slot *slot)
{
	if (callback_pending(&slot->retry))
		return;
	callback_free(&slot->retry);
	free(steal(&slot->service));
	json_decref(steal(&slot->args));
	cleanup_close(&slot->caller);
}

static void
retry(void *context)
{
	struct request_slot *slot = context;
	auto_error struct error err = {0};
	auto_buf struct buf line = {0};

	if (!advance(slot, &err)) {
		wire_write_refusal(&line, &err);
		io_write_all(slot->caller, buf_span(&line));
	}
	release_unless_held(slot);
}

bool
request_start(struct runner *runner, const char *service, json_t *args,
              int caller, struct error *err)
{
	struct request_slot *slot = free_slot();

	if (slot == NULL)
		return error_set(
			err, "%d requests are under way already; let one end",
			REQUESTS_MAX);
	*slot = (struct request_slot){
		.runner = runner,
		.service = xstrdup(service),
		.args = json_incref(args),
		.caller = fcntl(caller, F_DUPFD_CLOEXEC, 0),
		.began_ms = clock_steady_ms(),
		.retry = callback_make(runner->runtime.loop, retry, slot)};

	bool started = slot->caller >= 0
	                       ? advance(slot, err)
	                       : error_sys(err, "cannot keep the connection");
	release_unless_held(slot);
	return started;
}
