#include "runner/tunnel.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/path.h"
#include "atlas/project/names.h"
#include "runner/health/port_owner.h"
#include "runner/process/environment.h"

#define POLL_MS 20
#define FIRST_RETRY_S 5
#define KEEPALIVE_INTERVAL_S 15
#define KEEPALIVE_MAX 3

static void
dial(struct job *job, const char *label, const struct tunnel_config *forward,
     json_t *environment)
{
	auto_error struct error err = {0};
	auto_free char *helper = libexec_path("atlas-ssh", &err);
	const char *host = forward->remote_host;
	bool bare_v6 = strchr(host, ':') != NULL && host[0] != '[';
	auto_free char *interval = xasprintf("ServerAliveInterval=%u",
	                                     forward->keepalive_interval_s);
	auto_free char *count =
		xasprintf("ServerAliveCountMax=%u", forward->keepalive_max);
	auto_free char *route =
		xasprintf(bare_v6 ? "%u:[%s]:%u" : "%u:%s:%u",
	                  forward->local_port, host, forward->remote_port);
	/* The loader has refused a host that ssh would take for an option. */
	const char *argv[] = {
		helper != NULL ? helper : "atlas-ssh",
		"-N",
		"-o",
		"ControlPath=none",
		"-o",
		"GatewayPorts=no",
		"-o",
		"ExitOnForwardFailure=yes",
		"-o",
		interval,
		"-o",
		count,
		"-o",
		"BatchMode=yes",
		"-L",
		route,
		forward->ssh_host,
		NULL,
	};

	job_start(job, &(struct job_order){.label = label,
	                                   .argv = argv,
	                                   .environment = environment});
}

void
tunnel_dial_remote(struct job *job, const struct service_config *service,
                   json_t *environment)
{
	struct tunnel_config forward = {
		.local_port = service->port,
		.remote_host = service->remote->host,
		.remote_port = service->remote->port,
		.ssh_host = service->remote->ssh,
		.keepalive_interval_s = KEEPALIVE_INTERVAL_S,
		.keepalive_max = KEEPALIVE_MAX,
	};

	/* ssh is not confined, so LD_PRELOAD and the like must not reach it. */
	json_auto_t *own = environment_new(NULL);

	json_object_set(own, "SSH_AUTH_SOCK",
	                json_object_get(environment, "SSH_AUTH_SOCK"));
	dial(job, service->name, &forward, own);
}

static const char *
state_name(enum tunnel_state state)
{
	switch (state) {
	case TUNNEL_STARTING:
		return "starting";
	case TUNNEL_RUNNING:
		return "running";
	case TUNNEL_FAILED:
		return "failed";
	case TUNNEL_CLOSED:
		break;
	}
	return "stopped";
}

static void
enter(struct tunnel *tunnel, enum tunnel_state state)
{
	callback_cancel(&tunnel->timer);
	if (state == TUNNEL_CLOSED || state == TUNNEL_FAILED)
		job_stop(&tunnel->job);
	if (state == TUNNEL_CLOSED || state == TUNNEL_RUNNING)
		tunnel->failures = 0;
	if (state == tunnel->state)
		return;
	/* All its tries are one run, and the one that works mends the rest. */
	if (tunnel->state == TUNNEL_CLOSED)
		output_note(&tunnel->job.output,
		            (struct journal_event){.type = JOURNAL_START,
		                                   .cause = CAUSE_RUNNER});
	else if (tunnel->state == TUNNEL_FAILED && state == TUNNEL_RUNNING)
		output_note(&tunnel->job.output,
		            (struct journal_event){.type = JOURNAL_RELOAD});
	tunnel->state = state;
	runtime_notify(tunnel->runtime,
	               (struct notice){.kind = NOTICE_TUNNEL,
	                               .text = state_name(state)});
	runtime_changed(tunnel->runtime);
}

static void
fail(struct tunnel *tunnel, const char *why)
{
	int64_t wait_s = (int64_t)FIRST_RETRY_S
	                 << (tunnel->failures < 16 ? tunnel->failures++ : 16);

	if (wait_s > tunnel->config->reconnect_cooldown_s)
		wait_s = tunnel->config->reconnect_cooldown_s;
	output_say(&tunnel->job.output, "atlas: error: %s; next try in %ds",
	           why, (int)wait_s);
	enter(tunnel, TUNNEL_FAILED);
	tunnel->dialled_ms = 0;
	callback_after(&tunnel->timer, wait_s * 1000);
}

/* ssh exits 0 when its configuration sends it to the background. */
static void
on_exited(void *context, int wait_status)
{
	struct tunnel *tunnel = context;
	struct journal_event exit = tunnel->job.journal.exit;

	if (wait_status == 0)
		return;
	fail(tunnel, "ssh has ended");
	exit.crashed = true;
	output_note(&tunnel->job.output, exit);
}

/* Whatever goes into the tunnel is for no other user to read. */
static void
advance_start(struct tunnel *tunnel)
{
	uint16_t port = tunnel->config->local_port;
	bool open = port_in_use(port);

	if (open && port_of_other_user(port)) {
		fail(tunnel, "another user listens on the tunnel's port");
	} else if (open) {
		enter(tunnel, TUNNEL_RUNNING);
	} else if (tunnel->dialled_ms == 0) {
		json_auto_t *environment = environment_new(NULL);

		dial(&tunnel->job, STEM_TUNNEL, tunnel->config, environment);
		tunnel->dialled_ms = clock_steady_ms();
		callback_after(&tunnel->timer, POLL_MS);
	} else if (clock_steady_ms() - tunnel->dialled_ms >= TUNNEL_WAIT_MS) {
		fail(tunnel, "ssh did not open the port in time");
	} else {
		callback_after(&tunnel->timer, POLL_MS);
	}
}

static void
on_timer(void *context)
{
	struct tunnel *tunnel = context;

	if (tunnel->dialled_ms == 0 && !job_stop(&tunnel->job))
		callback_after(&tunnel->timer, POLL_MS);
	else
		advance_start(tunnel);
}

void
tunnel_advance(struct tunnel *tunnel, bool wanted)
{
	if (!wanted) {
		enter(tunnel, TUNNEL_CLOSED);
	} else if (tunnel->state == TUNNEL_CLOSED) {
		enter(tunnel, TUNNEL_STARTING);
		tunnel->dialled_ms = 0;
		callback_after(&tunnel->timer, 0);
	}
}

/*
 * An ssh of our own reports a loss by exiting. Any other listener is looked
 * for, and not dialled: each connection would reach the far server.
 */
void
tunnel_tick(struct tunnel *tunnel)
{
	if (tunnel->state == TUNNEL_RUNNING && !tunnel->job.awaited &&
	    !port_in_use(tunnel->config->local_port))
		fail(tunnel, "the tunnel's port has closed");
}

struct tunnel *
tunnel_new(struct runtime *runtime, struct config_revision *revision)
{
	if (revision->config->tunnel == NULL)
		return NULL;

	struct tunnel *tunnel = xmalloc(sizeof(*tunnel));

	*tunnel = (struct tunnel){
		.runtime = runtime,
		.revision = revision_hold(revision),
		.config = revision->config->tunnel,
		.timer = callback_make(runtime->loop, on_timer, tunnel),
	};
	job_init(&tunnel->job, &runtime->jobs,
	         (struct output_target){.style = LOG_STAMPED,
	                                .stem = STEM_TUNNEL},
	         (struct job_owner){.context = tunnel, .exited = on_exited});
	return tunnel;
}

void
tunnel_free(struct tunnel *tunnel)
{
	if (tunnel == NULL)
		return;
	job_free(&tunnel->job);
	callback_free(&tunnel->timer);
	revision_drop(&tunnel->revision);
	free(tunnel);
}
