#include "log/search/literal_run.h"
#include "atlas/base/cleanup.h"
#include "atlas/log/mask_by_shape.h"

/* Past this, looking for a further clue costs more than it saves. */
#define COMMON_SHARE 0.01

/* From this many repeats on, a class is looked for as a stretch. */
#define STRETCH_MIN 12

void
clues_offer(struct clues *clues, struct needles *set)
{
	struct needles held = *set;

	*set = (struct needles){0};
	if (held.count == 0)
		return;
	for (size_t i = 0; i < clues->count; i++)
		if (needles_share(&held) < needles_share(&clues->sets[i])) {
			struct needles displaced = clues->sets[i];

			clues->sets[i] = held;
			held = displaced;
		}
	if (clues->count == 0 ||
	    (clues->count < CLUES_MAX && needles_share(&held) < COMMON_SHARE))
		clues->sets[clues->count++] = held;
	else
		needles_free(&held);
}

static bool
fits_in_mark(const struct needle *needle)
{
	for (size_t i = 0; i < strlen(MASK_MARK); i++)
		if (needle_starts(needle, span_skip(SPAN(MASK_MARK), i)))
			return true;
	return false;
}

static void
offer_unless_in_mark(struct clues *clues, struct needles *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (fits_in_mark(&set->items[i]))
			needles_free(set);
	clues_offer(clues, set);
}

void
run_end(struct run *run, struct clues *clues)
{
	offer_unless_in_mark(clues, &run->needles);
	run->ended = true;
}

size_t
run_count_forms(const struct needles *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++)
		count += !set->items[i].stray;
	return count;
}

static size_t
longest_form(const struct needles *set)
{
	size_t len = 0;

	for (size_t i = 0; i < set->count; i++)
		if (!set->items[i].stray && set->items[i].len > len)
			len = set->items[i].len;
	return len;
}

static void
add_sequels(struct needles *set, const struct needle *start,
            const struct needles *next)
{
	for (size_t i = 0; i < next->count; i++) {
		const struct needle *end = &next->items[i];
		struct needle both = end->stray ? *end : *start;

		if (!end->stray) {
			memcpy(&both.at[both.len], end->at,
			       end->len * sizeof(end->at[0]));
			both.len += end->len;
		}
		needles_add(set, &both);
	}
}

void
run_extend(struct run *run, struct clues *clues, const struct needles *next)
{
	struct needles *old = &run->needles, longer = {0};

	if (run_count_forms(old) * run_count_forms(next) > RUN_FORMS_MAX ||
	    longest_form(old) + longest_form(next) > NEEDLE_MAX)
		run_end(run, clues);
	if (old->count == 0)
		add_sequels(&longer, &(struct needle){0}, next);
	for (size_t i = 0; i < old->count; i++)
		if (old->items[i].stray)
			needles_add(&longer, &old->items[i]);
		else
			add_sequels(&longer, &old->items[i], next);
	needles_free(old);
	*old = longer;
}

static void
add_copies(struct run *run, struct clues *clues, const struct spelling *atom,
           size_t copies)
{
	CLEANUP(needles_free) struct needles next = {0};

	needles_add(&next, &atom->usual);
	for (size_t i = 0; i < atom->stray_count; i++)
		needles_add(&next, &atom->strays[i]);
	for (; copies > 0; copies--)
		run_extend(run, clues, &next);
}

/* Without either end of the mark, a needle overlaps it only from inside. */
static bool
avoids_mark_ends(const struct needle *usual)
{
	const unsigned char mark[] = MASK_MARK;

	return usual->len > 0 && !byte_set_has(&usual->at[0], '\n') &&
	       !byte_set_has(&usual->at[0], mark[0]) &&
	       !byte_set_has(&usual->at[0], mark[sizeof(mark) - 2]);
}

/* So many characters of a class are at least so many of its bytes. */
static void
offer_stretch(struct clues *clues, const struct spelling *atom, size_t least)
{
	struct needle needle = {.len = least < NEEDLE_MAX ? least : NEEDLE_MAX,
	                        .stretch = least};
	struct byte_set bytes = atom->usual.at[0];
	struct needles set = {0};

	bytes.bits[2] = bytes.bits[3] = UINT64_MAX;
	for (size_t i = 0; i < needle.len; i++)
		needle.at[i] = bytes;
	needles_add(&set, &needle);
	offer_unless_in_mark(clues, &set);
}

void
run_add_atom(struct run *run, struct clues *clues, const struct spelling *atom,
             struct repeat repeat)
{
	bool usable = avoids_mark_ends(&atom->usual);

	if (usable && atom->usual.len == 1 && repeat.least >= STRETCH_MIN) {
		offer_stretch(clues, atom, repeat.least);
		usable = false;
	}
	if (!usable || atom->open)
		repeat = (struct repeat){0};
	if (repeat.least > NEEDLE_MAX)
		repeat = (struct repeat){.least = NEEDLE_MAX};
	add_copies(run, clues, atom, repeat.least);
	if (!repeat.exact) {
		/* In "ab+c", one b follows a and one precedes c. */
		run_end(run, clues);
		add_copies(run, clues, atom, repeat.least);
	}
}
