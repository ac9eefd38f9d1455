/*
 * The runner's process: one thread and one event loop. This file joins the
 * stack to the signals, the clock, the socket and the files in .logs.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/loop.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "runner/ci.h"
#include "runner/metrics_file.h"
#include "runner/process/environment.h"
#include "runner/selection.h"
#include "runner/server/events.h"
#include "runner/server/socket_server.h"
#include "runner/status_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>

#define TICK_MS 1000

/* While no service has run at all, these files are written afresh only so
 * often. */
#define IDLE_STATUS_TICKS 30
#define IDLE_METRICS_TICKS 30
#define YOUNG_TICKS 15

#define EXIT_INTERRUPTED 130

struct runner_process {
	struct runner runner;
	struct feed feed;
	json_t *secrets; /* each "NAME=value" that any revision has had, as a
	                    key */
	struct callback signals[4];
	struct callback tick;
	uint64_t ticks;
	bool steady; /* the last tick left the status as it is, but for its
	                times */
	uint64_t ticked_changes; /* the count at the end of that tick */
	uint64_t saved_changes;  /* how many of them the status file has */
};

static void
on_settled(struct runner_process *process)
{
	struct runner *runner = &process->runner;

	if (runner->options->mode == MODE_CI && !runner->stopping)
		ci_judge(runner);
	if (process->saved_changes != runner->runtime.changes)
		report_save(runner);
	process->saved_changes = runner->runtime.changes;
	if (runner_has_ended(runner))
		event_base_loopexit(runner->runtime.loop, NULL);
}

/* A copy that runs by an older revision still has that one's secrets. */
static void
add_secrets(struct runner_process *process, const struct dotenv *usual)
{
	auto_buf struct buf present = {0};
	size_t known = json_object_size(process->secrets);
	struct buf all = {0};
	struct span entry;
	const char *key;
	json_t *unused;

	environment_secrets(process->runner.revision, &present);
	for (size_t i = 0; i < usual->count; i++)
		buf_printf(&present, "%s=%s%c", usual->entries[i].name,
		           usual->entries[i].value, 0);
	for (struct span rest = buf_span(&present);
	     span_split(&rest, '\0', &entry);)
		json_object_set_new_nocheck(process->secrets, entry.data,
		                            json_true());
	if (known != 0 && json_object_size(process->secrets) == known)
		return;
	json_object_foreach(process->secrets, key, unused)
		buf_add(&all, (struct span){key, strlen(key) + 1});
	runtime_set_secrets(&process->runner.runtime, &all);
}

static void
add_all_secrets(struct runner_process *process)
{
	struct runner *runner = &process->runner;
	auto_dotenv struct dotenv usual = {0};

	dotenv_load_usual(&usual, runner->runtime.project,
	                  runner->revision->config);
	add_secrets(process, &usual);
}

static void
on_definitions(struct runner_process *process)
{
	struct runner *runner = &process->runner;
	const struct logs_config *logs = runner->applied->config->logs;

	add_all_secrets(process);
	revision_save_ports(runner->revision, &runner->runtime.dir, true);
	logger_client_set_limits(
		&runner->runtime.logger,
		(struct store_limits){logs->keep_days, logs->max_size});
}

static void
on_env_file(struct runner_process *process, const char *path)
{
	auto_dotenv struct dotenv file = {0};
	auto_error struct error unreadable = {0};

	dotenv_load(&file, process->runner.runtime.project,
	            (struct text_list){.items = &path, .count = 1},
	            &unreadable);
	add_secrets(process, &file);
}

static void
on_notice(void *context, const struct notice *notice)
{
	struct runner_process *process = context;

	if (notice->kind == NOTICE_SETTLED)
		on_settled(process);
	else if (notice->kind == NOTICE_DEFINITIONS)
		on_definitions(process);
	else if (notice->kind == NOTICE_ENV_FILE)
		on_env_file(process, notice->text);
	else if (notice->kind == NOTICE_JUDGING)
		edit_watch_catch_up(process->runner.edits.watch);
	else
		feed_notice(&process->runner, notice);
}

static void
on_settle(void *context)
{
	runner_settle(context);
}

static void
on_stop_signal(void *context)
{
	struct runner *runner = context;

	runner_shutdown(runner, runner->options->mode == MODE_CI
	                                ? EXIT_INTERRUPTED
	                                : EXIT_SUCCESS);
}

/* A wrapper may pass on the Ctrl-C that this process has had as well. */
static void
on_interrupt(void *context)
{
	struct runner *runner = context;

	if (runner->stopping &&
	    clock_steady_ms() - runner->stopping_ms >= TICK_MS / 2) {
		jobs_hurry(&runner->runtime.jobs);
		runtime_wake(&runner->runtime);
	}
	on_stop_signal(runner);
}

static void
on_child_signal(void *context)
{
	struct runner *runner = context;

	jobs_reap(&runner->runtime.jobs);
}

/* SIGHUP stays ignored under nohup(1). */
static void
catch_signals(struct runner_process *process)
{
	static const int caught[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
	bool nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;
	sigset_t none;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_LEN(caught); i++) {
		process->signals[i] =
			callback_make(process->runner.runtime.loop,
		                      caught[i] == SIGCHLD  ? on_child_signal
		                      : caught[i] == SIGINT ? on_interrupt
		                                            : on_stop_signal,
		                      &process->runner);
		if (caught[i] != SIGHUP || !nohup)
			callback_on(&process->signals[i], caught[i], EV_SIGNAL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void
redirect_output(struct logdir *dir)
{
	auto_close int fd =
		logdir_file(dir, STEM_RUNNER SUFFIX_LOG, O_WRONLY | O_APPEND);

	if (fd < 0)
		fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	dup2(fd, STDOUT_FILENO);
	dup2(fd, STDERR_FILENO);
}

static void
recover_files(struct runner *runner)
{
	struct logdir *dir = &runner->runtime.dir;

	dir->needs_no_config = runner->revision->config->inferred != NULL &&
	                       runner->definitions.error.code != ENOENT;
	if (runner->stopping)
		return;
	if (!logdir_recover(dir)) {
		/* Nobody could reach the runner of a deleted project again. */
		if (logdir_project_deleted(dir))
			runner_shutdown(runner, EXIT_FAILURE);
		return;
	}
	socket_server_recover(runner->server);
	logger_client_recover(&runner->runtime.logger);
	if (faccessat(dir->fd, NAME_PORTS, F_OK, 0) < 0)
		revision_save_ports(runner->revision, dir, true);
	if (runner->options->mode == MODE_DETACHED &&
	    !logdir_names(dir, STEM_RUNNER SUFFIX_LOG, STDERR_FILENO))
		redirect_output(dir);
}

static void
sample_usage(struct runner_process *process)
{
	struct runner *runner = &process->runner;
	bool news = false;

	for (size_t i = 0; i < runner->service_count; i++) {
		const struct usage *usage = &runner->services[i]->usage;

		service_sample(runner->services[i]);
		news |= usage->of_this_spawn > 0 && usage->repeats <= 1;
	}
	if (news || process->ticks < YOUNG_TICKS ||
	    process->ticks % IDLE_METRICS_TICKS == 0)
		metrics_file_save(runner);
	if (news) {
		malloc_trim(0);
		runtime_changed(&runner->runtime);
	}
}

/* Ticks fall on whole seconds, as the probes' looks do: one wake-up serves all.
 */
static void
await_tick(struct runner_process *process, int64_t least_ms)
{
	int64_t left_ms = TICK_MS - clock_steady_ms() % TICK_MS;

	callback_after(&process->tick,
	               left_ms < least_ms ? left_ms + TICK_MS : left_ms);
}

static void
on_tick(void *context)
{
	struct runner_process *process = context;
	struct runner *runner = &process->runner;

	await_tick(process, TICK_MS / 10);
	jobs_reap(&runner->runtime.jobs);
	runner_tick(runner);
	recover_files(runner);
	if (!runner->stopping)
		edits_tick(runner);
	if (process->ticks % USAGE_INTERVAL_S == 0)
		sample_usage(process);
	if (!runner->stopping)
		feed_rows(runner);

	bool was_steady = process->steady;

	process->steady = report_is_steady(runner);
	if (process->ticks++ % IDLE_STATUS_TICKS == 0 || !was_steady ||
	    !process->steady ||
	    process->ticked_changes != runner->runtime.changes ||
	    !report_heartbeat(runner))
		runtime_changed(&runner->runtime);
	runner_settle(runner);
	process->ticked_changes = runner->runtime.changes;
}

static void
on_logger_changed(void *runtime)
{
	runtime_changed(runtime);
}

static void
init_logger(struct runner *runner)
{
	struct runtime *runtime = &runner->runtime;

	runtime->logger = (struct logger_client){
		.loop = runtime->loop,
		.dir = &runtime->dir,
		.settings =
			{.session_us = clock_wall_us(),
	                 .limits = {runner->revision->config->logs->keep_days,
	                            runner->revision->config->logs->max_size},
	                 .headless = runner->options->mode == MODE_HEADLESS},
		.detached = runner->options->mode == MODE_DETACHED,
		.changed = on_logger_changed,
		.context = runtime,
	};
}

/* The default clock moves in steps of up to 10 ms, which a start would wait
 * for. */
static struct event_base *
new_loop(void)
{
	struct event_config *config = xcheck(event_config_new());

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	return loop_new(config);
}

static void
init_process(struct runner_process *process)
{
	struct runner *runner = &process->runner;
	struct runtime *runtime = &runner->runtime;

	runner->started_at = clock_wall_ms() / 1000;
	runtime->session =
		xasprintf("%d-%" PRId64, (int)getpid(), runner->started_at);
	runtime->loop = new_loop();
	runtime->settle = callback_make(runtime->loop, on_settle, runner);
	runtime->notify = on_notice;
	runtime->context = process;
	runtime->jobs = (struct jobs){.loop = runtime->loop,
	                              .logger = &runtime->logger,
	                              .gone = runtime_wake,
	                              .context = runtime};
	process->tick = callback_make(runtime->loop, on_tick, process);
	init_logger(runner);
	process->secrets = json_object();
	add_all_secrets(process);
	output_init(
		&runner->audit, &runtime->logger,
		(struct output_target){.style = LOG_AUDIT, .stem = STEM_AUDIT});
	runner->feed = &process->feed;
	feed_init(runner);
	runner_init(runner);
}

static void
free_process(struct runner_process *process)
{
	struct runner *runner = &process->runner;
	struct runtime *runtime = &runner->runtime;

	socket_server_free(runner->server);
	edits_free(&runner->edits);
	runner_free(runner);
	for (size_t i = 0; i < ARRAY_LEN(process->signals); i++)
		callback_free(&process->signals[i]);
	feed_free(&process->feed);
	jobs_free(&runtime->jobs);
	output_free(&runner->audit);
	logger_client_free(&runtime->logger);
	callback_free(&runtime->settle);
	callback_free(&process->tick);
	event_base_free(runtime->loop);
	cleanup_close(&runner->status_fd);
	buf_free(&runner->status_text);
	secret_set_free(runtime->secrets);
	json_decref(process->secrets);
	free(runtime->session);
	logdir_close(&runtime->dir);
}

static void
announce_inference(struct runner *runner)
{
	auto_buf struct buf names = {0};

	for (size_t i = 0; i < runner->config->service_count; i++)
		if (runner->config->services[i].autostart)
			buf_join(&names, ", ",
			         runner->config->services[i].name);
	runtime_note(&runner->runtime, NULL,
	             "no " NAME_CONFIG ", so this runs what '" PROGRAM
	             " init' would write: %s",
	             buf_string(&names));
}

static void
serve(struct runner_process *process)
{
	struct runner *runner = &process->runner;
	struct runtime *runtime = &runner->runtime;
	const struct text_list warnings = runner->config->warnings;
	auto_free char *mark = orphans_mark(runtime->project->root);
	const char *warning;
	json_t *unused;

	if (runner->config->inferred != NULL)
		announce_inference(runner);
	for (size_t i = 0; i < warnings.count; i++)
		runtime_note(runtime, NULL, "%s", warnings.items[i]);
	json_object_foreach(runner->revision->warnings, warning, unused)
		runtime_note(runtime, NULL, "%s", warning);
	revision_save_ports(runner->revision, &runtime->dir, true);
	catch_signals(process);
	setenv(ORPHANS_MARK, mark, 1);
	output_note(&runner->audit,
	            (struct journal_event){.type = JOURNAL_START,
	                                   .cause = CAUSE_RUNNER});
	unlinkat(runtime->dir.fd, NAME_METRICS, 0);
	if (runner->options->mode == MODE_DETACHED &&
	    config_service(runner->config, STEM_RUNNER) == NULL)
		unlinkat(runtime->dir.fd, STEM_RUNNER SUFFIX_LOG, 0);
	edits_begin(runner);
	runner_begin(runner);
	runner_settle(runner);
	if (runner->options->mode == MODE_DETACHED) {
		stdout_queue_finish(&process->feed.err);
		redirect_output(&runtime->dir);
	}
	await_tick(process, TICK_MS / 2);
	event_base_dispatch(runtime->loop);

	/* One more turn sends the last replies and events. */
	event_base_loop(runtime->loop, EVLOOP_NONBLOCK | EVLOOP_ONCE);
	revision_save_ports(runner->revision, &runtime->dir, false);
	if (runner->prepare.stage != STAGE_ORPHANS)
		unlinkat(runtime->dir.fd, NAME_PIDS, 0);
}

static bool
take_over(struct runner *runner, struct error *err)
{
	struct runtime *runtime = &runner->runtime;

	return selection_apply(runner, &runner->options->selection, err) &&
	       jobs_init(&runtime->jobs, runtime->project, err) &&
	       logdir_open(&runtime->dir, runtime->project, err) &&
	       logger_client_start(&runtime->logger, err) &&
	       (runner->options->mode == MODE_CI ||
	        (runner->server = socket_server_new(runner, err)) != NULL);
}

int
runner_run(const struct project *project, const struct runner_options *options,
           struct error *err)
{
	struct runner_process process = {
		.runner = {.options = options,
	                   .runtime = {.project = project,
	                               .dir = LOGDIR_CLOSED},
	                   .exit_status = EXIT_FAILURE,
	                   .status_fd = -1},
	};

	if (fchdir(project->fd) < 0) {
		error_sys(err, "cannot enter %s", project->root);
		return EXIT_FAILURE;
	}
	if (!definitions_init(&process.runner.definitions, project, err))
		return EXIT_FAILURE;
	process.runner.revision = process.runner.definitions.present;
	io_close_others(&project->fd, 1);
	init_process(&process);
	if (take_over(&process.runner, err))
		serve(&process);
	free_process(&process);
	return process.runner.exit_status;
}
