#include "runner/service.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/config/config.h"
#include "runner/process/environment.h"
#include "runner/tunnel.h"

static void
notify(struct service *service, enum notice_kind kind)
{
	runtime_notify(service->runtime,
	               (struct notice){.kind = kind, .service = service});
}

static json_t *
environment_for(void *context)
{
	const struct service *service = context;

	return environment_of_service(service->revision, service->config,
	                              service->runtime->session);
}

static struct confine_subject
subject_of(void *context)
{
	const struct service *service = context;
	struct confine_subject subject =
		revision_subject(service->revision, service->runtime->project,
	                         service->config, NULL);

	subject.ad_hoc = service->adhoc != NULL;
	return subject;
}

static void
follow_log_files(struct service *service)
{
	const struct service_config *config = service->config;
	struct confine_subject subject = subject_of(service);
	auto_free char *dir =
		config->dir != NULL && config->dir[0] == '/'
			? xstrdup(config->dir)
			: xasprintf("%s/%s", subject.project->root,
	                            config->dir != NULL ? config->dir : "");

	if (config->log_files.count == 0) {
		log_files_free(steal(&service->log_files));
		return;
	}
	if (service->log_files == NULL)
		service->log_files = log_files_new(&service->job.output);
	log_files_configure(service->log_files, config->log_files, dir,
	                    confinement_new(&subject, NULL));
}

static void
start_job(struct service *service)
{
	const struct service_config *config = service->config;
	json_auto_t *environment = environment_for(service);
	struct confine_subject subject = subject_of(service);

	if (service->life.spawns > 1)
		output_tell_restart(&service->job.output);
	service->started_at = clock_wall_ms() / 1000;
	job_note_start(&service->job);
	follow_log_files(service);
	watch_spawned(service->watch);
	stopper_define(&service->stopper, service->revision, config);
	if (config->remote != NULL) {
		tunnel_dial_remote(&service->job, config, environment);
		return;
	}

	job_start(
		&service->job,
		&(struct job_order){.label = service->name,
	                            .argv = JOB_SHELL(config->command),
	                            .subject = &subject,
	                            .environment = environment,
	                            .dir = config->dir,
	                            .stop = {config_signal(config->stop_signal),
	                                     config->stop_timeout_s * 1000},
	                            .stop_command = config->stop_command,
	                            .ready_log = config->ready_log,
	                            .terminal = terminal_kind_of(
					    config->tty, !config->oneshot)});
}

/* A port conflict stays in the note of a service that it may have ended. */
static void
end_probe(struct service *service)
{
	enum phase phase = service->life.phase;

	prober_send(&service->prober, PROBE_END);
	tracker_end(&service->tracker);
	usage_reset(&service->usage);
	service->lock_cleared = false;
	if (phase != PHASE_FAILED && phase != PHASE_BACKOFF)
		port_holder_clear(&service->prober.claim.conflict);
}

static void
carry_out(struct service *service, struct life_decisions todo)
{
	const struct probe *probe = &service->prober.state;

	if (todo.log_unhealthy)
		output_say(
			&service->job.output,
			"atlas: warning: unhealthy after %u missed probes: %s",
			probe->misses, probe->error);
	if (todo.end_probe)
		end_probe(service);
	if (todo.stop_tree)
		stopper_begin(&service->stopper, service->life.ended,
		              service->config->stop_timeout_s);
	if (todo.spawn) {
		prober_send(&service->prober, PROBE_BEGIN);
		tracker_begin(&service->tracker);
	}
	if (todo.spawn && service->life.tree_live)
		start_job(service);
	else if (todo.spawn)
		follow_log_files(service);
	if (todo.probe_daemon)
		prober_send(&service->prober, PROBE_LAUNCHED);
	if (todo.probe_slowly)
		prober_send(&service->prober, PROBE_SLOW_DOWN);
	if (todo.report)
		notify(service, NOTICE_STATE);
	if (todo.alert)
		notify(service, NOTICE_ALERT);
	if (todo.report || todo.probe_daemon)
		runtime_changed(service->runtime);
}

/* Why an event stops the present copy, and starts the next. */
static enum journal_cause
cause_of(enum life_event_kind kind)
{
	static const enum journal_cause causes[] = {
		[LIFE_START] = CAUSE_REQUEST,
		[LIFE_RESTART] = CAUSE_REQUEST,
		[LIFE_STOP] = CAUSE_REQUEST,
		[LIFE_SUSPEND] = CAUSE_ACTION,
		[LIFE_RETIRE] = CAUSE_RUNNER,
		[LIFE_FILES_CHANGED] = CAUSE_WATCH,
		[LIFE_EXITED] = CAUSE_EXIT,
		[LIFE_NO_DAEMON] = CAUSE_EXIT,
		[LIFE_LOST] = CAUSE_UNHEALTHY,
		[LIFE_OVER_MEMORY] = CAUSE_MEMORY,
	};

	return kind < ARRAY_LEN(causes) ? causes[kind] : CAUSE_UNKNOWN;
}

/* A clean exit is a crash only of what was to stay up and be ready. */
static bool
is_crash(const struct service *service)
{
	return service->life.phase != PHASE_DONE &&
	       (service->life.exit_code != 0 || service->life.launched ||
	        service->config->ready_log != NULL);
}

/* restarts is the count before the event. */
static void
keep_journal(struct service *service, struct life_event event,
             struct life_decisions todo, uint32_t restarts)
{
	enum journal_cause cause = cause_of(event.kind);
	struct job *job = &service->job;

	if (cause != CAUSE_UNKNOWN && (todo.report || cause == CAUSE_RUNNER)) {
		job_set_cause(job, cause,
		              cause == CAUSE_WATCH ? event.text : NULL);
		job->journal.restarts = restarts;
	}
	/* A launcher's exit counts only once it has turned out to be the end.
	 */
	if ((event.kind == LIFE_EXITED && !todo.probe_daemon &&
	     !job->journal.stopping) ||
	    (event.kind == LIFE_NO_DAEMON && todo.report))
		job_note_exit(job, todo.report && is_crash(service));
	if (event.kind == LIFE_READY && todo.report)
		job_note(job, JOURNAL_READY);
	if (todo.stop_tree)
		job_note_stop(job);
}

void
service_handle(struct service *service, struct life_event event)
{
	struct lifecycle *life = &service->life;

	if (event.kind == LIFE_TICK && !usage_is_asleep(&service->usage))
		prober_learn(&service->prober, false);

	int64_t now = clock_steady_ms();
	uint32_t restarts = life->restarts;

	event.answering = service->prober.state.ready_misses > 0;
	service->runtime->booting -= life->phase == PHASE_BOOTING;

	struct life_decisions todo = lifecycle_step(life, event, now);

	service->runtime->booting += life->phase == PHASE_BOOTING;
	if (life->phase == PHASE_BACKOFF)
		callback_after(&service->timer, life->due_ms - now);
	keep_journal(service, event, todo, restarts);
	carry_out(service, todo);
}

void
service_send(struct service *service, enum life_event_kind kind)
{
	service_handle(service, (struct life_event){.kind = kind});
}

/* The runner removes no file for a service that it could not remove itself. */
static void
clear_lock(struct service *service, const char *path)
{
	struct confine_subject subject = subject_of(service);
	auto_confinement struct confinement *confinement =
		confinement_new(&subject, NULL);
	auto_free char *real = confinement_host_path(confinement, path);
	auto_error struct error err = {0};

	if (confinement_permits(confinement, USE_WRITE, real, &err))
		orphans_clear_lock(&service->eviction, subject.project->root,
		                   real);
	else if (access(real, F_OK) == 0)
		runtime_note(service->runtime, service->name, "lock_file: %s",
		             err.text);
}

void
service_advance_stop(struct service *service)
{
	if (service->life.copy != COPY_STOPPING ||
	    !stopper_advance(&service->stopper))
		return;

	uint32_t killed_after_s =
		service->job.killed ? service->stopper.timeout_s : 0;

	if (killed_after_s != 0) {
		output_say(&service->job.output,
		           "atlas: warning: " STATUS_KILLED, killed_after_s);
		runtime_note(service->runtime, service->name, STATUS_KILLED,
		             killed_after_s);
	}
	service_handle(service,
	               (struct life_event){.kind = LIFE_STOPPED,
	                                   .killed_after_s = killed_after_s});
	runtime_changed(service->runtime);
}

void
service_advance(struct service *service)
{
	const char *lock_file = service->config->lock_file;

	if (service->life.phase != PHASE_CLEARING ||
	    service->life.copy != COPY_NONE || service->life.follows)
		return;
	if (lock_file != NULL && !service->lock_cleared) {
		service->lock_cleared = true;
		clear_lock(service, lock_file);
	}
	if (!eviction_done(&service->eviction)) {
		callback_after(&service->timer, EVICTION_POLL_MS);
		return;
	}
	/* Heard of later, an edit would seem to have missed this start. */
	notify(service, NOTICE_JUDGING);
	service_send(service, LIFE_CLEARED);
}

bool
service_is_gone(const struct service *service)
{
	return service->life.copy == COPY_NONE &&
	       !prober_has_processes(&service->prober) &&
	       !service->tracker.fetch.check.job.live;
}

void
service_sample(struct service *service)
{
	struct usage *usage = &service->usage;
	auto_buf struct buf why = {0};

	if (!phase_is_probed(service->life.phase) || service->job.keeper == 0) {
		usage_reset(usage);
		return;
	}
	oom_counter_refresh(&service->runtime->jobs.oom, clock_steady_ms());
	if (!usage_sample(usage, service->job.keeper, service->config))
		return;
	usage_note(usage, service->config, &why);
	runtime_note(service->runtime, service->name, "%s", buf_string(&why));
	if (usage->level != MEMORY_OVER ||
	    service->config->on_memory_max != REACTION_RESTART)
		return;
	output_say(&service->job.output, "atlas: error: %s", buf_string(&why));
	service_handle(service, (struct life_event){.kind = LIFE_OVER_MEMORY,
	                                            .text = buf_string(&why)});
}

static void
on_timer(void *context)
{
	struct service *service = context;

	service_send(service, LIFE_TICK);
	runtime_wake(service->runtime);
}

static void
on_ending(void *context)
{
	struct service *service = context;

	log_files_scan(service->log_files);
	/* Heard of later, its own last write would pass for an edit. */
	notify(service, NOTICE_JUDGING);
}

static void
on_exited(void *context, int wait_status)
{
	struct service *service = context;
	auto_free char *outcome = job_outcome(&service->job, wait_status);
	struct life_event event = {.kind = LIFE_EXITED,
	                           .exit_code = job_exit_code(wait_status)};

	if (service->job.unstarted)
		event.text = service->job.refusal.text != NULL
		                     ? "not started"
		                     : job_last_line(&service->job);
	else if (event.exit_code < 0)
		event.text = outcome;
	service_handle(service, event);
}

static void
on_job_changed(void *context)
{
	struct service *service = context;

	if (!service->job.live)
		service_send(service, LIFE_TREE_GONE);
	runtime_changed(service->runtime);
}

static void
on_output(void *context)
{
	struct service *service = context;

	tracker_notice(&service->tracker);
	if (!service->job.output.report.matched || service->life.log_matched ||
	    !phase_is_probed(service->life.phase) || !service->job.live)
		return;
	service_send(service, LIFE_LOG_MATCHED);
	prober_send(&service->prober, PROBE_LOG_MATCHED);
	runtime_changed(service->runtime);
}

static void
on_verdict(void *context, enum probe_verdict verdict)
{
	static const enum life_event_kind events[] = {
		[PROBE_READY] = LIFE_READY,
		[PROBE_UNREADY] = LIFE_UNREADY,
		[PROBE_LOST] = LIFE_LOST,
		[PROBE_NO_DAEMON] = LIFE_NO_DAEMON,
	};

	struct service *service = context;

	/* A program at a breakpoint answers nobody, and is not to be restarted.
	 */
	if (verdict != PROBE_LOST ||
	    !((struct service *)service)->job.terminal.waits)
		service_send(service, events[verdict]);
	tracker_notice(&service->tracker);
}

static void
on_rechecked(void *context, enum check_result result)
{
	struct service *service = context;

	tracker_probed(&service->tracker, result);
}

/* A copy that has never been ready is now the probe's to judge. */
static void
on_reaction(void *context, struct life_event event)
{
	struct service *service = context;

	service_handle(service, event);
	if (event.kind == LIFE_RELOADED && service->life.phase == PHASE_BOOTING)
		prober_send(&service->prober, PROBE_RECHECK);
}

static void
on_files_changed(void *context, const char *path)
{
	struct service *service = context;

	if (lifecycle_follows_files(&service->life))
		runtime_note(service->runtime, service->name, "%s changed",
		             path);
	service_handle(service, (struct life_event){.kind = LIFE_FILES_CHANGED,
	                                            .text = path});
}

void
service_define(struct service *service, struct config_revision *revision,
               const struct service_config *config, struct watcher *watcher)
{
	auto_revision struct config_revision *old = service->revision;

	service->revision = revision_hold(revision);
	service->config = service->life.config = config;
	prober_configure(&service->prober, revision->config, config);
	if (service->life.copy == COPY_KEPT &&
	    phase_is_probed(service->life.phase))
		stopper_define(&service->stopper, revision, config);
	service->watch = watch_renew(service->watch, watcher, &service->life,
	                             on_files_changed, service);
}

struct service *
service_new(struct runtime *runtime, const char *name)
{
	struct service *service = xmalloc(sizeof(*service));

	*service = (struct service){
		.name = xstrdup(name),
		.runtime = runtime,
		.life = lifecycle_make(NULL),
		.timer = callback_make(runtime->loop, on_timer, service),
	};
	job_init(&service->job, &runtime->jobs,
	         (struct output_target){.style = LOG_STAMPED, .stem = name},
	         (struct job_owner){.context = service,
	                            .exited = on_exited,
	                            .ending = on_ending,
	                            .judges_exits = true,
	                            .output = on_output,
	                            .changed = on_job_changed});
	stopper_init(&service->stopper, runtime, &service->job);
	prober_init(&service->prober, runtime,
	            (struct prober_owner){.context = service,
	                                  .job = &service->job,
	                                  .verdict = on_verdict,
	                                  .rechecked = on_rechecked,
	                                  .environment = environment_for,
	                                  .subject = subject_of});
	tracker_init(&service->tracker, runtime,
	             (struct tracker_owner){.context = service,
	                                    .job = &service->job,
	                                    .prober = &service->prober,
	                                    .life = &service->life,
	                                    .tell = on_reaction});
	return service;
}

void
service_free(struct service *service)
{
	watch_free(service->watch);
	tracker_free(&service->tracker);
	prober_free(&service->prober);
	stopper_free(&service->stopper);
	log_files_free(service->log_files);
	job_free(&service->job);
	callback_free(&service->timer);
	eviction_free(&service->eviction);
	lifecycle_free(&service->life);
	config_free(&service->adhoc);
	revision_drop(&service->revision);
	usage_free(&service->usage);
	free(service->name);
	free(service);
}
