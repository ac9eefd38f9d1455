#include "runner/edits/reaction.h"

#include <sys/param.h>

#define STEP_MS 20
#define HURRIED_STEP_MS 3

/* So young a program is looked at each millisecond. */
#define QUICK_START_MS 50

/* How long after an edit a reload may begin. Pollers take up to 2 s. */
#define EXPECT_MS 2500
#define LATENCY_MAX_MS 5000
#define MOMENT_MS 150
#define POLL_PERIOD_MAX_MS 2200
#define LATE_RELOAD_MS 60000 /* behind another service's build */

#define QUIET_MS 250
#define QUIET_WORK_US 20000
#define HEAVY_LOAD 300 /* of 1000: it is runnable much of the time anyway */

/* How long output alone keeps an episode going. */
#define CHATTER_MS 500
#define BOOT_OUTPUT_MS 2000
#define OUTPUT_MS 8000

/* How long processor use alone keeps a start going. */
#define PROBED_BOOT_WORK_MS 5000
#define BOOT_WORK_MS 30000

#define RESPAWN_MS 1500    /* from the old program's end to the new one */
#define FIRST_WORD_MS 5000 /* from there to its first output */
#define BANNER_MS 30       /* output that soon is the watcher's */
#define PAUSE_MS 10000     /* of a build that has more to come */
#define TALK_MS 60000
#define BAD_ANSWER_MS 5000
#define SLOW_PROBE_MS 900
#define LINGER_MS 500
#define FRESH_MS 100

/* So many crashes, over so long, are a loop that will not end. */
#define LOOP_CRASHES 4
#define LOOP_MS 2000

static int64_t
idle_load(const struct reaction_state *reaction)
{
	return MIN(reaction->idle_load[0], reaction->idle_load[1]);
}

void
reaction_idle(struct reaction_state *reaction, int64_t cpu_us,
              int64_t period_ms, int64_t now_ms)
{
	reaction->idle_load[1] = reaction->idle_load[0];
	reaction->idle_load[0] = cpu_us / MAX(period_ms, 1);
	if (cpu_us > 0)
		reaction->worked_ms = now_ms;
}

void
reaction_end(struct reaction_state *reaction)
{
	*reaction =
		(struct reaction_state){.probed_by = reaction->probed_by,
	                                .noisy = reaction->noisy,
	                                .patience_ms = reaction->patience_ms,
	                                .latency_ms = reaction->latency_ms};
}

static void
begin_episode(struct reaction_state *reaction, int64_t errors_from_ms,
              int64_t now_ms)
{
	reaction->episode = (struct episode){.begun_ms = now_ms,
	                                     .chatty = reaction->episode.chatty,
	                                     .errors_from_ms = errors_from_ms,
	                                     .news_ms = now_ms,
	                                     .strong_ms = now_ms,
	                                     .active_ms = now_ms};
}

void
reaction_boot(struct reaction_state *reaction, int64_t now_ms)
{
	reaction_end(reaction);
	begin_episode(reaction, now_ms, now_ms);
	reaction->episode.boot = true;
	reaction->episode.warming = reaction->probed_by != PROBED_BY_ANSWER;
	reaction->worked_ms = reaction->stepped_ms = now_ms;
}

/* A poller's pace varies, so only that of a notified watcher is trusted. */
static int64_t
hold_for(const struct reaction_state *reaction, enum edit_reach reach)
{
	int64_t latency_ms = reaction->latency_ms;

	if (reach == REACH_NONE)
		return 0;
	if (reach == REACH_UNLIKELY)
		return MOMENT_MS;
	if (reach == REACH_NOTIFIED && latency_ms > 0)
		return latency_ms + MIN(2 * latency_ms, 1000) + 300;
	return MAX(EXPECT_MS, latency_ms + 300);
}

void
reaction_edited(struct reaction_state *reaction, struct reaction_edit edit,
                int64_t output_ms)
{
	int64_t at = edit.at_ms;

	/* A program that is still starting reads and prints much anyway. */
	edit.is_data |= reaction->episode.boot && !reaction->episode.rested &&
	                edit.reach != REACH_NOTIFIED;
	/* Edits that it has yet to react to count as one, from the first on. */
	if (reaction->edit.at_ms != 0 && reaction->expect_until_ms != 0) {
		edit.at_ms = reaction->edit.at_ms;
		edit.size = MIN(edit.size, reaction->edit.size);
		edit.is_its_code |= reaction->edit.is_its_code;
		edit.is_loaded |= reaction->edit.is_loaded;
		edit.is_data &= reaction->edit.is_data;
		edit.needs_work &= reaction->edit.needs_work;
		edit.on_request |= reaction->edit.on_request;
	} else {
		reaction->read_bytes = 0;
		reaction->worked = false;
		reaction->overlapped = false;
	}
	reaction->hold_until_ms = MAX(
		reaction->hold_until_ms,
		edit.reach != REACH_NONE ? at + hold_for(reaction, edit.reach)
					 : 0);
	if (reaction->expect_until_ms != 0)
		edit.reach = MAX(edit.reach, reaction->edit.reach);
	reaction->edit = edit;
	reaction->last_edit_ms = at;
	reaction->expect_until_ms =
		MAX(at + EXPECT_MS, reaction->hold_until_ms);
	reaction->edit_work_us = 0;
	reaction->nudged = false;
	reaction->probed_ms = 0;
	if (reaction->episode.begun_ms != 0)
		reaction->overlapped = true;
	else
		reaction->episode.chatty = at - output_ms < QUIET_MS;
}

bool
reaction_is_talkative(const struct reaction_state *reaction, int64_t output_ms,
                      int64_t now_ms)
{
	const struct episode *episode = &reaction->episode;

	if (now_ms - output_ms >= TALK_MS)
		return false;
	if (episode->begun_ms == 0)
		return output_ms > reaction->settled_ms;
	return episode->boot && now_ms - output_ms < QUIET_MS &&
	       output_ms - episode->begun_ms >= BOOT_OUTPUT_MS / 2;
}

void
reaction_want_probe(struct reaction_state *reaction, int64_t now_ms)
{
	reaction->probe_wanted |= reaction->probed_ms == 0 ||
	                          now_ms - reaction->probed_ms > FRESH_MS;
}

/* One call of reaction_step(). */
struct reaction_turn {
	struct reaction_state *reaction;
	struct episode *episode;
	const struct reaction_signs *signs;
	int64_t now_ms;
	int64_t work_us; /* beyond what it does when idle; may be negative */
	bool runnable;
	struct reaction_decisions out;
};

/* Time spent waiting for a processor counts, or a busy machine would look
 * quiet. */
static void
measure_work(struct reaction_turn *turn)
{
	struct reaction_state *reaction = turn->reaction;
	const struct activity_change *tree = &turn->signs->tree;
	int64_t period_ms = turn->now_ms - reaction->stepped_ms;

	turn->runnable = tree->runnable && idle_load(reaction) < HEAVY_LOAD;
	turn->work_us =
		turn->runnable && reaction->was_runnable
			? MAX(tree->cpu_us, MIN(period_ms, QUIET_MS) * 1000)
			: tree->cpu_us;
	turn->work_us -= 2 * idle_load(reaction) * period_ms;
	if (tree->cpu_us > 0)
		reaction->worked_ms = turn->now_ms;
	reaction->was_runnable = turn->runnable;
	reaction->stepped_ms = turn->now_ms;
}

static bool
has_read_the_edit(const struct reaction_turn *turn)
{
	return turn->signs->read_ms != 0 &&
	       turn->reaction->read_bytes >= turn->reaction->edit.size;
}

/*
 * With no sign of a watcher, a new process may only be a script's next step. It
 * then counts for a file that is not its code only once that has been read.
 */
static bool
has_new_program(const struct reaction_turn *turn, bool stopped)
{
	const struct reaction_state *reaction = turn->reaction;
	const struct reaction_edit *edit = &reaction->edit;
	int64_t born_ms = turn->signs->tree.born_ms;

	if (edit->reach != REACH_NOTIFIED && reaction->latency_ms == 0 &&
	    !reaction->dead && !edit->is_its_code) {
		if (edit->size == 0 || !has_read_the_edit(turn))
			return false;
		born_ms = stopped ? turn->signs->tree.newest_ms : born_ms;
	}
	return born_ms != 0 && born_ms + ACTIVITY_TICK_MS >= edit->at_ms;
}

/*
 * A reload makes the errors before it earlier ones, so chatter must not pass
 * for one. Output counts only if the service has also read the file.
 */
static bool
shows_reload(const struct reaction_turn *turn)
{
	const struct reaction_state *reaction = turn->reaction;
	const struct reaction_edit *edit = &reaction->edit;
	bool stopped = turn->episode->old_gone_ms >= edit->at_ms;
	bool born = has_new_program(turn, stopped);

	if (edit->at_ms == 0 || turn->now_ms - edit->at_ms > LATE_RELOAD_MS)
		return false;
	if (reaction->expect_until_ms == 0)
		return born && stopped &&
		       turn->episode->last.how != ENDED_BADLY;
	if (edit->requested ||
	    (stopped && (born || edit->reach == REACH_NOTIFIED ||
	                 reaction->latency_ms > 0)))
		return true;
	if (born && !turn->episode->boot &&
	    (edit->reach == REACH_NOTIFIED || has_read_the_edit(turn) ||
	     reaction->dead))
		return true;
	return !edit->is_data && (!edit->needs_work || reaction->worked) &&
	       turn->signs->output_ms >= edit->at_ms && has_read_the_edit(turn);
}

static void
begin_reload(struct reaction_turn *turn)
{
	struct reaction_state *reaction = turn->reaction;
	struct episode before = *turn->episode;
	int64_t edit_ms = reaction->edit.at_ms;

	/* What it printed until it read the file was of the edit before. */
	turn->out.reload_ms = reaction->overlapped
	                              ? MAX(edit_ms, turn->signs->read_ms)
	                              : edit_ms;
	turn->out.outcome = OUTCOME_RELOADING;
	if (!reaction->overlapped) {
		reaction->latency_ms =
			MAX(reaction->latency_ms,
		            MIN(turn->now_ms - edit_ms + 1, LATENCY_MAX_MS));
		reaction->hold_until_ms = reaction->expect_until_ms = 0;
	}
	begin_episode(reaction, turn->out.reload_ms, turn->now_ms);
	turn->episode->reload = true;
	turn->episode->edit_ms = edit_ms;
	if (before.old_gone_ms >= edit_ms) {
		turn->episode->old_gone_ms = before.old_gone_ms;
		turn->episode->parted_ms = before.parted_ms;
		turn->episode->last = before.last;
	}
	reaction->edit.at_ms = 0;
	reaction->stale = reaction->looping = false;
}

static void
note_departures(struct reaction_turn *turn)
{
	const struct activity_change *tree = &turn->signs->tree;
	struct episode *episode = turn->episode;

	/* Its last words come first, and the news of its end may be late. */
	if (episode->begun_ms == 0 &&
	    (tree->old_gone_ms != 0 ||
	     (tree->born_ms != 0 && turn->reaction->dead)))
		begin_episode(turn->reaction, turn->now_ms - 1000,
		              turn->now_ms);
	if (episode->begun_ms == 0)
		return;
	episode->parted_ms = MAX(episode->parted_ms, turn->signs->parted_ms);
	if (tree->old_gone_ms != 0)
		episode->old_gone_ms = tree->old_gone_ms;
	episode->crashes +=
		tree->last.started_ms > episode->last.started_ms &&
		!tree->last.old &&
		(!tree->last.auxiliary || turn->reaction->latency_ms > 0) &&
		tree->last.how != ENDED_WELL &&
		turn->signs->error_ms >= tree->last.started_ms;
	if (tree->last.started_ms != 0 &&
	    tree->last.started_ms >= episode->last.started_ms)
		episode->last = tree->last;
	/* Its parent may only have been slow to reap it. */
	episode->last.zombie &= tree->zombies > 0;
}

/*
 * What a program prints as its watcher stops it is no error. But if a build ran
 * before that, the build's errors have to stand.
 */
static void
note_replacement(struct reaction_turn *turn)
{
	struct episode *episode = turn->episode;
	int64_t born_ms = turn->signs->tree.born_ms;

	if (!episode->reload || episode->replaced || born_ms == 0)
		return;
	episode->built |= episode->old_gone_ms == 0 && !turn->reaction->dead;
	if (episode->built)
		return;
	episode->replaced = true;
	/* A start time is rounded down to a tick. */
	episode->errors_from_ms = MAX(episode->errors_from_ms,
	                              MIN(MAX(episode->old_gone_ms, born_ms),
	                                  born_ms + ACTIVITY_TICK_MS - 1));
	episode->errors_from_ms =
		MAX(episode->errors_from_ms, episode->parted_ms);
	turn->out.stop_ms = episode->edit_ms;
	turn->out.reload_ms = episode->errors_from_ms;
}

static void
expect(struct reaction_turn *turn)
{
	struct reaction_state *reaction = turn->reaction;
	const struct reaction_edit *edit = &reaction->edit;
	int64_t now = turn->now_ms;

	if (reaction->expect_until_ms == 0)
		return;
	/* A slow build may print nothing until it is done. */
	reaction->edit_work_us = MAX(0, reaction->edit_work_us + turn->work_us);
	reaction->worked |= reaction->edit_work_us > QUIET_WORK_US;
	if (edit->at_ms != 0 && now - edit->at_ms < reaction->patience_ms &&
	    edit->reach >= REACH_POLLED &&
	    (reaction->edit_work_us > QUIET_WORK_US ||
	     (reaction->nudged && reaction->probing_ms != 0))) {
		reaction->edit_work_us = 0;
		reaction->hold_until_ms = MAX(
			reaction->hold_until_ms,
			has_read_the_edit(turn) || edit->reach == REACH_NOTIFIED
				? now + QUIET_MS
				: 0);
		reaction->expect_until_ms =
			MAX(reaction->expect_until_ms, reaction->hold_until_ms);
	}
	/* A script may sleep before it builds. */
	if (edit->at_ms != 0 && edit->reach >= REACH_POLLED &&
	    turn->episode->begun_ms == 0 && now - edit->at_ms < PAUSE_MS &&
	    turn->signs->tree.sleeps > reaction->sleep_count &&
	    turn->signs->tree.slept_ms + ACTIVITY_TICK_MS >= edit->at_ms)
		reaction->hold_until_ms = reaction->expect_until_ms =
			MAX(reaction->expect_until_ms, now + QUIET_MS);
	if (edit->at_ms != 0 && edit->on_request && !reaction->nudged &&
	    reaction->probing_ms == 0 && now - edit->at_ms >= MOMENT_MS)
		reaction->nudged = turn->out.probe = true;

	/* One that never wakes up cannot be polling. */
	bool asleep = edit->reach == REACH_POLLED && !edit->elsewhere &&
	              reaction->latency_ms == 0 &&
	              now - reaction->worked_ms > POLL_PERIOD_MAX_MS &&
	              now - reaction->last_edit_ms >= MOMENT_MS;

	if (now >= reaction->hold_until_ms || asleep) {
		reaction->hold_until_ms = 0;
		reaction->stale |=
			edit->at_ms != 0 &&
			(edit->is_loaded ||
		         (edit->is_its_code && reaction->latency_ms == 0));
	}
	if (now >= reaction->expect_until_ms)
		reaction->expect_until_ms = 0;
}

static void
note_activity(struct reaction_turn *turn)
{
	const struct reaction_signs *signs = turn->signs;
	const struct reaction_state *reaction = turn->reaction;
	struct episode *episode = turn->episode;
	int64_t now = turn->now_ms;
	int64_t output_limit = episode->chatty ? CHATTER_MS
	                       : episode->boot ? BOOT_OUTPUT_MS
	                                       : OUTPUT_MS;
	int64_t work_limit =
		!episode->boot ? reaction->patience_ms
		: signs->up && reaction->probed_by != PROBED_BY_NOTHING
			? PROBED_BOOT_WORK_MS
			: BOOT_WORK_MS;
	bool changed =
		signs->tree.born_ms != 0 || signs->tree.last.started_ms != 0;
	int64_t news_ms = changed ? now : signs->output_ms;

	episode->work_us = MAX(0, episode->work_us + turn->work_us);
	if (episode->work_us > QUIET_WORK_US &&
	    now - episode->begun_ms < work_limit) {
		episode->active_ms = episode->strong_ms = now;
		episode->work_us = 0;
	}
	if (signs->tree.old_gone_ms != 0)
		episode->strong_ms = now;
	/* A probe's line in an access log is no news. */
	if (!changed && episode->answered_ms != 0 &&
	    news_ms <= episode->answered_ms + 2 * STEP_MS)
		news_ms = 0;
	if (news_ms > episode->news_ms &&
	    news_ms - episode->strong_ms < output_limit)
		episode->active_ms =
			MAX(episode->active_ms, episode->news_ms = news_ms);
	if (now - episode->begun_ms >= work_limit)
		turn->runnable = false;
}

static bool
has_errors(const struct reaction_turn *turn)
{
	return turn->signs->error_ms >= turn->episode->errors_from_ms;
}

/* Whether a process has ended that nothing has taken the place of. */
static bool
lacks_a_process(const struct reaction_turn *turn)
{
	const struct activity_change *tree = &turn->signs->tree;
	const struct departure *last = &turn->episode->last;
	size_t expected = turn->reaction->process_count;

	if (last->started_ms == 0 || turn->signs->accepting ||
	    tree->newest_ms > last->started_ms)
		return false;
	/* As it starts, any program may run a helper that fails. */
	if (expected == 0)
		return last->zombie || turn->reaction->dead ||
		       (turn->signs->uses_inotify && last->substantial);
	return tree->count < expected;
}

static bool
has_died(const struct reaction_turn *turn, bool answers)
{
	const struct episode *episode = turn->episode;
	const struct departure *last = &episode->last;
	/* However the old program ended in a reload, it was told to. */
	enum departure_kind how =
		episode->reload && last->old ? ENDED_SOMEHOW : last->how;
	bool failed = how == ENDED_BADLY ||
	              (how == ENDED_SOMEHOW && has_errors(turn));

	/* With no port to ask, and no sign of a watcher, it was a helper. */
	if (!lacks_a_process(turn) ||
	    (last->auxiliary && turn->reaction->latency_ms == 0 &&
	     turn->reaction->probed_by == PROBED_BY_NOTHING))
		return false;
	if (last->zombie && how == ENDED_BADLY &&
	    (answers || !episode->refused))
		return !(answers &&
		         turn->reaction->probed_by == PROBED_BY_ANSWER);
	if (turn->reaction->probed_by == PROBED_BY_NOTHING)
		return failed && (has_errors(turn) || !episode->boot);
	/* Without a sign of a watcher, a closed port is left to the probe. */
	if (!answers)
		return (failed || !episode->boot) &&
		       (turn->signs->uses_inotify ||
		        turn->reaction->latency_ms > 0);
	return turn->reaction->probed_by == PROBED_BY_PORT && failed &&
	       has_errors(turn);
}

/*
 * A build may wait, silent and idle, for a timer or for the network. It shows
 * in a process that has yet to print, or in a line such as "Building...".
 */
static bool
is_pausing(const struct reaction_turn *turn)
{
	const struct reaction_state *reaction = turn->reaction;
	const struct reaction_signs *signs = turn->signs;
	const struct activity_change *tree = &signs->tree;

	if (!turn->episode->reload || has_errors(turn) ||
	    turn->now_ms - turn->episode->active_ms >= PAUSE_MS)
		return false;
	if (tree->sleeps > reaction->sleep_count &&
	    signs->output_ms < tree->slept_ms + QUIET_MS &&
	    tree->slept_ms + ACTIVITY_TICK_MS >= turn->episode->edit_ms &&
	    tree->newest_ms < tree->slept_ms + QUIET_MS)
		return true;
	if (turn->episode->replaced)
		return false;
	return (signs->open_line != 0 &&
	        signs->open_line != reaction->resting_line) ||
	       (reaction->process_count > 0 &&
	        reaction->probed_by == PROBED_BY_NOTHING &&
	        tree->count > reaction->process_count &&
	        signs->output_ms < tree->newest_ms + BANNER_MS);
}

/* Whether a quiet service has more to come, going by how it began before. */
static bool
is_between_programs(const struct reaction_turn *turn)
{
	const struct reaction_state *reaction = turn->reaction;
	const struct episode *episode = turn->episode;
	int64_t newest_ms = turn->signs->tree.newest_ms;

	if (!episode->reload || has_errors(turn))
		return false;
	if (episode->last.old && lacks_a_process(turn))
		return turn->now_ms - episode->old_gone_ms < RESPAWN_MS;
	return reaction->speaks && reaction->probed_by != PROBED_BY_ANSWER &&
	       !episode->refused &&
	       newest_ms + ACTIVITY_TICK_MS >= episode->edit_ms &&
	       turn->signs->output_ms <
	               newest_ms +
	                       (turn->signs->tree.new_wrote ? 0 : BANNER_MS) &&
	       turn->now_ms - newest_ms < FIRST_WORD_MS;
}

static void
end_episode(struct reaction_turn *turn, enum reaction_outcome outcome)
{
	struct reaction_state *reaction = turn->reaction;
	const struct reaction_signs *signs = turn->signs;
	bool revived = turn->episode->reload ||
	               signs->tree.newest_ms + ACTIVITY_TICK_MS >=
	                       turn->episode->errors_from_ms;

	if (outcome == OUTCOME_ALIVE && reaction->dead && !revived)
		outcome = OUTCOME_NONE;
	if (outcome == OUTCOME_ALIVE && !has_errors(turn)) {
		reaction->speaks =
			signs->output_ms > signs->tree.newest_ms + BANNER_MS;
		reaction->resting_line = signs->open_line;
	}
	reaction->sleep_count = signs->tree.sleeps;
	reaction->settled_ms = turn->now_ms;
	if (outcome == OUTCOME_ALIVE &&
	    (!has_errors(turn) || reaction->process_count == 0))
		reaction->process_count = signs->tree.count;
	reaction->looping = false;
	if (outcome != OUTCOME_NONE)
		reaction->dead = outcome == OUTCOME_DIED;
	if (outcome == OUTCOME_DIED)
		reaction->died_unanswered =
			reaction->probed_by != PROBED_BY_NOTHING &&
			!signs->answering;
	turn->out.outcome = outcome;
	turn->out.departure = turn->episode->last;
	turn->out.settled = true;
	*turn->episode = (struct episode){0};
	/* The watcher may have queued another round for an edit that
	 * overlapped. */
	if (reaction->overlapped && reaction->edit.at_ms == 0 &&
	    reaction->expect_until_ms != 0)
		reaction->edit =
			(struct reaction_edit){.at_ms = turn->now_ms,
		                               .size = UINT64_MAX,
		                               .reach = REACH_NOTIFIED};
	reaction->overlapped = false;
}

static void
judge_miss(struct reaction_turn *turn)
{
	struct episode *episode = turn->episode;
	bool refused = turn->signs->probe == CHECK_REFUSED;
	int64_t now = turn->now_ms;

	episode->refused |= refused;
	episode->answered_ms = refused ? 0 : now;
	if (has_died(turn, false))
		end_episode(turn, OUTCOME_DIED);
	else if (!episode->reload)
		end_episode(turn, OUTCOME_NONE);
	else if ((has_errors(turn) &&
	          (!turn->reaction->noisy ||
	           now - episode->active_ms >= BAD_ANSWER_MS)) ||
	         (refused ? now - episode->begun_ms >=
	                            turn->reaction->patience_ms
	                  : now - episode->active_ms >= BAD_ANSWER_MS))
		end_episode(turn, OUTCOME_UNANSWERED);
	else
		episode->probe_due_ms =
			now + (refused ? 2 * STEP_MS : QUIET_MS + STEP_MS);
}

/* A start has a probe of its own, and may be long in opening its port. */
static void
judge_boot(struct reaction_turn *turn)
{
	bool up = turn->signs->up;

	if (has_died(turn, up))
		end_episode(turn, OUTCOME_DIED);
	else if (up || turn->reaction->probed_by == PROBED_BY_NOTHING)
		end_episode(turn, OUTCOME_ALIVE);
	else if (has_errors(turn) || turn->now_ms - turn->episode->begun_ms >=
	                                     turn->reaction->patience_ms)
		end_episode(turn, OUTCOME_NONE);
}

static void
advance_episode(struct reaction_turn *turn)
{
	struct reaction_state *reaction = turn->reaction;
	struct episode *episode = turn->episode;
	const struct reaction_signs *signs = turn->signs;

	if (!reaction->looping && episode->crashes >= LOOP_CRASHES &&
	    turn->now_ms - episode->begun_ms >= LOOP_MS) {
		end_episode(turn, OUTCOME_DIED);
		reaction->looping = true;
		return;
	}
	/* The work and the output that our own probe causes are not counted. */
	episode->probing &=
		signs->tree.born_ms == 0 && signs->tree.last.started_ms == 0;
	/* A server may log a request after it has answered it. */
	if (episode->probing &&
	    (reaction->probing_ms != 0 ||
	     (turn->runnable &&
	      turn->now_ms - reaction->probed_ms < LINGER_MS)))
		return;
	if (episode->probing) {
		episode->probing = false;
		/* It timed out on a server that is still compiling. */
		if (reaction->probe_missed && reaction->probe_was_slow &&
		    turn->work_us > 0 && turn->runnable &&
		    turn->now_ms - episode->begun_ms < reaction->patience_ms)
			episode->active_ms = turn->now_ms;
		else if (reaction->probe_missed)
			judge_miss(turn);
		else
			end_episode(turn, has_died(turn, true) ? OUTCOME_DIED
			                                       : OUTCOME_ALIVE);
		return;
	}
	note_activity(turn);
	episode->rested |= signs->up && !turn->runnable;
	if (signs->up &&
	    ((!turn->runnable && !lacks_a_process(turn)) ||
	     turn->now_ms - episode->begun_ms >= PROBED_BOOT_WORK_MS))
		episode->warming = false;
	if (turn->now_ms - episode->active_ms < QUIET_MS || turn->runnable ||
	    is_between_programs(turn))
		return;

	/* A look may catch a pause ended, and what follows it not yet begun. */
	bool was_pausing = episode->pausing;

	episode->pausing = is_pausing(turn);
	if (was_pausing || episode->pausing)
		return;
	if (episode->boot)
		judge_boot(turn);
	else if (reaction->probing_ms == 0 &&
	         turn->now_ms >= episode->probe_due_ms)
		episode->probing = turn->out.probe = true;
}

static void
note_probe(struct reaction_turn *turn)
{
	struct reaction_state *reaction = turn->reaction;
	bool missed = turn->signs->probe == CHECK_REFUSED ||
	              turn->signs->probe == CHECK_FAILED;
	bool asked = reaction->probe_wanted && turn->episode->begun_ms == 0 &&
	             reaction->hold_until_ms == 0;

	reaction->probe_was_slow =
		turn->now_ms - reaction->probing_ms >= SLOW_PROBE_MS;
	reaction->probing_ms = 0;
	reaction->probed_ms = turn->now_ms;
	reaction->probe_missed = missed;
	if (!asked)
		return;
	reaction->probe_wanted = false;
	/* The reason may be logged after the answer. */
	if (turn->signs->probe == CHECK_FAILED)
		begin_episode(reaction, turn->now_ms, turn->now_ms);
}

struct reaction_decisions
reaction_step(struct reaction_state *reaction,
              const struct reaction_signs *signs, int64_t now_ms)
{
	struct reaction_turn turn = {.reaction = reaction,
	                             .episode = &reaction->episode,
	                             .signs = signs,
	                             .now_ms = now_ms};

	bool was_probing = reaction->episode.probing;

	measure_work(&turn);
	reaction->read_bytes += signs->tree.read_bytes;
	if (signs->probe_ended)
		note_probe(&turn);
	note_departures(&turn);
	if (shows_reload(&turn)) {
		begin_reload(&turn);
		note_departures(&turn);
	}
	note_replacement(&turn);
	expect(&turn);
	if (turn.episode->begun_ms != 0)
		advance_episode(&turn);
	else if (reaction->dead &&
	         (signs->accepting ||
	          (reaction->died_unanswered && signs->answering))) {
		/* What ended was only a helper. */
		reaction->dead = false;
		turn.out.outcome = OUTCOME_ALIVE;
	}
	if (turn.out.settled && was_probing)
		reaction->probe_wanted = false;
	if (reaction->probe_wanted && turn.episode->begun_ms == 0 &&
	    reaction->hold_until_ms == 0 && reaction->probing_ms == 0)
		turn.out.probe = true;
	if (turn.out.probe)
		reaction->probing_ms = now_ms;
	if (turn.episode->warming && signs->up)
		turn.out.next_ms =
			now_ms - turn.episode->begun_ms < QUICK_START_MS
				? 1
				: HURRIED_STEP_MS;
	else if (turn.episode->begun_ms != 0 || reaction->expect_until_ms != 0)
		turn.out.next_ms = STEP_MS;
	return turn.out;
}

bool
reaction_is_pending(const struct reaction_state *reaction)
{
	const struct episode *episode = &reaction->episode;

	return reaction->hold_until_ms != 0 || episode->warming ||
	       (episode->begun_ms != 0 && !episode->boot && !reaction->looping);
}

bool
reaction_is_settling(const struct reaction_state *reaction)
{
	return reaction_is_pending(reaction) ||
	       (!reaction->looping &&
	        (reaction->episode.begun_ms != 0 || reaction->probe_wanted));
}
