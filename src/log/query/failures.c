#include "log/query/failures.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/clock.h"
#include "log/level/code_place.h"
#include "log/level/frames.h"
#include "log/level/level_rules.h"

/* How many lines may lie between a heading and its error. */
#define GAP_LINES 40
#define REPORT_LINES 300

/* How many lines of one message may each read as an error. */
#define MESSAGE_LINES 3

/* An echo follows within this many traces and seconds. */
#define ECHO_TRACES 4
#define ECHO_SECONDS 10

/* The shortest message that is not taken to recur by chance. */
#define ECHO_MIN 12

/* Within this time of the newest, failures rank by what they tell. */
#define RANK_SECONDS 5

/* How far from the failure that it reports a summary may be. */
static const int64_t summary_seconds[] = {
	[SUMMARY_REQUEST] = BURST_SECONDS,
	[SUMMARY_TALLY] = 60,
	[SUMMARY_EXIT] = 5,
};

void
failures_free(struct failures *failures)
{
	free(failures->items);
	free(failures->parts);
}

static const struct scan_hit *
hit_of(const struct failure_part *part)
{
	return &part->group->newest;
}

static struct span
text_at(struct log_file *log, size_t offset)
{
	return line_parse(log_line_at(log, offset).text).text;
}

static uint64_t
hash_place(struct code_place place)
{
	const char *slash = memrchr(place.file.data, '/', place.file.len);

	/* One tool gives the whole path where another gives a part. */
	if (slash != NULL)
		place.file = span_between(slash + 1, span_end(place.file));
	return (span_hash(place.file) + span_hash(place.line)) | 1;
}

static void
judge(struct failure_part *part)
{
	const struct trace *trace = &hit_of(part)->trace;
	struct log_file *log = hit_of(part)->log;
	struct span head = text_at(log, trace->head);
	size_t lines = 0;

	part->summary = phrase_summary(head);
	part->logged = frame_role(frame_untag(head)) == ROLE_ENTRY;
	part->titled = frame_is_assertion(frame_untag(head));
	part->detail = level_is_stated(head) ? DETAIL_STATED : DETAIL_WORDS;
	for (size_t at = trace->start; at < trace->end && !log->changed;) {
		struct log_line line = log_line_at(log, at);
		struct span text = frame_untag(line_parse(line.text).text);

		at = line.next;
		if (!trace_holds(trace, line.text))
			continue;
		lines += text.len > 0;
		part->calls |= frame_is_call(text) || frame_is_go_file(text) ||
		               span_starts(span_trim(text), "File \"");
		if (part->calls || place_in(text).file.len > 0)
			part->detail = DETAIL_FRAMES;

		struct code_place place = place_in_project(text);
		if (place.file.len > 0 && part->place == 0)
			part->place = hash_place(place);
	}
	if (part->place != 0)
		part->detail = DETAIL_PLACE;
	/* "Build failed with 1 error:" may go on to say which. */
	if (part->place != 0 && lines > 2 && part->summary != SUMMARY_REQUEST)
		part->summary = SUMMARY_NONE;
	if (part->summary != SUMMARY_NONE)
		part->detail = DETAIL_SUMMARY;
}

/* The root of a part's failure, as in a union-find structure. */
static struct failure_part *
leader_of(struct failure_part *part)
{
	while (part->leader != part)
		part = part->leader = part->leader->leader;
	return part;
}

/* The part that tells most leads; of equals the earlier, or the later heading.
 */
static void
join(struct failure_part *earlier, struct failure_part *later)
{
	struct failure_part *a = leader_of(earlier), *b = leader_of(later);

	if (b->detail > a->detail)
		a->leader = b;
	else
		b->leader = a;
}

static bool
is_within(const struct failure_part *a, const struct failure_part *b,
          int64_t seconds)
{
	/* Stamps are whole seconds, where the store has no finer time. */
	return hit_of(a)->range == hit_of(b)->range &&
	       llabs(hit_of(a)->time - hit_of(b)->time) <= seconds * US_PER_S;
}

/* Whether only plain lines lie between two traces that were written together.
 */
static bool
is_adjacent(const struct failure_part *a, const struct failure_part *b)
{
	const struct trace *first = &hit_of(a)->trace,
			   *second = &hit_of(b)->trace;
	struct log_file *log = hit_of(a)->log;

	if (!is_within(a, b, BURST_SECONDS))
		return false;
	for (size_t at = first->end, lines = 0; at < second->start; lines++) {
		struct log_line line = log_line_at(log, at);
		struct span text = line_parse(line.text).text;

		if (lines == GAP_LINES ||
		    (trace_holds(second, line.text) &&
		     (frame_role(frame_untag(text)) == ROLE_ENTRY ||
		      phrase_is_routine(text))))
			return false;
		at = line.next;
	}
	return true;
}

static bool
has_title_between(const struct failure_part *a, const struct failure_part *b)
{
	struct log_file *log = hit_of(a)->log;
	size_t at = hit_of(a)->trace.end;

	for (size_t lines = 0; at <= hit_of(b)->trace.start; lines++) {
		struct log_line line = log_line_at(log, at);

		if (lines == REPORT_LINES ||
		    frame_is_title(frame_untag(line_parse(line.text).text)))
			return true;
		at = line.next;
	}
	return false;
}

/* Whether b, which leads with the rest of its failure, goes on from a. */
static bool
continues(struct failure_part *a, struct failure_part *b)
{
	const struct trace *trace = &hit_of(a)->trace;
	enum trace_detail rest = leader_of(b)->detail;

	/* pytest quotes whole functions, whose lines can pass for errors. */
	if (b->titled) {
		bool same = is_within(a, b, BURST_SECONDS) &&
		            !has_title_between(a, b);

		a->titled |= same;
		return same;
	}
	if (b->logged)
		return false;
	/* A list of complaints is as many failures, but a few lines make one.
	 */
	if (a->detail == DETAIL_WORDS && b->detail == DETAIL_WORDS) {
		a->run = b->run + 1;
		if (a->run >= MESSAGE_LINES ||
		    a->group->count != b->group->count)
			return false;
	}
	/* The end of a trace that was too long to be found whole. */
	if (trace->end - trace->head > TRACE_MARGIN - TRACE_MARGIN / 16)
		return is_within(a, b, BURST_SECONDS);
	/* Two errors that each say so, or each have a place, are two failures.
	 */
	return (a->detail == DETAIL_WORDS || rest == DETAIL_WORDS ||
	        (a->detail == DETAIL_STATED && rest >= DETAIL_FRAMES)) &&
	       is_adjacent(a, b);
}

/* Whether the other trace holds what the cause of one says after its labels. */
static bool
is_quoted_by(const struct failure_part *one, const struct failure_part *other)
{
	struct log_file *log = hit_of(one)->log;
	const struct trace *trace = &hit_of(other)->trace;
	struct span text = span_trim(text_at(log, hit_of(one)->trace.cause));
	auto_buf struct buf message = {0};

	for (const char *colon; (colon = ascii_find(text, ": ")) != NULL &&
	                        span_end(text) - colon >= ECHO_MIN + 2;)
		text = span_between(colon + 2, span_end(text));
	buf_add(&message, text);
	text = log_read(log, &log->view, trace->start, trace->end);
	return message.len >= ECHO_MIN &&
	       memmem(text.data, text.len, message.data, message.len) != NULL;
}

/* Whether two traces report one error, as a tool and its wrapper both do. */
static bool
is_echo(struct failure_part *a, struct failure_part *b)
{
	uint64_t first = leader_of(a)->place, second = leader_of(b)->place;

	return is_within(a, b, ECHO_SECONDS) &&
	       (a->detail >= DETAIL_FRAMES || b->detail >= DETAIL_FRAMES) &&
	       (first == 0 || second == 0 || first == second) &&
	       (is_quoted_by(a, b) || is_quoted_by(b, a));
}

/* errors are the parts that are no summaries, in the order of their logs. */
static void
join_errors(struct failure_part **errors, size_t count)
{
	for (size_t i = count; i-- > 1;)
		if (continues(errors[i - 1], errors[i]))
			join(errors[i - 1], errors[i]);
	for (size_t i = 0; i < count; i++)
		for (size_t k = i + 1; k < count && k <= i + ECHO_TRACES; k++)
			if (leader_of(errors[i]) != leader_of(errors[k]) &&
			    is_echo(errors[i], errors[k]))
				join(errors[i], errors[k]);
}

static size_t
distance(const struct failure_part *a, const struct failure_part *b)
{
	size_t end = hit_of(a)->trace.end, start = hit_of(b)->trace.start;

	return start > end ? start - end : 0;
}

/* Each summary goes to the nearer error beside it, or else to the last summary.
 */
static void
join_summaries(struct failure_part *parts, size_t count)
{
	struct failure_part *before = NULL, *after = parts,
			    *end = parts + count;

	for (struct failure_part *part = parts; part < end; part++) {
		int64_t seconds = summary_seconds[part->summary];

		if (part->summary == SUMMARY_NONE) {
			before = part;
			continue;
		}
		while (after < end &&
		       (after < part || after->summary != SUMMARY_NONE))
			after++;

		bool back = before != NULL && is_within(before, part, seconds);
		bool ahead = after < end && is_within(part, after, seconds);
		if (back &&
		    (!ahead || distance(before, part) <= distance(part, after)))
			join(before, part);
		else if (ahead)
			join(part, after);
		else if (part > parts && part->summary != SUMMARY_REQUEST &&
		         part[-1].summary != SUMMARY_REQUEST &&
		         is_within(part - 1, part, seconds))
			join(part - 1, part);
	}
}

static int
compare(int64_t a, int64_t b)
{
	return COMPARE(a, b);
}

static int
in_log_order(const void *left, const void *right)
{
	const struct scan_hit *a = hit_of(left), *b = hit_of(right);

	return a->range != b->range
	               ? compare((int64_t)a->range, (int64_t)b->range)
	               : compare((int64_t)a->trace.head,
	                         (int64_t)b->trace.head);
}

/* Groups were made in that order. */
static int
newest_first(const void *left, const void *right)
{
	const struct log_failure *a = left, *b = right;

	return compare(a->last->group - b->last->group, 0);
}

static bool
is_chronic(const struct log_failure *failure)
{
	const struct error_group *group = failure->best->group;

	return group->newest.time - group->oldest.time >
	       RANK_SECONDS * US_PER_S;
}

static int
most_useful_first(const void *left, const void *right)
{
	const struct log_failure *a = left, *b = right;

	if (a->burst != b->burst)
		return a->burst < b->burst ? -1 : 1;
	if (a->best->detail != b->best->detail)
		return compare(b->best->detail, a->best->detail);
	if (a->moment != b->moment)
		return a->moment < b->moment ? -1 : 1;
	if (is_chronic(a) != is_chronic(b))
		return is_chronic(a) ? 1 : -1;
	/* Of errors that come together, the first tends to cause the others. */
	return compare(b->best->group - a->best->group, 0);
}

static void
rank(struct failures *failures)
{
	int64_t newest = INT64_MAX;
	size_t burst = 0, moment = 0;

	qsort(failures->items, failures->count, sizeof(struct log_failure),
	      newest_first);
	for (size_t i = 0; i < failures->count; i++) {
		struct log_failure *failure = &failures->items[i];
		int64_t time = hit_of(failure->last)->time;

		if (time < newest - RANK_SECONDS * US_PER_S) {
			newest = time;
			burst++;
		}
		moment += i > 0 &&
		          hit_of(failure[-1].last)->time - time >= US_PER_S;
		failure->moment = moment;
		/* A summary alone comes last, unless it tells of a crash. */
		failure->burst =
			failure->best->summary == SUMMARY_NONE ||
					failure->last->summary == SUMMARY_EXIT
				? burst
				: burst + failures->count;
	}
	qsort(failures->items, failures->count, sizeof(struct log_failure),
	      most_useful_first);
}

/* Chains the parts of each failure, and gives each the lines up to the next. */
static void
collect(struct failures *failures, size_t count,
        const struct scan_range *ranges)
{
	struct failure_part *parts = failures->parts;
	auto_free size_t *indexes = xcalloc(count, sizeof(*indexes)); /* + 1 */

	failures->items = xcalloc(count, sizeof(*failures->items));
	for (size_t i = 0; i < count; i++) {
		struct failure_part *part = &parts[i],
				    *leader = leader_of(part);
		size_t range = hit_of(part)->range,
		       *index = &indexes[leader - parts];

		part->floor = i > 0 && hit_of(part - 1)->range == range
		                      ? hit_of(part - 1)->trace.end
		                      : ranges[range].from;
		part->ceiling =
			i + 1 < count && hit_of(part + 1)->range == range
				? hit_of(part + 1)->trace.start
				: ranges[range].to;
		if (*index == 0) {
			failures->items[failures->count++] =
				(struct log_failure){.best = leader,
			                             .first = part};
			*index = failures->count;
		} else {
			parts[failures->items[*index - 1].last - parts].next =
				part;
		}
		failures->items[*index - 1].last = part;
	}
}

struct failures
failures_of(const struct error_groups *groups, const struct scan_range *ranges)
{
	size_t count = groups->count, error_count = 0;

	if (count == 0)
		return (struct failures){0};

	struct failures failures = {
		.parts = xcalloc(count, sizeof(struct failure_part))};
	auto_free struct failure_part **errors =
		xcalloc(count, sizeof(struct failure_part *));

	for (size_t i = 0; i < count; i++)
		failures.parts[i].group = &groups->items[i];
	qsort(failures.parts, count, sizeof(struct failure_part), in_log_order);
	for (struct failure_part *part = failures.parts;
	     part < failures.parts + count; part++) {
		part->leader = part;
		judge(part);
		if (part->summary == SUMMARY_NONE)
			errors[error_count++] = part;
	}
	join_errors(errors, error_count);
	join_summaries(failures.parts, count);
	collect(&failures, count, ranges);
	rank(&failures);
	return failures;
}
