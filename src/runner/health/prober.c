#include "runner/health/prober.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "runner/health/port_listeners.h"

#include <sys/param.h>

/* The services that look in the same instant share one list. */
#define LIST_AGE_MS 50

/* A server that leaves a connection unaccepted for so long is hung. */
#define STALLED_MS 20000

#define DIAL_EVERY_MS 1000

/* A port that opens later than this is a passing one, such as a test's. */
#define YOUNG_MS 60000
#define LEARN_EVERY_MS 5000 /* from then on */

/* How long a listener is waited for, only because the last copy had one. */
#define EXPECTED_MS 30000

static check_fn on_live_result;

struct port_sight {
	bool known;
	uint64_t sockets; /* 0 if nothing listens */
	bool stalled;
};

static struct port_sight
look_at_port(uint16_t port, int64_t max_age_ms)
{
	const struct listeners *all = listeners_recent(max_age_ms);
	struct port_sight sight = {.known = all != NULL};

	for (size_t i = 0; all != NULL && i < all->count; i++) {
		if (all->items[i].port != port)
			continue;
		sight.sockets += all->items[i].socket;
		sight.stalled |= all->items[i].backlog;
	}
	sight.stalled =
		sight.stalled && listeners_longest_wait_ms(port) >= STALLED_MS;
	return sight;
}

static void
choose_evidence(struct prober *prober)
{
	struct probe *probe = &prober->state;
	int64_t age_ms = clock_steady_ms() - probe->begun_ms;

	if (!probe->learns)
		return;
	prober->served |= prober->learned.deliberate &&
	                  (age_ms < YOUNG_MS || probe->config->listens);
	prober->port = prober->learned.known;
	probe->by_listener =
		probe->config->listens || prober->served ||
		(prober->expected && probe->awaited && age_ms < EXPECTED_MS);
	probe->watchable = probe->by_listener;
}

static void
learn(struct prober *prober, int64_t max_age_ms)
{
	const struct probe *probe = &prober->state;

	prober->learned_ms = clock_steady_ms();
	if (probe->active && probe->config->command != NULL &&
	    learned_ports_look(&prober->learned, probe->config,
	                       prober->owner.job->keeper, max_age_ms))
		runtime_changed(prober->runtime);
	choose_evidence(prober);
}

/* A port that the kernel has picked may be a helper's, so it speeds nothing up.
 */
static bool
is_serving(const struct prober *prober)
{
	return prober->learned.deliberate ||
	       (prober->learned.count > 0 && !prober->served &&
	        clock_steady_ms() - prober->state.begun_ms >=
	                UNPROBED_READY_MS);
}

/*
 * Many servers log an error for a connection that says nothing, so a plain port
 * is judged by its listener. It is dialled only where there is none to see: a
 * port can also be forwarded by firewall rules. A container's listener is a
 * proxy that opens long before the server, so that is dialled until it serves.
 */
static void
run_live_check(struct prober *prober)
{
	const struct probe *probe = &prober->state;
	bool plain = probe->config->health == NULL &&
	             (!prober->live.target.proxied ||
	              (probe->was_ready && !probe->lost && probe->misses == 0));
	int64_t now = clock_steady_ms();
	/* A list from before the spawn could show the last copy's listener. */
	int64_t age_ms =
		MIN(now - probe->begun_ms,
	            probe->awaited ? (int64_t)prober->runtime->booting - 1 : 0);

	if (probe->learns)
		learn(prober, age_ms);

	struct port_sight sight = plain ? look_at_port(prober->port, age_ms)
	                                : (struct port_sight){0};

	if (probe->learns && (!is_serving(prober) || sight.sockets == 0)) {
		on_live_result(prober,
		               is_serving(prober) && !sight.known
		                       ? CHECK_PASSED
		                       : CHECK_REFUSED,
		               "it listens on no port");
	} else if (sight.sockets != 0) {
		pid_t stopped = probe->awaited
		                        ? 0
		                        : port_stopped_holder(
						  prober->port,
						  prober->owner.job->keeper);
		auto_free char *why =
			stopped != 0
				? xasprintf("pid %d is stopped", (int)stopped)
				: xstrdup("it accepts no connections");

		on_live_result(prober,
		               stopped != 0 || sight.stalled ? CHECK_FAILED
		                                             : CHECK_PASSED,
		               why);
	} else if (sight.known && probe->awaited &&
	           now - prober->dialled_ms < DIAL_EVERY_MS) {
		on_live_result(prober, CHECK_REFUSED, "connection refused");
	} else {
		prober->dialled_ms = now;
		check_run(&prober->live);
	}
}

/* A plain port with no listener to see is dialled at each look. */
static bool
listener_has_changed(struct prober *prober)
{
	struct port_sight sight = look_at_port(prober->port, LIST_AGE_MS);
	const struct service_config *config = prober->state.config;
	bool changed = sight.sockets != prober->sockets;

	prober->sockets = sight.sockets;
	prober->verified &= !changed;
	if (sight.sockets == 0 && !changed)
		return !sight.known ||
		       (config->health == NULL && config->port != 0 &&
		        !probe_goes_by_log(&prober->state));
	return changed || sight.stalled;
}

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
	if (todo.verdict == PROBE_READY)
		learn(prober, prober->learned.count > 0
		                      ? LIST_AGE_MS
		                      : (int64_t)prober->runtime->booting - 1);
	if (todo.verdict == PROBE_READY && probe->watchable)
		prober->sockets =
			look_at_port(prober->port, LIST_AGE_MS).sockets;
	prober->listened =
		probe->active && (prober->listened || prober->sockets != 0);
	if (prober->rechecking && !probe->live_busy && !probe->ready_busy) {
		prober->rechecking = false;
		prober->owner.rechecked(prober->owner.context,
		                        event.kind == PROBE_PORT_CONFLICT
		                                ? CHECK_REFUSED
		                                : event.result);
	}

	if (todo.run_live)
		run_live_check(prober);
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
	if (kind == PROBE_BEGIN || kind == PROBE_END) {
		if (prober->state.was_ready)
			prober->expected =
				prober->served || prober->learned.count > 0;
		prober->served = false;
		learned_ports_reset(&prober->learned);
	}
	step(prober, (struct probe_event){.kind = kind});
	if (kind == PROBE_BEGIN) {
		choose_evidence(prober);
		prober->verified = prober->listened = false;
		prober->sockets = 0;
		prober->dialled_ms = clock_steady_ms();
		if (port_claim_begin(&prober->claim))
			find_conflict(prober);
	} else if (kind == PROBE_END) {
		/* A connection may be left that is only being drained. */
		check_cancel(&prober->live);
		check_cancel(&prober->ready);
	}
}

void
prober_learn(struct prober *prober, bool afresh)
{
	const struct probe *probe = &prober->state;
	int64_t now = clock_steady_ms();
	bool by_listener = probe->by_listener;

	if (!probe->active || (!afresh && now - probe->begun_ms >= YOUNG_MS &&
	                       now - prober->learned_ms < LEARN_EVERY_MS))
		return;
	learn(prober, afresh ? 0 : LIST_AGE_MS);
	if (probe->by_listener && !by_listener)
		prober_send(prober, PROBE_RECHECK);
}

uint16_t
prober_port(const struct prober *prober)
{
	const struct port_claim *claim = &prober->claim;

	return claim->own.number != 0   ? claim->own.number
	       : claim->url.number != 0 ? claim->url.number
	                                : prober->learned.known;
}

/* ready_log matches only once, so after that a listener that has gone counts.
 */
void
prober_recheck(struct prober *prober)
{
	const struct probe *probe = &prober->state;

	if (probe_goes_by_log(probe) &&
	    (!probe->log_matched ||
	     (prober->listened &&
	      look_at_port(prober->port, 0).sockets == 0))) {
		prober->owner.rechecked(prober->owner.context, CHECK_REFUSED);
		return;
	}
	/* A command that is cancelled takes a while to go, so it is let finish.
	 */
	prober->rechecking = true;
	if (!prober->live.job.live && !prober->ready.job.live) {
		check_cancel(&prober->live);
		check_cancel(&prober->ready);
		prober_send(prober, PROBE_AFRESH);
	} else {
		prober_send(prober, PROBE_RECHECK);
	}
}

/* Against ready_log, another holder of the port is only named. */
static void
on_timer(void *context)
{
	struct prober *prober = context;
	const struct probe *probe = &prober->state;
	bool conflict = prober->claim.conflict.socket != 0;

	if (probe->learns && probe->awaited && !probe->by_listener)
		learn(prober, LIST_AGE_MS / 2);
	if (conflict) {
		prober->verified = false;
		conflict = find_conflict(prober);
		if (!conflict)
			port_claim_review(&prober->claim);
	}
	if (conflict && !probe_goes_by_log(probe))
		prober_send(prober, PROBE_PORT_CONFLICT);
	else if (probe->watchable && !probe->awaited &&
	         listener_has_changed(prober))
		prober_send(prober, PROBE_RECHECK);
	else
		prober_send(prober, PROBE_DUE);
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

static struct confine_subject
subject_of_check(void *context)
{
	const struct prober *prober = context;

	return prober->owner.subject(prober->owner.context);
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
		.subject = subject_of_check,
	};
}

void
prober_configure(struct prober *prober, const struct config *stack,
                 const struct service_config *service)
{
	const struct check *with_url =
		service->health != NULL ? &prober->live : &prober->ready;
	uint64_t command = span_hash(
		span_of(service->command != NULL ? service->command : ""));

	check_set_target(&prober->live,
	                 (struct check_target){
				 .url = service->health,
				 .port = service->port,
				 .proxied = config_is_infra(service) ||
	                                    port_names_container_client(
						    service->command),
				 .min_status = 200,
				 .max_status = 399,
				 .timeout_s = service->health_timeout_s,
			 });
	check_set_target(&prober->ready, ready_target(service));
	prober->expected &= prober->command == command;
	prober->command = command;
	prober->state.config = service;
	prober->state.costly = check_is_costly(&prober->live) ||
	                       check_is_costly(&prober->ready);
	prober->port = service->port;
	if (prober->port == 0 && with_url->address.loopback)
		prober->port = with_url->address.port;
	prober->state.watchable = prober->port != 0;
	prober->state.learns = service->command != NULL && !service->oneshot &&
	                       !config_has_live_check(service) &&
	                       service->ready_log == NULL &&
	                       (service->ready == NULL || service->listens);
	prober->state.by_listener = false;
	choose_evidence(prober);
	if (prober->state.active)
		return;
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
	else if (probe->by_listener && probe->ready_misses == 0)
		buf_puts(out, "a port to open");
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
