#include "log/store/timeline.h"
#include "atlas/base/clock.h"
#include "atlas/log/line.h"
#include "atlas/status/status.h"
#include "log/store/block_index.h"
#include "log/store/times.h"

#include <sys/param.h>

/* How far back a line without a stamp looks for one. */
#define INHERIT_BYTES LOG_BLOCK

static struct span
prefix_at(struct log_file *log, size_t offset)
{
	return log_read(log, &log->view, offset, offset + LINE_PREFIX_LEN);
}

/* NULL unless the log has marks, and its first line bears them out. */
static struct times *
times_of(struct log_file *log)
{
	struct time_mark first;

	if (log->times_checked)
		return log->times;
	if (!log->times_probed)
		log->times = times_open(log->project, log->stem, log->run.id);
	log->times_probed = log->times_checked = true;
	if (log->times != NULL &&
	    (!times_after(log->times, 0, &first) ||
	     !times_agree(log->times, first, prefix_at(log, first.offset))))
		times_close(&log->times);
	return log->times;
}

static bool
marked_time(struct log_file *log, size_t offset, struct log_time *time)
{
	struct times *times = times_of(log);
	struct time_mark mark;

	if (times == NULL || !times_before(times, offset, &mark) ||
	    !times_agree(times, mark, prefix_at(log, offset)))
		return false;
	*time = mark.time;
	return true;
}

/* Some clients start a server without the TZ that the runner has. */
static int32_t
skew_of(struct log_file *log)
{
	struct log_zone *zone = log->zone;
	struct time_mark last;

	if (times_of(log) != NULL && times_before(log->times, log->size, &last))
		return last.time.zone_s -
		       (int32_t)date_offset(last.time.us / US_PER_S);
	if (zone == NULL || zone->known)
		return zone != NULL ? zone->skew_s : 0;

	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};

	if (status_read(log->project, &status, &err) &&
	    status.utc_offset_s > -DAY_S && status.utc_offset_s < DAY_S)
		zone->skew_s = (int32_t)(status.utc_offset_s -
		                         date_offset(status.updated_at));
	zone->known = true;
	return zone->skew_s;
}

/* The kernel dates a file by a clock that lags, so a second is added. */
struct timeline
timeline_begin(struct log_file *log)
{
	struct timeline timeline = {.log = log,
	                            .offset = log->size,
	                            .time_us = (log->written_s + 2) * US_PER_S -
	                                       1};
	struct time_mark last;

	if (log->times != NULL && times_before(log->times, log->size, &last) &&
	    last.time.us > timeline.time_us)
		timeline.time_us = last.time.us;
	return timeline;
}

int64_t
timeline_time(const struct timeline *timeline)
{
	return timeline->time_us;
}

/* Only stamps can show a clock that was set back as going forward. */
int64_t
timeline_bound(const struct timeline *timeline)
{
	bool rough = timeline->walking || timeline->log->run.foreign;

	return timeline->time_us + (rough ? DATE_SLACK_S * US_PER_S : 0);
}

static void
jump(struct timeline *timeline, size_t offset, int64_t time_us)
{
	*timeline = (struct timeline){
		.log = timeline->log, .offset = offset, .time_us = time_us};
}

static void
jump_to_mark(struct timeline *timeline, size_t offset)
{
	struct time_mark mark;

	if (times_of(timeline->log) != NULL &&
	    times_after(timeline->log->times, offset, &mark) &&
	    mark.offset < timeline->offset)
		jump(timeline, mark.offset, mark.time.us);
}

static void
step(struct timeline *timeline, int second)
{
	struct log_file *log = timeline->log;

	if (!timeline->walking)
		timeline->dater = dater_begin(
			MIN(timeline->time_us / US_PER_S, log->written_s),
			skew_of(log));
	timeline->walking = true;
	timeline->time_us = dater_step(&timeline->dater, second) * US_PER_S;
}

/* Passes the line before the offset, unless that starts below limit. */
static void
pass_line(struct timeline *timeline, size_t limit)
{
	struct log_file *log = timeline->log;
	size_t start = log_line_start_from(log, limit, timeline->offset - 1);

	if (start < limit) {
		timeline->offset = limit;
		timeline->stamped = false;
		return;
	}

	int second = log_stamp(prefix_at(log, start));

	timeline->offset = start;
	timeline->stamped = second >= 0;
	if (timeline->stamped)
		step(timeline, second);
}

/* Within a steady block, only the stamps at its ends can change the day. */
static void
skip_steady(struct timeline *timeline, const struct block *block, size_t to)
{
	bool entering = timeline->offset % LOG_BLOCK == 0 ||
	                timeline->offset == timeline->log->size;

	if (entering && block->last != BLOCK_UNSTAMPED)
		step(timeline, block->last);
	if (to % LOG_BLOCK == 0 && block->first != BLOCK_UNSTAMPED)
		step(timeline, block->first);
	timeline->offset = to;
	timeline->stamped = false;
}

static void
walk(struct timeline *timeline, size_t offset, bool quickly)
{
	const struct block *blocks = index_blocks(timeline->log);

	while (timeline->offset > offset && !timeline->log->changed) {
		size_t block = (timeline->offset - 1) / LOG_BLOCK;
		size_t start = block * LOG_BLOCK;
		size_t to = start > offset ? start : offset;

		if (blocks[block].steady)
			skip_steady(timeline, &blocks[block], to);
		else if (quickly)
			return;
		else
			pass_line(timeline, to);
	}
}

void
timeline_pass(struct timeline *timeline, size_t offset, bool quickly)
{
	if (offset >= timeline->offset)
		return;
	if (times_of(timeline->log) != NULL)
		jump_to_mark(timeline, offset);
	else
		walk(timeline, offset, quickly);
}

int64_t
timeline_date(struct timeline *timeline, size_t offset)
{
	struct log_time marked;

	if (marked_time(timeline->log, offset, &marked)) {
		jump(timeline, offset, marked.us);
		return marked.us;
	}
	jump_to_mark(timeline, offset + 1);
	walk(timeline, offset + 1, false);
	while (timeline->offset > 0 && !timeline->log->changed &&
	       (timeline->offset > offset ||
	        (!timeline->stamped &&
	         offset - timeline->offset < INHERIT_BYTES)))
		pass_line(timeline, 0);
	/* With no stamp at all, it is as old as the file. */
	if (!timeline->walking)
		timeline->time_us = MIN(timeline->time_us,
		                        timeline->log->written_s * US_PER_S);
	return timeline->time_us;
}

struct log_time
timeline_near(struct log_file *log, size_t offset, size_t known,
              int64_t known_us)
{
	struct log_time marked;

	if (marked_time(log, offset, &marked))
		return marked;

	int64_t time = known_us / US_PER_S;
	int second = offset == known ? -1 : log_stamp(prefix_at(log, offset));
	int32_t skew_s = skew_of(log);

	if (second >= 0) {
		/* Back from the known line, or from a day after it. */
		struct dater dater = dater_begin(
			offset < known ? time : time + DAY_S - 2 * DATE_SLACK_S,
			skew_s);

		time = dater_step(&dater, second);
	}
	return (struct log_time){.us = time * US_PER_S,
	                         .zone_s = (int32_t)date_offset(time) + skew_s};
}

int64_t
timeline_start(struct log_file *log)
{
	struct log_time first;

	return marked_time(log, 0, &first) ? first.us
	                                   : timeline_begin(log).time_us;
}

size_t
timeline_offset_since(struct log_file *log, int64_t since_us)
{
	struct time_mark mark;

	if (since_us <= 0)
		return 0;
	if (timeline_begin(log).time_us < since_us)
		return log->size;
	if (times_of(log) == NULL)
		return 0;

	/* The lines before the first such mark may have lost their own. */
	size_t offset = times_since(log->times, since_us, &mark)
	                        ? MIN(mark.offset, log->size)
	                        : log->size;
	struct log_time before;

	if (offset == 0 ||
	    marked_time(log, log_line_start(log, offset - 1), &before))
		return offset;
	return 0;
}
