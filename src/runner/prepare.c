#include "runner/prepare.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/install.h"
#include "atlas/project/names.h"
#include "atlas/runner/keeper.h"
#include "runner/process/environment.h"

#include <fcntl.h>

#define DOCKER_WAIT_MS 15000
#define DOCKER_RETRY_MS 500
#define COMPOSE_RETRY_MS 2000
#define COMPOSE_ATTEMPTS 2

static void
enter(struct prepare *prepare, enum stage stage)
{
	callback_cancel(&prepare->timer);
	prepare->stage = stage;
	prepare->entered_ms = clock_steady_ms();
	if (stage == STAGE_DONE)
		runtime_notify(prepare->runtime,
		               (struct notice){.kind = NOTICE_STARTED});
	runtime_changed(prepare->runtime);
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
save_setup(struct prepare *prepare, const char *state)
{
	auto_buf struct buf text = {0};
	json_auto_t *setup =
		json_pack("{s:s, s:o, s:I}", "state", state, "command",
	                  runtime_masked(prepare->runtime, prepare->command),
	                  "started_at", (json_int_t)prepare->setup_started_at);

	if (strcmp(state, "running") != 0)
		json_object_set_new(setup, "finished_at",
		                    json_integer(clock_wall_ms() / 1000));
	if (prepare->setup_failure != NULL)
		json_object_set_new(setup, "reason",
		                    json_from_text(prepare->setup_failure));
	json_write(&text, setup, JSON_COMPACT);
	logdir_save(&prepare->runtime->dir, NAME_SETUP, buf_span(&text));
}

static void
after_setup(struct prepare *prepare)
{
	enter(prepare, prepare->containers ? STAGE_DOCKER : STAGE_DONE);
}

static void
on_setup_exited(void *context, int wait_status)
{
	struct prepare *prepare = context;

	if (wait_status != 0) {
		prepare->setup_failure =
			job_outcome(&prepare->setup, wait_status);
		runtime_note(prepare->runtime, STEM_SETUP,
		             "pre_command failed: %s", prepare->setup_failure);
	} else if (prepare->marks_install) {
		install_mark();
	}
	log_exit(&prepare->setup, wait_status);
	save_setup(prepare, wait_status == 0 ? "ok" : "failed");
	if (wait_status != 0 && prepare->strict)
		runtime_changed(prepare->runtime);
	else
		after_setup(prepare);
}

static void
begin_setup(struct prepare *prepare)
{
	/* From here on, the file tells the next run to look for orphans. */
	logdir_save(&prepare->runtime->dir, NAME_PIDS, SPAN(""));
	prepare->command = install_command(prepare->revision->config,
	                                   &prepare->marks_install);
	if (prepare->command == NULL) {
		after_setup(prepare);
		return;
	}
	enter(prepare, STAGE_SETUP);
	prepare->setup_started_at = clock_wall_ms() / 1000;
	save_setup(prepare, "running");
	capture_say(&prepare->setup.capture, "$ %s", prepare->command);
	start(&prepare->setup, STEM_SETUP, JOB_SHELL(prepare->command));
}

static void
fail_infra(struct prepare *prepare, const char *what, const char *why)
{
	prepare->infra_failure = xasprintf("%s failed: %s", what, why);
	runtime_note(prepare->runtime, "infra", "%s", prepare->infra_failure);
	enter(prepare, STAGE_PORTS);
}

static void
on_docker_exited(void *context, int wait_status)
{
	struct prepare *prepare = context;
	auto_free char *outcome = job_outcome(&prepare->docker, wait_status);

	job_stop(&prepare->docker);
	if (wait_status == 0)
		enter(prepare, STAGE_COMPOSE);
	else if (job_exit_code(wait_status) == KEEPER_CANNOT_START)
		fail_infra(prepare, "docker", outcome);
	else
		callback_after(&prepare->timer, DOCKER_RETRY_MS);
}

static void
advance_docker(struct prepare *prepare)
{
	const char *last = job_last_line(&prepare->docker);

	if (clock_steady_ms() - prepare->entered_ms >= DOCKER_WAIT_MS) {
		job_stop(&prepare->docker);
		fail_infra(prepare, "docker info",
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
	struct prepare *prepare = context;
	auto_free char *outcome = job_outcome(&prepare->compose, wait_status);

	log_exit(&prepare->compose, wait_status);
	if (wait_status == 0) {
		enter(prepare, STAGE_PORTS);
	} else if (prepare->compose_attempts < COMPOSE_ATTEMPTS) {
		job_stop(&prepare->compose);
		callback_after(&prepare->timer, COMPOSE_RETRY_MS);
	} else {
		fail_infra(prepare, "docker compose", outcome);
	}
}

static void
advance_compose(struct prepare *prepare)
{
	const char *file = prepare->revision->config->infra->compose_file;

	if (prepare->compose.live || callback_pending(&prepare->timer))
		return;
	prepare->compose_attempts++;
	capture_say(&prepare->compose.capture, "$ docker compose -f %s up -d",
	            file);
	start(&prepare->compose, "infra",
	      (const char *[]){"docker", "compose", "-f", file, "up", "-d",
	                       NULL});
}

void
prepare_advance(struct prepare *prepare)
{
	switch (prepare->stage) {
	case STAGE_ORPHANS:
		if (eviction_done(&prepare->orphans))
			begin_setup(prepare);
		else
			callback_after(&prepare->timer, EVICTION_POLL_MS);
		break;
	case STAGE_DOCKER:
		advance_docker(prepare);
		break;
	case STAGE_COMPOSE:
		advance_compose(prepare);
		break;
	case STAGE_SETUP:
	case STAGE_PORTS:
	case STAGE_DONE:
		break;
	}
}

void
prepare_begin(struct prepare *prepare, struct config_revision *revision,
              bool containers, bool strict)
{
	prepare->revision = revision_hold(revision);
	prepare->containers = containers;
	prepare->strict = strict;
	/* What an earlier run's setup did says nothing of this one. */
	unlinkat(prepare->runtime->dir.fd, NAME_SETUP, 0);
	orphans_evict(&prepare->orphans, &prepare->runtime->dir);
	enter(prepare, STAGE_ORPHANS);
}

void
prepare_finish(struct prepare *prepare)
{
	enter(prepare, STAGE_DONE);
}

void
prepare_cancel(struct prepare *prepare)
{
	callback_cancel(&prepare->timer);
	if (prepare->setup.awaited) {
		prepare->setup_failure = xstrdup("interrupted");
		save_setup(prepare, "failed");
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
	const struct prepare *prepare = context;

	runtime_notify(prepare->runtime, (struct notice){.kind = NOTICE_OUTPUT,
	                                                 .name = STEM_SETUP,
	                                                 .lines = lines});
}

void
prepare_init(struct prepare *prepare, struct runtime *runtime)
{
	prepare->runtime = runtime;
	prepare->timer = callback_make(runtime->loop, runtime_wake, runtime);
	prepare->log = logfile_make(&runtime->dir, STEM_SETUP, LOG_RAW);
	job_init(&prepare->setup, &runtime->jobs, &prepare->log,
	         (struct job_owner){.context = prepare,
	                            .exited = on_setup_exited,
	                            .output = on_output});
	job_init(&prepare->docker, &runtime->jobs, NULL,
	         (struct job_owner){.context = prepare,
	                            .exited = on_docker_exited});
	job_init(&prepare->compose, &runtime->jobs, &prepare->log,
	         (struct job_owner){.context = prepare,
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
	revision_drop(&prepare->revision);
	free(prepare->setup_failure);
	free(prepare->infra_failure);
}
