/*
 * The regex becomes a Glushkov automaton, which has a position for each atom.
 * A state of the DFA is the set of positions that have just matched.
 */
#include "log/search/regex_dfa.h"
#include "atlas/base/alloc.h"
#include "atlas/log/line.h"
#include "log/search/regex_literals.h"

#include <pcre2.h>
#include <sys/param.h>

#define POSITIONS_MAX 64
#define STATES_MAX 256

/* Lines are run side by side, as each step has to wait for a load. */
#define LANES 4
#define LANE_BYTES ((size_t)1024)

/* The first two lead only to themselves. */
enum {
	STATE_UNKNOWN, /* a transition that is not worked out yet */
	STATE_MATCH,
	STATE_DEAD, /* until the line ends; only of a regex that starts with ^
	             */
	STATE_START,
};

struct regex_dfa {
	uint8_t next[STATES_MAX][256];
	uint64_t states[STATES_MAX];
	size_t state_count;

	/* Most lines start as the last did, so its state after that is kept. */
	char prefix[LINE_PREFIX_LEN];
	uint8_t after_prefix;

	uint64_t follow[POSITIONS_MAX];
	uint64_t matching[128 + 1]; /* each ASCII byte, and then any other */
	uint64_t first, last;
	uint64_t starts, ends; /* the positions that are ^ and $ */
	size_t count;
	bool failed;
};

/* The automaton of a part of the regex. */
struct fragment {
	uint64_t first, last;
	bool optional;
};

#define EMPTY ((struct fragment){.optional = true})

static struct fragment add_regex(struct regex_dfa *dfa, struct span regex);

static void
link_positions(struct regex_dfa *dfa, uint64_t from, uint64_t to)
{
	for (; from != 0; from &= from - 1)
		dfa->follow[__builtin_ctzll(from)] |= to;
}

static struct fragment
join(struct regex_dfa *dfa, struct fragment a, struct fragment b)
{
	link_positions(dfa, a.last, b.first);
	return (struct fragment){a.first | (a.optional ? b.first : 0),
	                         b.last | (b.optional ? a.last : 0),
	                         a.optional && b.optional};
}

/* PCRE2 is asked what an atom matches, so that the two cannot differ. */
static void
learn_atom(struct regex_dfa *dfa, struct span atom, uint64_t bit)
{
	int problem;
	size_t at;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)atom.data, atom.len,
	                                 PCRE2_UTF | PCRE2_UCP | PCRE2_CASELESS,
	                                 &problem, &at, NULL);
	pcre2_match_data *match = xcheck(pcre2_match_data_create(1, NULL));

	dfa->failed |= code == NULL;
	for (uint8_t c = 0; code != NULL && c < 128; c++)
		if (pcre2_match(code, &c, 1, 0, 0, match, NULL) >= 0)
			dfa->matching[c] |= bit;
	if (atom.len > 1 || strchr(".kKsS", atom.data[0]) != NULL)
		dfa->matching[128] |= bit;
	pcre2_match_data_free(match);
	pcre2_code_free(code);
}

static struct fragment
add_atom(struct regex_dfa *dfa, struct span atom)
{
	if (span_is(atom, "\\b") || span_is(atom, "\\B"))
		return EMPTY;
	/* These may be more than one character. */
	dfa->failed |= dfa->count == POSITIONS_MAX || span_is(atom, "\\X") ||
	               (span_starts(atom, "\\x") && !span_ends(atom, "}") &&
	                atom.len > 4);
	if (dfa->failed)
		return EMPTY;

	uint64_t bit = UINT64_C(1) << dfa->count++;

	if (span_is(atom, "^") || span_is(atom, "\\A"))
		dfa->starts |= bit;
	else if (span_is(atom, "$") || span_is(atom, "\\z") ||
	         span_is(atom, "\\Z"))
		dfa->ends |= bit;
	else
		learn_atom(dfa, atom, bit);
	return (struct fragment){bit, bit, false};
}

/* The branches so far, and the one being read. */
struct dfa_builder {
	struct regex_dfa *dfa;
	struct fragment done, branch;
};

static void
end_branch(struct dfa_builder *builder)
{
	builder->done.first |= builder->branch.first;
	builder->done.last |= builder->branch.last;
	builder->done.optional |= builder->branch.optional;
	builder->branch = EMPTY;
}

/* A counted repeat is written out. */
static void
add_item(const struct regex_item *item, void *arg)
{
	struct dfa_builder *builder = arg;
	struct regex_dfa *dfa = builder->dfa;
	bool endless = item->most == SIZE_MAX;
	size_t copies = endless ? MAX(item->least, 1) : item->most;

	dfa->failed |= item->kind == ITEM_FLAGS || copies > POSITIONS_MAX;
	if (item->kind == ITEM_OR)
		end_branch(builder);
	if (item->kind != ITEM_ATOM && item->kind != ITEM_GROUP)
		return;
	for (size_t i = 0; i < copies && !dfa->failed; i++) {
		size_t before = dfa->count;
		struct fragment copy = item->kind == ITEM_ATOM
		                               ? add_atom(dfa, item->inside)
		                               : add_regex(dfa, item->inside);

		if (dfa->count == before)
			return;
		if (endless && i + 1 == copies)
			link_positions(dfa, copy.last, copy.first);
		copy.optional |= i >= item->least;
		builder->branch = join(dfa, builder->branch, copy);
	}
}

static struct fragment
add_regex(struct regex_dfa *dfa, struct span regex)
{
	struct dfa_builder builder = {.dfa = dfa, .branch = EMPTY};
	bool known = regex_each_item(regex, add_item, &builder);

	dfa->failed |= !known;
	end_branch(&builder);
	return builder.done;
}

/* The positions that may match next. A match may begin anywhere. */
static uint64_t
successors(const struct regex_dfa *dfa, uint64_t state)
{
	uint64_t next = dfa->first;

	for (; state != 0; state &= state - 1)
		next |= dfa->follow[__builtin_ctzll(state)];
	return next;
}

/* Anchors take no byte, so any number of them may match in a row. */
static uint64_t
pass_anchors(const struct regex_dfa *dfa, uint64_t state, uint64_t anchors)
{
	for (uint64_t more; (more = successors(dfa, state) & anchors & ~state);)
		state |= more;
	return state;
}

struct regex_dfa *
regex_dfa_new(struct span regex)
{
	auto_free struct regex_dfa *dfa = xcalloc(1, sizeof(*dfa));
	struct fragment whole = add_regex(dfa, regex);

	dfa->first = whole.first;
	dfa->last = whole.last;
	dfa->states[STATE_START] = pass_anchors(dfa, 0, dfa->starts);
	dfa->state_count = STATE_START + 1;
	memset(dfa->next[STATE_MATCH], STATE_MATCH, 256);
	return dfa->failed || whole.optional ||
	                       (dfa->states[STATE_START] & dfa->last) != 0
	               ? NULL
	               : steal(&dfa);
}

/* Once there is no room for a state, what would lead to it counts as a match.
 */
static uint8_t
state_of(struct regex_dfa *dfa, uint64_t positions)
{
	if ((positions & dfa->last) != 0)
		return STATE_MATCH;
	if (positions == 0 && (dfa->first & ~dfa->starts) == 0)
		return STATE_DEAD;
	for (size_t i = STATE_START + 1; i < dfa->state_count; i++)
		if (dfa->states[i] == positions)
			return (uint8_t)i;
	if (dfa->state_count == STATES_MAX)
		return STATE_MATCH;
	dfa->states[dfa->state_count] = positions;
	return (uint8_t)dfa->state_count++;
}

static uint8_t
work_out(struct regex_dfa *dfa, uint8_t from, uint8_t byte)
{
	uint64_t state = dfa->states[from];
	bool ending = byte == '\n' || byte == '\r';

	/* An empty line has both anchors in one place, and a BOM is dropped. */
	if ((from == STATE_START && (ending || byte == 0xef)) ||
	    (ending && (pass_anchors(dfa, state, dfa->ends) & dfa->last) != 0))
		return STATE_MATCH;
	if (byte == '\n')
		return STATE_START;
	/* A continuation byte is no character, unless the text is invalid. */
	return state_of(
		dfa, (successors(dfa, state) & dfa->matching[MIN(byte, 128)]) |
			     ((byte & 0xc0) == 0x80 ? state : 0));
}

/* Passes the prefix of the line that *at starts, if it is known. */
static uint8_t
start_line(const struct regex_dfa *dfa, const char **at, const char *end)
{
	if (dfa->after_prefix == STATE_UNKNOWN ||
	    (size_t)(end - *at) <= LINE_PREFIX_LEN ||
	    memcmp(*at, dfa->prefix, LINE_PREFIX_LEN) != 0)
		return STATE_START;
	*at += LINE_PREFIX_LEN;
	return dfa->after_prefix;
}

/* The byte at which a match is first possible, or NULL. */
static const char *
run_lines(struct regex_dfa *dfa, struct span lines)
{
	const char *at = lines.data, *line = at, *end = span_end(lines);
	uint8_t state = STATE_START;

	while (at < end) {
		uint8_t *next = &dfa->next[state][(uint8_t)*at];

		if (*next == STATE_UNKNOWN)
			*next = work_out(dfa, state, (uint8_t)*at);
		if ((state = *next) == STATE_MATCH)
			return at;
		if (state == STATE_DEAD &&
		    (at = memchr(at, '\n', (size_t)(end - at))) == NULL)
			return NULL;
		if (*at++ == '\n') {
			line = at;
			state = start_line(dfa, &at, end);
		} else if ((size_t)(at - line) == LINE_PREFIX_LEN) {
			memcpy(dfa->prefix, line, LINE_PREFIX_LEN);
			dfa->after_prefix = state;
		}
	}
	return state != STATE_START ? end - 1 : NULL;
}

/*
 * Runs a few lines in each lane, with the transitions that are known. Returns
 * where those end, and sets *clear if none of them can match.
 */
static struct span
run_lanes(const struct regex_dfa *dfa, struct span lines, bool *clear)
{
	const uint8_t *starts[LANES];
	uint8_t states[LANES];
	size_t len = 0;

	for (size_t i = 0; i < LANES; i++) {
		struct span rest =
			span_after_line(span_skip(lines, LANE_BYTES));

		starts[i] = (const uint8_t *)lines.data;
		states[i] = STATE_START;
		len = MAX(len, lines.len - rest.len);
		lines = rest;
	}
	/* All run as far as the longest, into the lines of the next. */
	*clear = (size_t)(span_end(lines) - (const char *)starts[LANES - 1]) >
	                 len &&
	         len < 2 * LANE_BYTES;
	for (size_t at = 0; *clear && at < len; at++)
#pragma GCC unroll 4
		for (size_t i = 0; i < LANES; i++)
			states[i] = dfa->next[states[i]][starts[i][at]];
	for (size_t i = 0; i < LANES; i++)
		*clear &= states[i] > STATE_MATCH;
	return lines;
}

struct span
regex_dfa_skip(struct regex_dfa *dfa, struct span lines)
{
	/* A regex that soon fails is quicker alone, skipping to each next line.
	 */
	bool anchored = (dfa->first & ~dfa->starts) == 0;

	/* A match may be near, so the first lines go alone too. */
	for (bool first = true; lines.len > 0; first = false) {
		bool clear = false;
		struct span rest =
			first || anchored
				? span_after_line(span_skip(lines, LANE_BYTES))
				: run_lanes(dfa, lines, &clear);
		const char *found =
			clear ? NULL
			      : run_lines(dfa,
		                          span_between(lines.data, rest.data));

		if (found != NULL) {
			const char *end = memrchr(lines.data, '\n',
			                          (size_t)(found - lines.data));

			return end != NULL
			               ? span_between(end + 1, span_end(lines))
			               : lines;
		}
		lines = rest;
	}
	return lines;
}
