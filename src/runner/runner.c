#include "runner/runner.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "runner/ci.h"
#include "runner/process/environment.h"
#include "runner/server/socket_server.h"
#include "runner/status_file.h"
#include "runner/watch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>

#define TICK_MS 1000
#define EXIT_INTERRUPTED 130

struct service *
runner_service(const struct runner *runner, const char *name, struct error *err)
{
	auto_buf struct buf known = {0};

	for (size_t i = 0; i < runner->service_count; i++)
		if (strcmp(runner->services[i]->config->name, name) == 0)
			return runner->services[i];
	if (config_service(runner->config, name) != NULL) {
		error_set(err,
		          "service '%s' has enabled: false in " NAME_CONFIG,
		          name);
		return NULL;
	}
	for (size_t i = 0; i < runner->service_count; i++)
		buf_join(&known, ", ", runner->services[i]->config->name);
	error_set(err, WIRE_UNKNOWN_SERVICE, name, buf_string(&known));
	return NULL;
}

struct service *
runner_add_service(struct runner *runner, const struct service_config *config)
{
	runner->services = array_grow(runner->services, runner->service_count,
	                              sizeof(struct service *));
	return runner->services[runner->service_count++] =
	               service_new(runner, config);
}

void
runner_wake(void *context)
{
	struct runner *runner = context;

	if (!callback_pending(&runner->settle))
		callback_after(&runner->settle, 0);
}

void
runner_changed(struct runner *runner)
{
	runner->changes++;
	runner_wake(runner);
}

static void
advance(struct runner *runner)
{
	prepare_advance(runner);
	if (runner->tunnel != NULL)
		tunnel_advance(runner->tunnel);
	for (size_t i = 0; i < runner->config->action_count; i++)
		action_advance(&runner->actions[i]);
	for (size_t i = 0; i < runner->service_count; i++)
		service_advance(runner->services[i]);
	if (runner->options->mode == MODE_CI)
		ci_judge(runner);
}

void
runner_settle(struct runner *runner)
{
	for (uint64_t seen = runner->changes - 1;
	     seen != runner->changes && !runner->stopping;) {
		seen = runner->changes;
		advance(runner);
	}
	callback_cancel(&runner->settle);
	if (runner->heartbeat_due || runner->reported != runner->changes)
		report_save(runner);
	runner->heartbeat_due = false;
	runner->reported = runner->changes;
	if (runner->stopping && LIST_EMPTY(&runner->jobs.live))
		event_base_loopexit(runner->loop, NULL);
}

static void
on_settle(void *context)
{
	runner_settle(context);
}

void
runner_shutdown(struct runner *runner, int exit_status)
{
	if (runner->stopping)
		return;
	runner->stopping = runner->jobs.leaving = true;
	runner->exit_status = exit_status;
	prepare_cancel(runner);
	for (size_t i = 0; i < runner->config->action_count; i++)
		action_cancel(&runner->actions[i]);
	for (size_t i = 0; i < runner->service_count; i++)
		service_shut_down(runner->services[i]);
	if (runner->tunnel != NULL)
		tunnel_advance(runner->tunnel);
	feed_signal(runner, "bye");
	runner_changed(runner);
}

static void
on_stop_signal(void *context)
{
	struct runner *runner = context;

	runner_shutdown(runner, runner->options->mode == MODE_CI
	                                ? EXIT_INTERRUPTED
	                                : EXIT_SUCCESS);
}

static void
on_child_signal(void *context)
{
	struct runner *runner = context;

	jobs_reap(&runner->jobs);
}

static void
redirect_output(struct runner *runner)
{
	auto_close int fd = logdir_file(&runner->dir, STEM_RUNNER SUFFIX_LOG,
	                                O_WRONLY | O_APPEND);

	if (fd < 0)
		fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	dup2(fd, STDOUT_FILENO);
	dup2(fd, STDERR_FILENO);
}

static void
mend_files(struct runner *runner)
{
	struct stat root;

	/* Nobody could ever reach the runner of a deleted project again. */
	if (fstat(runner->project->fd, &root) == 0 && root.st_nlink == 0)
		runner_shutdown(runner, EXIT_FAILURE);
	if (runner->stopping || !logdir_recover(&runner->dir))
		return;
	server_recover(runner->server);
	logfile_recover(&runner->audit);
	logfile_recover(&runner->prepare.log);
	for (size_t i = 0; i < runner->service_count; i++)
		logfile_recover(&runner->services[i]->log);
	for (size_t i = 0; i < runner->config->action_count; i++)
		logfile_recover(&runner->actions[i].log);
	if (runner->tunnel != NULL)
		logfile_recover(&runner->tunnel->log);
	if (runner->options->mode == MODE_DETACHED &&
	    !logdir_names(&runner->dir, STEM_RUNNER SUFFIX_LOG, STDERR_FILENO))
		redirect_output(runner);
}

static void
on_tick(void *context)
{
	struct runner *runner = context;

	callback_after(&runner->tick, TICK_MS);
	jobs_reap(&runner->jobs);
	mend_files(runner);
	for (size_t i = 0; i < runner->service_count; i++)
		service_tick(runner->services[i]);
	if (runner->tunnel != NULL)
		tunnel_tick(runner->tunnel);
	if (runner->ticks++ % USAGE_INTERVAL_S == 0) {
		usage_sample(runner);
		malloc_trim(0);
		runner_changed(runner);
	}
	if (!runner->stopping)
		feed_rows(runner);
	runner->heartbeat_due = true;
	runner_wake(runner);
}

/* SIGHUP stays ignored under nohup(1). */
static void
catch_signals(struct runner *runner)
{
	static const int caught[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
	bool nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;
	sigset_t none;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_LEN(caught); i++) {
		runner->signals[i] = callback_make(
			runner->loop,
			caught[i] == SIGCHLD ? on_child_signal : on_stop_signal,
			runner);
		if (caught[i] != SIGHUP || !nohup)
			callback_on(&runner->signals[i], caught[i], EV_SIGNAL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void
build(struct runner *runner)
{
	const struct config *config = runner->config;

	runner->started_at = clock_wall_ms() / 1000;
	runner->session =
		xasprintf("%d-%" PRId64, (int)getpid(), runner->started_at);
	runner->sources = sources_of(config);
	runner->secrets = environment_secrets(&runner->dotenv, config);
	runner->loop = xcheck(event_base_new());
	runner->settle = callback_make(runner->loop, on_settle, runner);
	runner->tick = callback_make(runner->loop, on_tick, runner);
	runner->audit = logfile_make(&runner->dir, STEM_AUDIT, LOG_RECORDS);
	runner->jobs = (struct jobs){.loop = runner->loop,
	                             .secrets = runner->secrets,
	                             .gone = runner_wake,
	                             .context = runner};
	feed_init(runner);
	prepare_init(runner);
	runner->tunnel = tunnel_new(runner);

	runner->actions =
		xcalloc(config->action_count + 1, sizeof(struct action));
	for (size_t i = 0; i < config->action_count; i++)
		action_init(&runner->actions[i], runner, &config->actions[i]);
	runner->by_index = xcalloc(config->service_count + 1, sizeof(void *));
	for (size_t i = 0; i < config->service_count; i++)
		if (config->services[i].enabled)
			runner->by_index[i] = runner_add_service(
				runner, &config->services[i]);
}

static void
dismantle(struct runner *runner)
{
	server_free(runner->server);
	watcher_free(runner->watcher);
	tunnel_free(runner->tunnel);
	for (size_t i = 0; i < runner->service_count; i++)
		service_free(runner->services[i]);
	for (size_t i = 0; i < runner->config->action_count; i++)
		action_free(&runner->actions[i]);
	for (size_t i = 0; i < ARRAY_LEN(runner->signals); i++)
		callback_free(&runner->signals[i]);
	prepare_free(&runner->prepare);
	feed_free(&runner->feed);
	jobs_free(&runner->jobs);
	logfile_free(&runner->audit);
	callback_free(&runner->settle);
	callback_free(&runner->tick);
	event_base_free(runner->loop);
	cleanup_close(&runner->status_fd);
	sources_free(&runner->sources);
	secrets_free(runner->secrets);
	free(runner->services);
	free(runner->by_index);
	free(runner->actions);
	free(runner->session);
}

static void
serve(struct runner *runner)
{
	const struct text_list warnings = runner->config->warnings;
	auto_free char *mark = orphans_mark(runner->project->root);

	for (size_t i = 0; i < warnings.count; i++)
		feed_warning(runner, "%s", warnings.items[i]);
	catch_signals(runner);
	setenv(ORPHANS_MARK, mark, 1);
	logfile_rotate(&runner->audit);
	unlinkat(runner->dir.fd, NAME_METRICS, 0);
	if (runner->options->mode == MODE_DETACHED &&
	    config_service(runner->config, STEM_RUNNER) == NULL)
		unlinkat(runner->dir.fd, STEM_RUNNER SUFFIX_LOG, 0);
	prepare_begin(runner);
	runner->watcher = watcher_new(runner);
	runner_settle(runner);
	if (runner->options->mode == MODE_DETACHED) {
		echo_finish(&runner->feed.err);
		redirect_output(runner);
	}
	callback_after(&runner->tick, TICK_MS);
	event_base_dispatch(runner->loop);

	/* One more turn sends the last replies and events. */
	event_base_loop(runner->loop, EVLOOP_NONBLOCK | EVLOOP_ONCE);
	if (runner->prepare.stage != STAGE_ORPHANS)
		unlinkat(runner->dir.fd, NAME_PIDS, 0);
}

static bool
take_over(struct runner *runner, struct error *err)
{
	return schedule_select(runner, &runner->options->selection, err) &&
	       jobs_init(&runner->jobs, err) &&
	       logdir_open(&runner->dir, runner->project, err) &&
	       (runner->options->mode == MODE_CI ||
	        (runner->server = server_new(runner, err)) != NULL);
}

int
runner_run(const struct project *project, const struct runner_options *options,
           struct error *err)
{
	auto_config struct config *config =
		config_load(project, config_port_offset(), err);
	auto_dotenv struct dotenv dotenv = {0};

	if (config == NULL ||
	    !dotenv_load(&dotenv, project, config->env_files, err))
		return EXIT_FAILURE;
	if (fchdir(project->fd) < 0) {
		error_sys(err, "cannot enter %s", project->root);
		return EXIT_FAILURE;
	}
	io_close_others(&project->fd, 1);

	struct runner runner = {
		.options = options,
		.project = project,
		.config = config,
		.dotenv = dotenv,
		.exit_status = EXIT_FAILURE,
		.dir = LOGDIR_CLOSED,
		.status_fd = -1,
	};

	build(&runner);
	if (take_over(&runner, err))
		serve(&runner);
	dismantle(&runner);
	logdir_close(&runner.dir);
	return runner.exit_status;
}
