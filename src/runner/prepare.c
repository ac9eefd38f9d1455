#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/install.h"
#include "atlas/project/names.h"
#include "atlas/runner/keeper.h"
#include "runner/process/environment.h"
#include "runner/runner.h"
#include "runner/status_file.h"

#include <fcntl.h>

#define DOCKER_WAIT_MS 15000
#define DOCKER_RETRY_MS 500
#define COMPOSE_RETRY_MS 2000
#define COMPOSE_ATTEMPTS 2

static void
enter(struct runner *runner, enum stage stage)
{
	struct prepare *prepare = &runner->prepare;

	callback_cancel(&prepare->timer);
	prepare->stage = stage;
	prepare->entered_ms = clock_steady_ms();
	if (stage == STAGE_DONE)
		feed_signal(runner, "started");
	runner_changed(runner);
}

static void
start(struct job *job, const char *label, const char *const *argv)
{
	json_auto_t *environment = environment_new(NULL);

	job_start(job, &(struct job_order){.label = label,
	                                   .argv = argv,
	                                   .environment = environment});
}

static void
log_exit(struct job *job, int wait_status)
{
	auto_free char *outcome = job_outcome(job, wait_status);

	if (job_exit_code(wait_status) >= 0)
		capture_say(&job->capture, "exit status: %d",
		            job_exit_code(wait_status));
	else
		capture_say(&job->capture, "%s", outcome);
}

static void
save_setup(struct runner *runner, const char *state)
{
	const struct prepare *prepare = &runner->prepare;
	auto_buf struct buf text = {0};
	json_auto_t *setup =
		json_pack("{s:s, s:o, s:I}", "state", state, "command",
	                  report_masked(runner, prepare->command), "started_at",
	                  (json_int_t)prepare->setup_started_at);

	if (strcmp(state, "running") != 0)
		json_object_set_new(setup, "finished_at",
		                    json_integer(clock_wall_ms() / 1000));
	if (prepare->setup_failure != NULL)
		json_object_set_new(setup, "reason",
		                    json_from_text(prepare->setup_failure));
	json_write(&text, setup, JSON_COMPACT);
	logdir_save(&runner->dir, NAME_SETUP, buf_span(&text));
}

static bool
wants_compose(const struct runner *runner)
{
	bool any = false;

	if (runner->config->infra == NULL)
		return false;
	for (size_t i = 0; i < runner->service_count; i++) {
		if (!service_is_infra(runner->services[i]))
			continue;
		if (!runner->services[i]->deselected)
			return true;
		any = true;
	}
	return !any;
}

static void
after_setup(struct runner *runner)
{
	enter(runner, wants_compose(runner) ? STAGE_DOCKER : STAGE_DONE);
}

static void
on_setup_exited(void *context, int wait_status)
{
	struct runner *runner = context;
	struct prepare *prepare = &runner->prepare;

	if (wait_status != 0) {
		prepare->setup_failure =
			job_outcome(&prepare->setup, wait_status);
		feed_note(runner, STEM_SETUP, "pre_command failed: %s",
		          prepare->setup_failure);
	} else if (prepare->marks_install) {
		install_mark();
	}
	log_exit(&prepare->setup, wait_status);
	save_setup(runner, wait_status == 0 ? "ok" : "failed");
	if (wait_status != 0 && runner->options->mode == MODE_CI)
		runner_changed(runner);
	else
		after_setup(runner);
}

static void
begin_setup(struct runner *runner)
{
	struct prepare *prepare = &runner->prepare;

	/* From here on, a crash leaves the sign that has orphans looked for. */
	logdir_save(&runner->dir, NAME_PIDS, SPAN(""));
	prepare->command =
		install_command(runner->config, &prepare->marks_install);
	if (prepare->command == NULL) {
		after_setup(runner);
		return;
	}
	enter(runner, STAGE_SETUP);
	prepare->setup_started_at = clock_wall_ms() / 1000;
	save_setup(runner, "running");
	capture_say(&prepare->setup.capture, "$ %s", prepare->command);
	start(&prepare->setup, STEM_SETUP, JOB_SHELL(prepare->command));
}

/* The ports are still watched, in case somebody starts the containers. */
static void
fail_infra(struct runner *runner, const char *what, const char *why)
{
	feed_note(runner, "infra", "%s failed: %s", what, why);
	for (size_t i = 0; i < runner->service_count; i++) {
		struct service *service = runner->services[i];

		if (!service_is_infra(service) || service->phase != PHASE_GATED)
			continue;

		bool watched = service->probe.live != NULL;

		service_enter(service, watched ? PHASE_LOST : PHASE_FAILED,
		              "%s failed: %s", what, why);
	}
	enter(runner, STAGE_DONE);
}

static void
on_docker_exited(void *context, int wait_status)
{
	struct runner *runner = context;
	struct prepare *prepare = &runner->prepare;
	auto_free char *outcome = job_outcome(&prepare->docker, wait_status);

	job_stop(&prepare->docker);
	if (wait_status == 0)
		enter(runner, STAGE_COMPOSE);
	else if (job_exit_code(wait_status) == KEEPER_CANNOT_START)
		fail_infra(runner, "docker", outcome);
	else
		callback_after(&prepare->timer, DOCKER_RETRY_MS);
}

static void
advance_docker(struct runner *runner)
{
	struct prepare *prepare = &runner->prepare;
	const char *last = job_last_line(&prepare->docker);

	if (clock_steady_ms() - prepare->entered_ms >= DOCKER_WAIT_MS) {
		job_stop(&prepare->docker);
		fail_infra(runner, "docker info",
		           last[0] != '\0' ? last : "no answer");
	} else if (!prepare->docker.live &&
	           !callback_pending(&prepare->timer)) {
		start(&prepare->docker, "infra",
		      (const char *[]){"docker", "info", NULL});
	}
}

static void
on_compose_exited(void *context, int wait_status)
{
	struct runner *runner = context;
	struct prepare *prepare = &runner->prepare;
	auto_free char *outcome = job_outcome(&prepare->compose, wait_status);

	log_exit(&prepare->compose, wait_status);
	if (wait_status == 0) {
		enter(runner, STAGE_PORTS);
	} else if (prepare->compose_attempts < COMPOSE_ATTEMPTS) {
		job_stop(&prepare->compose);
		callback_after(&prepare->timer, COMPOSE_RETRY_MS);
	} else {
		fail_infra(runner, "docker compose", outcome);
	}
}

static void
advance_compose(struct runner *runner)
{
	struct prepare *prepare = &runner->prepare;
	const char *file = runner->config->infra->compose_file;

	if (prepare->compose.live || callback_pending(&prepare->timer))
		return;
	prepare->compose_attempts++;
	capture_say(&prepare->compose.capture, "$ docker compose -f %s up -d",
	            file);
	start(&prepare->compose, "infra",
	      (const char *[]){"docker", "compose", "-f", file, "up", "-d",
	                       NULL});
}

/* One that is gated may be waiting for a service, which waits for this. */
static void
advance_ports(struct runner *runner)
{
	for (size_t i = 0; i < runner->service_count; i++) {
		struct service *service = runner->services[i];

		if (!service_is_infra(service))
			continue;
		service_advance(service);
		if (service->phase == PHASE_BOOTING)
			return;
	}
	enter(runner, STAGE_DONE);
}

void
prepare_advance(struct runner *runner)
{
	struct prepare *prepare = &runner->prepare;

	switch (prepare->stage) {
	case STAGE_ORPHANS:
		if (eviction_done(&prepare->orphans))
			begin_setup(runner);
		else
			callback_after(&prepare->timer, EVICTION_POLL_MS);
		break;
	case STAGE_DOCKER:
		advance_docker(runner);
		break;
	case STAGE_COMPOSE:
		advance_compose(runner);
		break;
	case STAGE_PORTS:
		advance_ports(runner);
		break;
	case STAGE_SETUP:
	case STAGE_DONE:
		break;
	}
}

void
prepare_begin(struct runner *runner)
{
	/* What an earlier run's setup did says nothing of this one. */
	unlinkat(runner->dir.fd, NAME_SETUP, 0);
	orphans_evict(&runner->prepare.orphans, &runner->dir);
	enter(runner, STAGE_ORPHANS);
}

void
prepare_cancel(struct runner *runner)
{
	struct prepare *prepare = &runner->prepare;

	callback_cancel(&prepare->timer);
	if (prepare->setup.awaited) {
		prepare->setup_failure = xstrdup("interrupted");
		save_setup(runner, "failed");
	}
	job_stop(&prepare->setup);
	job_stop(&prepare->docker);
	job_stop(&prepare->compose);
}

const char *
prepare_label(const struct prepare *prepare)
{
	switch (prepare->stage) {
	case STAGE_ORPHANS:
		return "the last run to end";
	case STAGE_SETUP:
		return "setup";
	case STAGE_DOCKER:
	case STAGE_COMPOSE:
	case STAGE_PORTS:
		return "infra";
	case STAGE_DONE:
		break;
	}
	return NULL;
}

static void
on_output(void *context, struct span lines)
{
	feed_output(context, STEM_SETUP, NULL, lines);
}

void
prepare_init(struct runner *runner)
{
	struct prepare *prepare = &runner->prepare;

	prepare->timer = callback_make(runner->loop, runner_wake, runner);
	prepare->log = logfile_make(&runner->dir, STEM_SETUP, LOG_RAW);
	job_init(&prepare->setup, &runner->jobs, &prepare->log,
	         (struct job_owner){.context = runner,
	                            .exited = on_setup_exited,
	                            .output = on_output});
	job_init(&prepare->docker, &runner->jobs, NULL,
	         (struct job_owner){.context = runner,
	                            .exited = on_docker_exited});
	job_init(&prepare->compose, &runner->jobs, &prepare->log,
	         (struct job_owner){.context = runner,
	                            .exited = on_compose_exited,
	                            .output = on_output});
}

void
prepare_free(struct prepare *prepare)
{
	job_free(&prepare->setup);
	job_free(&prepare->docker);
	job_free(&prepare->compose);
	logfile_free(&prepare->log);
	callback_free(&prepare->timer);
	tree_free(&prepare->orphans.tree);
	free(prepare->setup_failure);
}
