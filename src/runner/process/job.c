#include "runner/process/job.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/base/spawn.h"
#include "atlas/config/variables.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A keeper that has not finished so long after its SIGKILL is stuck. */
#define KEEPER_OVERDUE_MS 2000

#define EXPLAIN_AFTER_MS 30 /* so as not to cut a stack trace in two */
#define EXPLAIN_AGAIN_MS 2000

bool
jobs_init(struct jobs *jobs, const struct project *project, struct error *err)
{
	struct rlimit limit;

	/* A service costs five descriptors. Children get the old limit back. */
	getrlimit(RLIMIT_NOFILE, &limit);
	jobs->open_files = limit.rlim_cur;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);

	LIST_INIT(&jobs->live);
	tree_add_children(&jobs->inherited, getpid());
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return error_sys(err, "cannot become a subreaper");
	if (access("/proc/thread-self/children", R_OK) < 0)
		return error_sys(err, "cannot follow processes: "
		                      "/proc/thread-self/children");
	jobs->layers = confine_layers(project);
	confine_begin_stack();
	jobs->keeper_path = libexec_path("atlas-keeper", err);
	return jobs->keeper_path != NULL;
}

void
jobs_free(struct jobs *jobs)
{
	tree_free(&jobs->inherited);
	oom_counter_free(&jobs->oom);
	free(jobs->keeper_path);
}

static void
report_change(struct job *job)
{
	if (job->owner.changed != NULL)
		job->owner.changed(job->owner.context);
}

static void
log_refusal(void *context)
{
	struct job *job = context;

	callback_cancel(&job->refusal.pause);
	if (job->refusal.text == NULL || job->unstarted)
		return;
	job->refusal.logged_ms = clock_steady_ms();
	output_say(&job->output, "atlas: error: %s", job->refusal.text);
}

/* Holds the complaints in the output against the sandbox's rules. */
static void
explain_refusal(struct job *job, bool failed)
{
	const struct output_report *report = &job->output.report;
	bool news = report->clues.count != job->refusal.clues;
	bool erred = failed || report->error_lines != job->refusal.errors;
	auto_buf struct buf text = {0};

	job->refusal.clues = report->clues.count;
	job->refusal.errors = report->error_lines;
	if (job->confinement == NULL || job->unstarted || !(news || failed))
		return;
	free(steal(&job->refusal.text));
	if (!refusal_explain(job->confinement, &report->clues, &text))
		return;
	job->refusal.text = buf_take(&text);
	if (!erred ||
	    clock_steady_ms() < job->refusal.logged_ms + EXPLAIN_AGAIN_MS)
		return;
	if (failed)
		log_refusal(job);
	else if (!callback_pending(&job->refusal.pause))
		callback_after(&job->refusal.pause, EXPLAIN_AFTER_MS);
}

static void
on_output(void *context)
{
	struct job *job = context;

	if (job->live && !job->stopping)
		explain_refusal(job, false);
	terminal_watch(&job->terminal, job->keeper);
	if (job->owner.output != NULL)
		job->owner.output(job->owner.context);
}

static void
report_exit(struct job *job, int wait_status)
{
	job->leader = 0;
	if (job->owner.ending != NULL)
		job->owner.ending(job->owner.context);
	/* Lines are dated as they are read, and the exit must come after. */
	if (job->awaited)
		output_flush(&job->output);
	job_journal_exited(job, wait_status);
	if (!job->awaited)
		return;
	job->awaited = false;
	if (wait_status != 0)
		explain_refusal(job, true);
	job->owner.exited(job->owner.context, wait_status);
}

static void
read_reports(void *context)
{
	struct job *job = context;
	struct keeper_report report;
	ssize_t len;

	while ((len = recv(job->channel, &report, sizeof(report),
	                   MSG_DONTWAIT)) == sizeof(report)) {
		switch (report.news) {
		case KEEPER_SPAWNED:
			job->leader = report.value;
			terminal_watch(&job->terminal, job->keeper);
			report_change(job);
			break;
		case KEEPER_KILLED:
			job->killed = true;
			job_note(job, JOURNAL_KILL);
			break;
		case KEEPER_EXITED:
			report_exit(job, report.value);
			break;
		}
	}
	if (len >= 0 || errno != EAGAIN)
		callback_cancel(&job->report);
}

static void
finish(struct job *job, int wait_status)
{
	callback_cancel(&job->report);
	callback_cancel(&job->deadline);
	cleanup_close(&job->channel);
	terminal_close(&job->terminal);
	output_close(&job->output);
	output_tell_news(&job->output);
	LIST_REMOVE(job, link);
	job->live = job->stopping = false;
	job->immune = 0;
	report_exit(job, wait_status);
	report_change(job);
	job->jobs->gone(job->jobs->context);
}

/* What runs under sudo, say. The keeper is then not stuck, but waiting. */
static pid_t
find_unkillable(const struct job *job)
{
	auto_tree struct tree tree = tree_below(job->keeper);

	for (size_t i = 0; i < tree.count; i++)
		if (kill(tree.members[i].pid, 0) < 0 && errno == EPERM)
			return tree.members[i].pid;
	return 0;
}

static void
on_deadline(void *context)
{
	struct job *job = context;

	if (job->unstarted)
		finish(job, W_EXITCODE(KEEPER_CANNOT_START, 0));
	if (job->keeper == 0)
		return;

	pid_t immune = find_unkillable(job);

	if (immune != 0 && job->immune == 0)
		output_say(&job->output, "atlas: error: " JOB_IMMUNE,
		           (int)immune);
	job->immune = immune;
	report_change(job);
	if (immune != 0 && !job->jobs->leaving)
		callback_after(&job->deadline, KEEPER_OVERDUE_MS);
	else
		kill(job->keeper, SIGKILL);
}

static struct job *
job_of_keeper(const struct jobs *jobs, pid_t pid)
{
	struct job *job;

	LIST_FOREACH(job, &jobs->live, link)
		if (job->keeper == pid)
			return job;
	return NULL;
}

static struct job *
find_keeperless(const struct jobs *jobs)
{
	struct job *job;

	LIST_FOREACH(job, &jobs->live, link)
		if (job->keeper == 0 && !job->unstarted)
			return job;
	return NULL;
}

/*
 * The tree of a killed keeper falls to the runner, a level at a time. Returns
 * whether any of it is left to be reaped.
 */
static bool
kill_strays(const struct jobs *jobs)
{
	auto_tree struct tree children = {0};
	bool any = false;

	tree_add_children(&children, getpid());
	for (size_t i = 0; i < children.count; i++) {
		pid_t pid = children.members[i].pid;

		if (job_of_keeper(jobs, pid) == NULL &&
		    pid != jobs->logger->pid &&
		    !tree_has(&jobs->inherited, pid))
			any |= kill(pid, SIGKILL) == 0;
	}
	/* With no descriptor to list them by, wait for a better moment. */
	return any || (children.count == 0 &&
	               waitid(P_ALL, 0, &(siginfo_t){0},
	                      WEXITED | WNOHANG | WNOWAIT) == 0);
}

void
jobs_reap(struct jobs *jobs)
{
	struct job *job;
	int status;

	for (pid_t pid;
	     (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (pid == jobs->logger->pid && WIFSTOPPED(status))
			kill(pid, SIGCONT);
		else
			logger_client_reaped(jobs->logger, pid);
		if ((job = job_of_keeper(jobs, pid)) == NULL)
			continue;
		if (WIFSTOPPED(status)) {
			kill(pid, SIGCONT);
			continue;
		}
		job->keeper = 0;
		read_reports(job);
		if (status == 0 && job->release)
			tree_add_children(&jobs->inherited, getpid());
		if (status == 0)
			finish(job, 0);
	}
	if (find_keeperless(jobs) != NULL && !kill_strays(jobs))
		while ((job = find_keeperless(jobs)) != NULL)
			finish(job, W_EXITCODE(0, SIGKILL));
}

static void
on_input_wait(void *job)
{
	report_change(job);
}

void
job_init(struct job *job, struct jobs *jobs, struct output_target log,
         struct job_owner owner)
{
	*job = (struct job){
		.jobs = jobs,
		.owner = owner,
		.channel = -1,
		.journal.next.cause = CAUSE_RUNNER,
		.report = callback_make(jobs->loop, read_reports, job),
		.deadline = callback_make(jobs->loop, on_deadline, job),
		.refusal.pause = callback_make(jobs->loop, log_refusal, job),
	};
	output_init(&job->output, jobs->logger, log);
	job->output.changed = on_output;
	job->output.context = job;
	terminal_init(&job->terminal, &job->output, on_input_wait, job);
}

void
job_free(struct job *job)
{
	callback_free(&job->report);
	callback_free(&job->deadline);
	terminal_free(&job->terminal);
	output_free(&job->output);
	confinement_free(&job->confinement);
	callback_free(&job->refusal.pause);
	free(job->refusal.text);
}

/* In a file, so that neither ps(1) nor pkill -f takes keeper for service. */
static int
write_order(const struct job *job, const struct job_order *order)
{
	struct keeper_order head = {.open_files = job->jobs->open_files,
	                            .stop = job->stop,
	                            .release = order->release,
	                            .input = order->terminal == TERMINAL_FULL
	                                             ? KEEPER_INPUT_TERMINAL
	                                     : order->terminal != TERMINAL_NONE
	                                             ? KEEPER_INPUT_PIPE
	                                             : KEEPER_INPUT_NONE};
	auto_close int fd = memfd_create("order", MFD_CLOEXEC);
	auto_buf struct buf text = {0};
	const char *name;
	json_t *value;

	while (order->argv[head.argument_count] != NULL)
		head.argument_count++;
	buf_add(&text, (struct span){(const char *)&head, sizeof(head)});
	buf_printf(&text, "%s%c", order->dir != NULL ? order->dir : ".", 0);
	buf_printf(&text, "%s%c",
	           order->stop_command != NULL ? order->stop_command : "", 0);
	for (size_t i = 0; i < head.argument_count; i++)
		buf_printf(&text, "%s%c", order->argv[i], 0);
	json_object_foreach(order->environment, name, value)
		buf_printf(&text, "%s=%s%c", name, json_string_value(value), 0);
	return fd >= 0 && io_write_all(fd, buf_span(&text)) ? steal_fd(&fd)
	                                                    : -1;
}

static bool
launch(struct job *job, const struct job_order *order)
{
	auto_close int file = write_order(job, order);
	int streams[3];
	bool opened = terminal_open(&job->terminal, order->terminal,
	                            order->ready_log, streams);
	auto_close int in = streams[0], out = streams[1], err = streams[2];
	int ends[2];

	if (file < 0 || !opened ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;

	auto_close int ours = ends[0], theirs = ends[1], sandbox = -1;
	bool confined = job->confinement != NULL &&
	                confinement_mode(job->confinement) != SANDBOX_OFF;

	if (confined &&
	    !confined_command_prepare(
		    &(struct confined_command){(const char **)order->argv,
	                                       order->environment},
		    out, err, &sandbox))
		return false;

	const int fds[] = {
		[KEEPER_CHANNEL_FD] = theirs, [STDOUT_FILENO] = out,
		[STDERR_FILENO] = err,        [KEEPER_ORDER_FD] = file,
		[KEEPER_INPUT_FD] = in,       [CONFINE_FD] = sandbox};
	pid_t keeper = (confined ? confine_spawn
	                         : spawn)(&(struct spawn_options){
		.program = job->jobs->keeper_path,
		.argv = (const char *[]){"atlas-keeper", order->label, NULL},
		.fds = fds,
		.fd_count = CONFINE_FD + (sandbox >= 0),
		.new_session = true,
	});

	if (keeper < 0)
		return false;
	job->keeper = keeper;
	job->channel = steal_fd(&ours);
	callback_on(&job->report, job->channel, EV_READ);
	return true;
}

const char **
job_shell_with(const char *command, const json_t *args)
{
	const char *head[] = {"/bin/sh", "-c", command,
	                      args != NULL ? "/bin/sh" : NULL};
	const char **argv = xcalloc(ARRAY_LEN(head) + json_array_size(args) + 1,
	                            sizeof(*argv));

	memcpy(argv, head, sizeof(head));
	for (size_t i = 0; i < json_array_size(args); i++)
		argv[ARRAY_LEN(head) + i] =
			json_string_value(json_array_get(args, i));
	return argv;
}

static bool
launch_confined(struct job *job, struct job_order order)
{
	job->confinement = confinement_new(order.subject, order.argv[2]);
	if (confinement_objection(job->confinement) != NULL) {
		job->refusal.text =
			xstrdup(confinement_objection(job->confinement));
		return false;
	}

	auto_confined_command struct confined_command command =
		confinement_wrap(job->confinement, order.argv,
	                         order.environment);

	order.argv = command.argv;
	order.environment = command.environment;
	return launch(job, &order);
}

/* It runs docker or ssh unconfined, so never one that a service has planted. */
static bool
launch_helper(struct job *job, struct job_order order)
{
	json_auto_t *environment = json_copy(order.environment);

	variables_set(environment, "PATH", job->jobs->layers->safe_path);
	order.environment = environment;
	return launch(job, &order);
}

void
job_start(struct job *job, const struct job_order *order)
{
	confinement_free(&job->confinement);
	free(steal(&job->refusal.text));
	job->refusal.clues = 0;
	job->refusal.logged_ms = -EXPLAIN_AGAIN_MS;
	job->live = job->awaited = true;
	job_journal_spawned(job);
	job->killed = false;
	job->release = order->release;
	job->stop =
		order->stop.signal != 0
			? order->stop
			: (struct keeper_stop){SIGTERM, KEEPER_STOP_TIMEOUT_MS};
	LIST_INSERT_HEAD(&job->jobs->live, job, link);
	job->unstarted = order->subject != NULL ? !launch_confined(job, *order)
	                                        : !launch_helper(job, *order);
	if (!job->unstarted)
		return;
	output_say(&job->output, "atlas: error: cannot start %s: %s",
	           order->label,
	           job->refusal.text != NULL ? job->refusal.text
	                                     : strerror(errno));
	callback_after(&job->deadline, 0);
}

static void
send_stop(struct job *job, struct keeper_stop rule)
{
	if (job->jobs->hurried)
		rule.timeout_ms = 0;
	job_note_stop(job);
	job->stopping = true;
	job->stop = rule;
	send(job->channel, &rule, sizeof(rule), MSG_NOSIGNAL | MSG_DONTWAIT);
	callback_after(&job->deadline, rule.timeout_ms + KEEPER_OVERDUE_MS);
}

bool
job_stop_by(struct job *job, struct keeper_stop rule)
{
	job->awaited = false;
	if (job->live && !job->stopping && job->keeper != 0)
		send_stop(job, rule);
	return !job->live;
}

bool
job_stop(struct job *job)
{
	return job_stop_by(job, job->stop);
}

void
jobs_hurry(struct jobs *jobs)
{
	struct job *job;

	jobs->hurried = true;
	LIST_FOREACH(job, &jobs->live, link)
		if (job->stopping)
			send_stop(job, job->stop);
}

const char *
job_last_line(struct job *job)
{
	return job->output.report.last_line;
}

int
job_exit_code(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1;
}

char *
job_outcome(struct job *job, int wait_status)
{
	const char *line = job->refusal.text != NULL && wait_status != 0
	                           ? job->refusal.text
	                           : job_last_line(job);

	if (WIFEXITED(wait_status))
		return xasprintf("exit %d%s%s", WEXITSTATUS(wait_status),
		                 line[0] != '\0' ? ": " : "", line);

	const char *name = sigabbrev_np(WTERMSIG(wait_status));

	return name != NULL ? xasprintf("killed by SIG%s", name)
	                    : xasprintf("killed by signal %d",
	                                WTERMSIG(wait_status));
}
