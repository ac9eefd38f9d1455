#include "atlas/base/clock.h"
#include "atlas/base/utf8.h"
#include "runner/process/job.h"

#include <sys/wait.h>

static void
note(struct job *job, struct journal_event event)
{
	if (job->journal.open)
		output_note(&job->output, event);
}

void
job_note(struct job *job, enum journal_type type)
{
	note(job, (struct journal_event){.type = type});
}

static void
set_detail(struct journal_event *event, struct span text)
{
	text = utf8_within(text, sizeof(event->detail) - 1);
	*(char *)mempcpy(event->detail, text.data, text.len) = '\0';
}

void
job_set_cause(struct job *job, enum journal_cause cause, const char *detail)
{
	auto_buf struct buf scratch = {0};

	job->journal.next.cause = cause;
	set_detail(&job->journal.next,
	           detail != NULL ? secret_set_mask(job->jobs->secrets,
	                                            span_of(detail), &scratch)
	                          : SPAN(""));
}

void
job_note_start(struct job *job)
{
	struct journal_event start = job->journal.next;

	start.type = JOURNAL_START;
	start.time_us = clock_wall_us();
	output_note(&job->output, start);
	job->journal.has_runs = true;
	job->journal.open = false;
}

void
job_note_exit(struct job *job, bool crashed)
{
	struct job_journal *journal = &job->journal;

	journal->exit.crashed = crashed;
	journal->exit.restarts = journal->restarts;
	note(job, journal->exit);
	if (crashed)
		journal->last_crash = journal->exit;
}

void
job_journal_spawned(struct job *job)
{
	job->journal.started_ms = clock_steady_ms();
	job->journal.exit.time_us = 0;
	job->journal.open = job->journal.has_runs;
	job->journal.stopping = false;
	oom_counter_refresh(&job->jobs->oom, job->journal.started_ms);
}

void
job_note_stop(struct job *job)
{
	if (job->journal.stopping)
		return;
	job->journal.stopping = true;
	job->journal.stop_cause = job->journal.next.cause;
	note(job, (struct journal_event){.type = JOURNAL_STOP,
	                                 .cause = job->journal.stop_cause});
}

/* To have to stop a program for its own fault is as bad as its crash. */
static void
note_stopped(struct job *job)
{
	struct job_journal *journal = &job->journal;

	if (journal->stop_cause == CAUSE_MEMORY)
		set_detail(&journal->exit,
		           SPAN("stopped as it was over max_memory"));
	else if (journal->stop_cause == CAUSE_UNHEALTHY)
		set_detail(&journal->exit, SPAN("stopped as it was unhealthy"));
	job_note_exit(job, journal->exit.detail[0] != '\0');
}

/* A shell passes the death of its child on as 128 plus the signal. */
static struct journal_event
exit_event(struct job *job, int wait_status)
{
	struct journal_event exit = {
		.type = JOURNAL_EXIT,
		.time_us = clock_wall_us(),
		.code = job_exit_code(wait_status),
		.signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0};

	exit.oom = !job->journal.stopping &&
	           (exit.signal == SIGKILL || exit.code == 128 + SIGKILL) &&
	           oom_counter_grew(&job->jobs->oom, job->journal.started_ms,
	                            clock_steady_ms());
	return exit;
}

void
job_journal_exited(struct job *job, int wait_status)
{
	if (job->journal.exit.time_us != 0)
		return;
	job->journal.exit = exit_event(job, wait_status);
	if (!job->awaited || job->journal.stopping)
		note_stopped(job);
	else if (!job->owner.judges_exits)
		job_note_exit(job, wait_status != 0);
}

void
job_note_watched_crash(struct job *job, int wait_status)
{
	struct journal_event *crash = &job->journal.last_crash;

	*crash = exit_event(job, wait_status);
	crash->code = wait_status != 0 ? crash->code : -1;
	crash->crashed = crash->watched = true;
	note(job, *crash);
}

json_t *
job_last_crash(const struct job *job)
{
	const struct journal_event *crash = &job->journal.last_crash;
	auto_buf struct buf cause = {0};

	if (!crash->crashed)
		return NULL;
	journal_describe_exit(&cause, crash);
	return json_pack("{s:I, s:o, s:o*, s:o*, s:o*}", "at",
	                 (json_int_t)(crash->time_us / US_PER_S), "cause",
	                 json_from_bytes(buf_span(&cause)), "exit_code",
	                 crash->code >= 0 ? json_integer(crash->code) : NULL,
	                 "signal",
	                 crash->signal > 0 ? json_integer(crash->signal) : NULL,
	                 "oom", crash->oom ? json_true() : NULL);
}
