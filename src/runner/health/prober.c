#include "runner/health/prober.h"
#include "atlas/base/clock.h"

/* A check may report at once, so nothing here follows the call that runs it. */
static void
step(struct prober *prober, struct probe_event event)
{
	struct probe *probe = &prober->state;
	int64_t now = clock_steady_ms();

	event.min_pause_ms = (int64_t)prober->runtime->booting;

	struct probe_decisions todo = probe_step(probe, event, now);

	if (!probe->live_busy && prober->live.busy)
		check_cancel(&prober->live);
	if (!probe->ready_busy && prober->ready.busy)
		check_cancel(&prober->ready);
	if (probe->due_ms != 0)
		callback_after(&prober->timer, probe->due_ms - now);
	else
		callback_cancel(&prober->timer);
	if (todo.verdict == PROBE_READY && !probe_goes_by_log(probe))
		port_holder_clear(&prober->claim.conflict);

	if (todo.run_live)
		check_run(&prober->live);
	else if (todo.run_ready)
		check_run(&prober->ready);
	else if (todo.verdict != PROBE_UNDECIDED)
		prober->owner.verdict(prober->owner.context, todo.verdict);
}

static bool
find_conflict(struct prober *prober)
{
	uint64_t known = prober->claim.conflict.socket;
	bool found = port_claim_find_conflict(
		&prober->claim,
		(struct port_query){.keeper = prober->owner.job->keeper,
	                            .launched = prober->state.launched,
	                            .command = prober->state.config->command,
	                            .secrets = prober->runtime->jobs.secrets});

	if (prober->claim.conflict.socket != known)
		runtime_changed(prober->runtime);
	return found;
}

void
prober_send(struct prober *prober, enum probe_event_kind kind)
{
	step(prober, (struct probe_event){.kind = kind});
	if (kind == PROBE_BEGIN) {
		prober->verified = false;
		if (port_claim_begin(&prober->claim))
			find_conflict(prober);
	} else if (kind == PROBE_END) {
		/* A connection may be left that is only being drained. */
		check_cancel(&prober->live);
		check_cancel(&prober->ready);
	}
}

/* Against ready_log, another holder of the port is only named. */
static void
on_timer(void *context)
{
	struct prober *prober = context;
	bool conflict = prober->claim.conflict.socket != 0;

	if (conflict) {
		prober->verified = false;
		conflict = find_conflict(prober);
		if (!conflict)
			port_claim_review(&prober->claim);
	}
	prober_send(prober, conflict && !probe_goes_by_log(&prober->state)
	                            ? PROBE_PORT_CONFLICT
	                            : PROBE_DUE);
}

/* A local answer counts only once the listener is known to be the service's. */
static void
report(struct prober *prober, struct probe_event event, bool local)
{
	if (event.result == CHECK_PASSED && local && !prober->verified) {
		prober->verified = !find_conflict(prober);
		if (!prober->verified)
			event.kind = PROBE_PORT_CONFLICT;
	}
	step(prober, event);
}

static void
on_live_result(void *context, enum check_result result, const char *why)
{
	struct prober *prober = context;

	if (result == CHECK_REFUSED || result == CHECK_FAILED)
		prober->verified = false;
	report(prober,
	       (struct probe_event){
		       .kind = PROBE_LIVE_RESULT, .result = result, .why = why},
	       true);
}

static void
on_ready_result(void *context, enum check_result result, const char *why)
{
	struct prober *prober = context;

	report(prober,
	       (struct probe_event){.kind = PROBE_READY_RESULT,
	                            .result = result,
	                            .why = why},
	       prober->ready.address.loopback);
}

static json_t *
environment_of_check(void *context)
{
	const struct prober *prober = context;

	return prober->owner.environment(prober->owner.context);
}

static struct check_target
ready_target(const struct service_config *service)
{
	const struct ready_config *ready = service->ready;

	if (ready == NULL)
		return (struct check_target){0};
	return (struct check_target){
		.url = ready->http,
		.command = ready->command,
		.min_status = ready->status != 0 ? (int)ready->status : 200,
		.max_status = ready->status != 0 ? (int)ready->status : 299,
		.timeout_s = ready->timeout_s,
		.dir = service->dir,
		.environment = environment_of_check,
	};
}

void
prober_configure(struct prober *prober, const struct config *stack,
                 const struct service_config *service)
{
	const struct check *with_url =
		service->health != NULL ? &prober->live : &prober->ready;

	check_set_target(&prober->live,
	                 (struct check_target){
				 .url = service->health,
				 .port = service->port,
				 .min_status = 200,
				 .max_status = 399,
				 .timeout_s = service->health_timeout_s,
			 });
	check_set_target(&prober->ready, ready_target(service));
	prober->state.config = service;
	prober->state.costly = check_is_costly(&prober->live) ||
	                       check_is_costly(&prober->ready);
	port_holder_clear(&prober->claim.conflict);
	prober->claim = config_is_infra(service)
	                        ? (struct port_claim){0}
	                        : port_claim_make(stack, service->port,
	                                          &with_url->address);
}

bool
prober_has_processes(const struct prober *prober)
{
	return prober->live.job.live || prober->ready.job.live;
}

void
prober_awaited(const struct prober *prober, struct buf *out)
{
	const struct probe *probe = &prober->state;
	const struct service_config *config = probe->config;

	if (probe_goes_by_log(probe) && !probe->log_matched)
		buf_puts(out, "ready_log");
	else if (probe->ready_misses > 0 || probe_goes_by_log(probe) ||
	         !config_has_live_check(config))
		buf_puts(out, config->ready != NULL ? "ready" : "");
	else if (config->port != 0)
		buf_printf(out, ":%u", config->port);
	else
		buf_puts(out, "health");
}

void
prober_init(struct prober *prober, struct runtime *runtime,
            struct prober_owner owner)
{
	*prober = (struct prober){
		.runtime = runtime,
		.owner = owner,
		.timer = callback_make(runtime->loop, on_timer, prober),
	};
	check_init(&prober->live, &runtime->jobs, on_live_result, prober);
	check_init(&prober->ready, &runtime->jobs, on_ready_result, prober);
}

void
prober_free(struct prober *prober)
{
	check_free(&prober->live);
	check_free(&prober->ready);
	callback_free(&prober->timer);
	port_holder_clear(&prober->claim.conflict);
	free(prober->state.error);
}
