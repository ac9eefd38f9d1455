#include "runner/prepare.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/install.h"
#include "atlas/confine/approval.h"
#include "atlas/project/names.h"
#include "runner/process/environment.h"

#include <fcntl.h>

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
log_exit(struct job *job, int wait_status)
{
	auto_free char *outcome = job_outcome(job, wait_status);

	if (job_exit_code(wait_status) >= 0)
		output_say(&job->output, "exit status: %d",
		           job_exit_code(wait_status));
	else
		output_say(&job->output, "%s", outcome);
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
fail_infra(struct prepare *prepare, const char *why)
{
	prepare->infra_failure = xstrdup(why);
	runtime_note(prepare->runtime, "infra", "%s", why);
	enter(prepare, STAGE_PORTS);
}

static void
after_setup(struct prepare *prepare)
{
	struct confine_subject project = revision_subject(
		prepare->revision, prepare->runtime->project, NULL, NULL);
	auto_error struct error err = {0};

	if (prepare->wants_containers &&
	    !approval_check_infra(&project, &err)) {
		fail_infra(prepare, err.text);
		return;
	}
	enter(prepare, prepare->wants_containers ? STAGE_COMPOSE : STAGE_DONE);
	if (prepare->wants_containers)
		containers_bring_up(&prepare->containers, &prepare->compose,
		                    prepare->revision);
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
		install_mark(prepare->runtime->project->fd);
	}
	log_exit(&prepare->setup, wait_status);
	job_note_exit(&prepare->setup, wait_status != 0);
	save_setup(prepare, wait_status == 0 ? "ok" : "failed");
	if (wait_status != 0 && prepare->strict)
		runtime_changed(prepare->runtime);
	else
		after_setup(prepare);
}

static void
begin_setup(struct prepare *prepare)
{
	struct confine_subject subject = revision_subject(
		prepare->revision, prepare->runtime->project, NULL, NULL);

	approval_note_absent(&subject);
	free(steal(&prepare->setup_failure));
	prepare->command = install_command(prepare->revision->config,
	                                   prepare->runtime->project->fd,
	                                   &prepare->marks_install);
	if (prepare->command == NULL) {
		after_setup(prepare);
		return;
	}
	enter(prepare, STAGE_SETUP);
	prepare->setup_started_at = clock_wall_ms() / 1000;
	save_setup(prepare, "running");
	job_note_start(&prepare->setup);
	job_set_cause(&prepare->setup, CAUSE_CONFIG, NULL);
	output_say(&prepare->setup.output, "$ %s", prepare->command);

	json_auto_t *environment = environment_new(NULL);

	job_start(&prepare->setup,
	          &(struct job_order){.label = STEM_SETUP,
	                              .argv = JOB_SHELL(prepare->command),
	                              .subject = &subject,
	                              .environment = environment});
}

static void
on_compose_exited(void *context, int wait_status)
{
	struct prepare *prepare = context;
	auto_free char *outcome = job_outcome(&prepare->compose, wait_status);
	const char *error = containers_adopt(&prepare->containers,
	                                     prepare->revision->config);

	if (wait_status != 0)
		fail_infra(prepare, error != NULL ? error : outcome);
	else
		enter(prepare, STAGE_PORTS);
}

void
prepare_again(struct prepare *prepare, struct config_revision *revision,
              bool setup, bool containers)
{
	revision_drop(&prepare->next);
	prepare->next = revision_hold(revision);
	prepare->setup_due |= setup;
	prepare->containers_due |= containers;
}

static void
begin_again(struct prepare *prepare)
{
	bool setup = prepare->setup_due, containers = prepare->containers_due;

	if ((setup && !job_stop(&prepare->setup)) ||
	    (containers && !(containers_stop(&prepare->containers) &&
	                     job_stop(&prepare->compose))))
		return;
	if (containers) {
		containers_free(&prepare->containers);
		prepare->containers =
			(struct containers){.runtime = prepare->runtime};
	}
	revision_drop(&prepare->revision);
	prepare->revision = steal(&prepare->next);
	prepare->setup_due = prepare->containers_due = false;
	prepare->wants_containers =
		containers && prepare->revision->config->infra != NULL;
	if (setup)
		begin_setup(prepare);
	else
		after_setup(prepare);
}

void
prepare_advance(struct prepare *prepare)
{
	if (prepare->stage == STAGE_DONE && prepare->next != NULL)
		begin_again(prepare);
	if (prepare->stage != STAGE_ORPHANS)
		return;
	if (!eviction_done(&prepare->orphans)) {
		callback_after(&prepare->timer, EVICTION_POLL_MS);
		return;
	}
	/* From here on, the file tells the next run to look for orphans. */
	logdir_save(&prepare->runtime->dir, NAME_PIDS, SPAN(""));
	begin_setup(prepare);
}

void
prepare_begin(struct prepare *prepare, struct config_revision *revision,
              bool containers, bool strict)
{
	prepare->revision = revision_hold(revision);
	prepare->wants_containers = containers;
	prepare->strict = strict;
	/* What an earlier run's setup did says nothing of this one. */
	unlinkat(prepare->runtime->dir.fd, NAME_SETUP, 0);
	orphans_evict(&prepare->orphans, &prepare->runtime->dir,
	              revision->config);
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
	containers_stop(&prepare->containers);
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
	case STAGE_COMPOSE:
	case STAGE_PORTS:
		return "infra";
	case STAGE_DONE:
		break;
	}
	return prepare->next != NULL ? "setup" : NULL;
}

void
prepare_init(struct prepare *prepare, struct runtime *runtime)
{
	const struct output_target log = {.style = LOG_RAW, .stem = STEM_SETUP};

	prepare->runtime = runtime;
	prepare->timer = callback_make(runtime->loop, runtime_wake, runtime);
	job_init(&prepare->setup, &runtime->jobs, log,
	         (struct job_owner){.context = prepare,
	                            .exited = on_setup_exited,
	                            .judges_exits = true});
	prepare->containers.runtime = runtime;
	job_init(&prepare->compose, &runtime->jobs, log,
	         (struct job_owner){.context = prepare,
	                            .exited = on_compose_exited});
}

void
prepare_free(struct prepare *prepare)
{
	job_free(&prepare->setup);
	containers_free(&prepare->containers);
	job_free(&prepare->compose);
	callback_free(&prepare->timer);
	eviction_free(&prepare->orphans);
	revision_drop(&prepare->revision);
	revision_drop(&prepare->next);
	free(prepare->setup_failure);
	free(prepare->infra_failure);
}
