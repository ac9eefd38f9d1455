#include "log/store/timeline.h"
#include "atlas/base/clock.h"
#include "atlas/log/line.h"
#include "log/store/block_index.h"

/* How far back a line without a stamp looks for one. */
#define INHERIT_BYTES LOG_BLOCK

struct timeline
timeline_begin(struct log_file *log)
{
	return (struct timeline){
		.log = log,
		.offset = log->size,
		.dater = dater_begin(log->written_s, log->skew_s)};
}

int64_t
timeline_time(const struct timeline *timeline)
{
	return timeline->dater.time * US_PER_S;
}

int64_t
timeline_bound(const struct timeline *timeline)
{
	return (timeline->dater.time + DATE_SLACK_S) * US_PER_S;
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

	int second = log_stamp(
		log_read(log, &log->view, start, start + LINE_PREFIX_LEN));

	timeline->offset = start;
	timeline->stamped = second >= 0;
	if (timeline->stamped)
		dater_step(&timeline->dater, second);
}

/* Within a steady block, only the stamps at its ends can change the day. */
static void
skip_steady(struct timeline *timeline, const struct block *block, size_t to)
{
	bool entering = timeline->offset % LOG_BLOCK == 0 ||
	                timeline->offset == timeline->log->size;

	if (entering && block->last != BLOCK_UNSTAMPED)
		dater_step(&timeline->dater, block->last);
	if (to % LOG_BLOCK == 0 && block->first != BLOCK_UNSTAMPED)
		dater_step(&timeline->dater, block->first);
	timeline->offset = to;
	timeline->stamped = false;
}

void
timeline_pass(struct timeline *timeline, size_t offset, bool quickly)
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

int64_t
timeline_date(struct timeline *timeline, size_t offset)
{
	timeline_pass(timeline, offset + 1, false);
	while (timeline->offset > 0 && !timeline->log->changed &&
	       (timeline->offset > offset ||
	        (!timeline->stamped &&
	         offset - timeline->offset < INHERIT_BYTES)))
		pass_line(timeline, 0);
	return timeline_time(timeline);
}

struct log_time
timeline_near(struct log_file *log, size_t offset, size_t known,
              int64_t known_us)
{
	int64_t time = known_us / US_PER_S;
	int second = offset == known
	                     ? -1
	                     : log_stamp(log_read(log, &log->view, offset,
	                                          offset + LINE_PREFIX_LEN));

	if (second >= 0) {
		/* Back from the known line, or from a day after it. */
		struct dater dater = dater_begin(
			offset < known ? time : time + DAY_S - 2 * DATE_SLACK_S,
			log->skew_s);

		time = dater_step(&dater, second);
	}
	return (struct log_time){.us = time * US_PER_S,
	                         .zone_s = (int32_t)date_offset(time) +
	                                   log->skew_s};
}
