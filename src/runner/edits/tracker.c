#include "runner/edits/tracker.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/clock.h"
#include "atlas/base/path.h"
#include "runner/edits/edit_effects.h"
#include "runner/health/port_listeners.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#define PATIENCE_S 60 /* if start_timeout is off */
#define LOOP_RESTARTS 3

const char *
tracker_short_path(const struct runtime *runtime, const char *path)
{
	const char *inside =
		path != NULL ? path_inside(runtime->project->root, path) : NULL;

	return inside != NULL ? inside : path;
}

/*
 * Even under relatime, the first read after a write sets the access time. Where
 * that cannot be known, the file counts as read at once.
 */
static int64_t
first_read_ms(const struct tracker *tracker)
{
	for (char *const *path = tracker->unloaded.paths;
	     path < tracker->unloaded.paths + TRACKED_FILES && *path != NULL;
	     path++) {
		struct statvfs disk;
		struct stat file;

		if (stat(*path, &file) < 0 ||
		    (statvfs(*path, &disk) == 0 && (disk.f_flag & ST_NOATIME)))
			return tracker->state.edit.at_ms;
		if (clock_us_of(file.st_atim) > clock_us_of(file.st_mtim))
			return clock_steady_ms_at(clock_us_of(file.st_atim));
	}
	return 0;
}

void
tracker_probed(struct tracker *tracker, enum check_result result)
{
	tracker->result = result;
	tracker->probe_ended = true;
	callback_after(&tracker->timer, 0);
}

static void
tell(struct tracker *tracker, enum life_event_kind kind, const char *text)
{
	tracker->owner.tell(tracker->owner.context,
	                    (struct life_event){.kind = kind, .text = text});
}

static void
write_journal(struct tracker *tracker, enum journal_type type, int64_t time_us)
{
	struct journal_event event = {
		.type = type, .time_us = time_us, .cause = CAUSE_WATCH};

	snprintf(event.detail, sizeof(event.detail), "%s",
	         tracker->cause != NULL ? tracker->cause : "");
	output_note(&tracker->owner.job->output, event);
	if (type == JOURNAL_RELOAD)
		tracker->mended_us = time_us != 0 ? time_us : clock_wall_us();
}

static void
report_death(struct tracker *tracker, struct departure last)
{
	int status = last.how == ENDED_BADLY ? last.wait_status : 0;
	auto_buf struct buf note = {0};

	buf_puts(&note, "its program ");
	if (job_exit_code(status) > 0)
		buf_printf(&note, "exited with code %d", job_exit_code(status));
	else if (WIFSIGNALED(status))
		buf_printf(&note, "was killed by signal %d", WTERMSIG(status));
	else
		buf_puts(&note, "has ended");
	buf_puts(&note, " under its watcher");
	job_note_watched_crash(tracker->owner.job, status);
	tell(tracker, LIFE_PROGRAM_DIED, buf_string(&note));
}

static void
carry_out(struct tracker *tracker, struct reaction_decisions todo)
{
	auto_free char *note = NULL;

	if (todo.outcome == OUTCOME_RELOADING &&
	    tracker->unloaded.paths[0] != NULL) {
		text_replace(&tracker->cause,
		             tracker_short_path(tracker->runtime,
		                                tracker->unloaded.paths[0]));
		if (tracker->unloaded.paths[1] == NULL)
			recent_add(&tracker->loaded,
			           tracker->unloaded.paths[0]);
		recent_clear(&tracker->unloaded);
		free(steal(&tracker->stale));
		free(steal(&tracker->ignored));
	}
	if (todo.stop_ms != 0)
		write_journal(tracker, JOURNAL_STOP,
		              clock_wall_us_at(todo.stop_ms));
	if (todo.reload_ms != 0) {
		write_journal(tracker, JOURNAL_RELOAD,
		              todo.reload_ms == tracker->parted_ms
		                      ? tracker->parted_us
		                      : clock_wall_us_at(todo.reload_ms));
		tracker->reloaded_us = clock_wall_us();
		tracker->fetch.parse_due = true;
	}
	if (todo.settled)
		activity_settle(&tracker->activity);
	switch (todo.outcome) {
	case OUTCOME_NONE:
		break;
	case OUTCOME_RELOADING:
		tell(tracker, LIFE_RELOADING, tracker->cause);
		break;
	case OUTCOME_ALIVE:
		tell(tracker, LIFE_RELOADED, NULL);
		break;
	case OUTCOME_DIED:
		report_death(tracker, todo.departure);
		break;
	case OUTCOME_UNANSWERED:
		note = xasprintf("no good answer since %s changed",
		                 tracker->cause);
		tell(tracker, LIFE_RELOAD_FAILED, note);
		break;
	}
	if (todo.probe)
		lazy_fetch_run(&tracker->fetch);
}

static void
publish(struct tracker *tracker)
{
	const struct reaction_state *state = &tracker->state;

	if (state->stale && state->hold_until_ms == 0)
		text_replace(&tracker->stale, tracker->code_edit);
	if (state->edit.at_ms != 0 && state->expect_until_ms == 0 &&
	    state->latency_ms == 0)
		text_replace(&tracker->ignored, tracker->unloaded.paths[0]);

	unsigned flags = (unsigned)reaction_is_pending(state) |
	                 (unsigned)reaction_is_settling(state) << 1 |
	                 (unsigned)(tracker->stale != NULL) << 2;

	if (flags != tracker->published)
		runtime_changed(tracker->runtime);
	tracker->published = flags;
}

static void
schedule(struct tracker *tracker, int64_t pause_ms)
{
	struct runtime *runtime = tracker->runtime;

	runtime->stepping += (size_t)(pause_ms != 0) - tracker->stepping;
	tracker->stepping = pause_ms != 0;
	/* Many services that start at once share the runner's time. */
	if (tracker->probe_ended || pause_ms != 0)
		callback_after(
			&tracker->timer,
			tracker->probe_ended
				? 0
				: MAX(pause_ms,
		                      2 * (int64_t)runtime->stepping - 1));
	else
		callback_cancel(&tracker->timer);
}

void
tracker_look(struct tracker *tracker)
{
	int64_t from_ms = tracker->activity.sampled_ms;
	uint64_t before = tracker->seen.written_bytes;

	if (tracker->following && tracker->owner.job->keeper != 0)
		activity_sample(&tracker->activity, tracker->owner.job->keeper,
		                tracker->runtime->project->root,
		                &tracker->seen);
	if (tracker->seen.written_bytes > before)
		tracker->last_write = (typeof(tracker->last_write)){
			tracker->seen.written_bytes, from_ms,
			clock_steady_ms()};
}

/* A step may have seen the write before the file was closed. */
bool
tracker_has_written(const struct tracker *tracker, const struct stat *file)
{
	uint64_t size = (uint64_t)file->st_size;
	int64_t at_ms = clock_steady_ms_at(clock_us_of(file->st_mtim));

	return size > 0 &&
	       (size <= tracker->seen.written_bytes ||
	        (size <= tracker->last_write.bytes &&
	         at_ms <= tracker->last_write.to_ms &&
	         at_ms + ACTIVITY_TICK_MS >= tracker->last_write.from_ms));
}

/*
 * The logger may read an old program's last words after the new one has begun.
 * If it has read all, and the new one has not written yet, that parts the two.
 * Returns that moment, or 0.
 */
static int64_t
part_output(struct tracker *tracker)
{
	const struct reaction_state *state = &tracker->state;

	if ((state->edit.at_ms == 0 && !state->episode.reload) ||
	    (tracker->seen.old_gone_ms == 0 &&
	     (tracker->seen.born_ms == 0 || state->episode.replaced)))
		return 0;
	output_drain(&tracker->owner.job->output);

	int64_t now_us = clock_wall_us(), now_ms = clock_steady_ms();

	tracker_look(tracker);
	/* One that has ended meanwhile no longer shows what it wrote. */
	if (tracker->seen.new_wrote ||
	    (tracker->seen.last.started_ms != 0 && !tracker->seen.last.old))
		return 0;
	tracker->parted_us = now_us;
	return tracker->parted_ms = now_ms + 2;
}

/* Whether a process waits for connections to its port, as far as epoll shows.
 */
static bool
is_accepting(const struct tracker *tracker)
{
	uint16_t port = tracker->owner.prober->port;
	const struct listeners *all = port != 0 ? listeners_recent(0) : NULL;
	auto_buf struct buf watches = {0};

	for (size_t i = 0; all != NULL && i < all->count; i++) {
		if (all->items[i].port != port)
			continue;
		if (watches.len == 0)
			activity_read_watches(&tracker->activity, WATCHES_EPOLL,
			                      &watches);
		if (activity_watches(buf_span(&watches),
		                     (ino_t)all->items[i].socket))
			return true;
	}
	return false;
}

/* It changes once the service has turned out to listen. */
static void
note_evidence(struct tracker *tracker)
{
	const struct service_config *config = tracker->owner.life->config;
	bool listens =
		config->port != 0 || tracker->owner.prober->state.by_listener;

	tracker->state.probed_by =
		config->health != NULL || config->ready != NULL
			? PROBED_BY_ANSWER
		: listens ? PROBED_BY_PORT
			  : PROBED_BY_NOTHING;
}

/* A watcher that restarts for any file does so for each line that is logged. */
static void
look_for_loop(struct tracker *tracker)
{
	auto_buf struct buf watches = {0};
	struct stat logs;

	if (tracker->state.edit.at_ms != 0 || tracker->state.episode.reload)
		tracker->unasked_restarts = 0;
	if (tracker->seen.last.started_ms == 0 ||
	    tracker->seen.last.auxiliary ||
	    tracker->seen.last.how == ENDED_BADLY ||
	    ++tracker->unasked_restarts != LOOP_RESTARTS)
		return;
	activity_read_watches(&tracker->activity, WATCHES_INOTIFY, &watches);
	tracker->watches_logs =
		tracker->activity.server == SERVER_OTHER &&
		fstat(tracker->runtime->dir.fd, &logs) == 0 &&
		activity_watches(buf_span(&watches), logs.st_ino);
}

static uint64_t
open_line(const struct output_report *report)
{
	struct span line = span_of(report->last_line);
	uint64_t hash = 1;

	if (!span_ends(line, "...") && !span_ends(line, "…"))
		return 0;
	if (strcasestr(report->last_line, "watching") != NULL ||
	    strcasestr(report->last_line, "listening") != NULL)
		return 0;
	/* Its numbers are times and counts. */
	for (size_t i = 0; i < line.len; i++)
		if (ascii_is(line.data[i], ASCII_LOWER))
			hash = 31 * hash + (uint64_t)line.data[i];
	return hash;
}

static void
step(struct tracker *tracker)
{
	const struct output_report *report = &tracker->owner.job->output.report;
	const struct probe *probe = &tracker->owner.prober->state;
	struct reaction_state *state = &tracker->state;
	auto_buf struct buf watches = {0};

	if (!tracker->following)
		return;
	/* Once it has settled, all its output has to be in the log. */
	if (tracker->probe_ended ||
	    (state->episode.probing && state->probing_ms == 0))
		output_drain(&tracker->owner.job->output);
	tracker_look(tracker);

	int64_t parted_ms = part_output(tracker);

	/* A watcher may begin to watch only after its program has crashed. */
	if (!tracker->uses_inotify &&
	    (tracker->seen.last.started_ms != 0 ||
	     (state->episode.last.substantial && tracker->seen.cpu_us > 0 &&
	      state->episode.last.started_ms >= tracker->seen.newest_ms &&
	      report->last_error_us != 0)))
		tracker->uses_inotify = activity_read_watches(
			&tracker->activity, WATCHES_INOTIFY, &watches);

	note_evidence(tracker);

	look_for_loop(tracker);

	struct reaction_signs signs = {
		.tree = tracker->seen,
		.output_ms = clock_steady_ms_at(report->last_output_us),
		.error_ms = clock_steady_ms_at(report->last_error_us),
		.read_ms = state->edit.at_ms != 0 ? first_read_ms(tracker) : 0,
		.parted_ms = parted_ms,
		.open_line = open_line(report),
		.accepting =
			(state->dead ||
	                 (state->episode.last.started_ms != 0 &&
	                  (state->episode.probing || state->episode.boot))) &&
			is_accepting(tracker),
		.answering = probe->ready_passed && probe->error == NULL,
		.up = tracker->owner.life->phase == PHASE_UP,
		.uses_inotify = tracker->uses_inotify,
		.probe_ended = tracker->probe_ended,
		.probe = tracker->result,
	};
	tracker->seen = (struct activity_change){0};
	tracker->probe_ended = false;

	struct reaction_decisions todo =
		reaction_step(state, &signs, clock_steady_ms());

	carry_out(tracker, todo);
	schedule(tracker, todo.next_ms);
	publish(tracker);
}

static void
on_timer(void *context)
{
	struct tracker *tracker = context;

	/* What it did meanwhile may be for an edit that is still unheard of. */
	if (clock_steady_ms() - tracker->state.stepped_ms >= ACTIVITY_BLIND_MS)
		runtime_notify(tracker->runtime,
		               (struct notice){.kind = NOTICE_JUDGING});
	step(tracker);
}

void
tracker_notice(struct tracker *tracker)
{
	const struct reaction_state *state = &tracker->state;
	bool became_ready = state->episode.warming &&
	                    tracker->owner.life->phase == PHASE_UP;

	/* A dead program may be brought back by other means than an edit. */
	if (tracker->following &&
	    (became_ready || (state->dead && !tracker->stepping)))
		callback_after(&tracker->timer, became_ready ? 0 : 100);
}

void
tracker_tick(struct tracker *tracker)
{
	int64_t now = clock_steady_ms();

	if (tracker->following && !tracker->stepping)
		reaction_idle(
			&tracker->state, activity_skip(&tracker->activity),
			now - MAX(tracker->idle_ms, tracker->state.stepped_ms),
			now);
	tracker->idle_ms = now;
}

void
tracker_recheck(struct tracker *tracker)
{
	enum phase phase = tracker->owner.life->phase;

	if (!tracker->following || phase == PHASE_BOOTING)
		return;
	reaction_want_probe(&tracker->state, clock_steady_ms());
	step(tracker);
}

bool
tracker_names(const struct tracker *tracker, const char *path)
{
	const char *command = tracker->owner.life->config->command;

	return command != NULL && ascii_mentions(command, path_name(path));
}

void
tracker_edited(struct tracker *tracker, const struct file_edit *edits,
               size_t count, int64_t at_ms)
{
	const struct lifecycle *life = tracker->owner.life;
	const struct output_report *report = &tracker->owner.job->output.report;
	bool was_expecting = tracker->state.expect_until_ms != 0;

	if (tracker->dir == NULL || life->config->command == NULL ||
	    life->spawns == 0)
		return;
	note_evidence(tracker);
	edit_effects_take(tracker, edits, count, at_ms,
	                  clock_steady_ms_at(report->last_output_us));
	/* What it has read so far was something else. */
	if (!was_expecting && first_read_ms(tracker) == 0)
		tracker->seen.read_bytes = 0;
	step(tracker);
}

void
tracker_begin(struct tracker *tracker)
{
	const struct service_config *config = tracker->owner.life->config;

	/* An automatic restart clears no errors, unless it brings in an edit.
	 */
	if (tracker->stale != NULL) {
		text_replace(&tracker->cause, tracker->stale);
		if (tracker->owner.life->restarts > 0)
			write_journal(tracker, JOURNAL_RELOAD, 0);
	}
	tracker_end(tracker);
	free(steal(&tracker->stale));
	if (tracker->reloaded_us != 0 && tracker->owner.life->restarts == 0)
		tracker->mended_us = clock_wall_us();
	tracker->reloaded_us = clock_wall_us();
	tracker->unasked_restarts = 0;
	free(tracker->dir);
	tracker->dir = realpath(config->dir != NULL ? config->dir : ".", NULL);
	note_evidence(tracker);
	tracker->state.patience_ms =
		1000 * (int64_t)(config->start_timeout_s != 0
	                                 ? config->start_timeout_s
	                                 : PATIENCE_S);
	tracker->state.noisy = config->ignore_errors.count > 0;
	tracker->following = !config->oneshot;
	if (tracker->following && config->command != NULL) {
		reaction_boot(&tracker->state, clock_steady_ms());
		schedule(tracker, 20);
		publish(tracker);
	}
}

void
tracker_end(struct tracker *tracker)
{
	if (tracker->state.edit.at_ms != 0 && tracker->state.edit.is_its_code)
		text_replace(&tracker->stale, tracker->code_edit);
	tracker->following = tracker->probe_ended = tracker->watches_logs =
		false;
	tracker->seen = (struct activity_change){0};
	reaction_end(&tracker->state);
	activity_clear(&tracker->activity);
	lazy_fetch_cancel(&tracker->fetch);
	tracker->fetch.parse_due = true;
	recent_clear(&tracker->unloaded);
	schedule(tracker, 0);
}

void
tracker_init(struct tracker *tracker, struct runtime *runtime,
             struct tracker_owner owner)
{
	*tracker = (struct tracker){
		.runtime = runtime,
		.owner = owner,
		.timer = callback_make(runtime->loop, on_timer, tracker)};
	activity_init(&tracker->activity, tracker->timer);
	lazy_fetch_init(&tracker->fetch, &runtime->jobs, owner.prober,
	                owner.job);
}

void
tracker_free(struct tracker *tracker)
{
	tracker_end(tracker);
	recent_clear(&tracker->loaded);
	lazy_fetch_free(&tracker->fetch);
	callback_free(&tracker->timer);
	free(tracker->dir);
	free(tracker->cause);
	free(tracker->code_edit);
	free(tracker->stale);
	free(tracker->ignored);
}
