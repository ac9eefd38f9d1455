#include "atlas/status/summary.h"

#include "unit.h"

static const char *
random_text(uint64_t *seed)
{
	/* Some read like notes that only another runner's are searched for. */
	static const char *const texts[] = {NULL,
	                                    NULL,
	                                    "",
	                                    "é\n\"",
	                                    "done",
	                                    "dependency db failed",
	                                    "restarting in 1s",
	                                    "exited with error"};

	return texts[random_below(seed, ARRAY_LEN(texts))];
}

static int64_t
random_number(uint64_t *seed)
{
	static const int64_t numbers[] = {-1, 0, 1, 65535, INT64_MAX};

	return numbers[random_below(seed, ARRAY_LEN(numbers))];
}

#define TEXTS(each)                                                          \
	each(note) each(blocked_by) each(paused_by) each(health) each(adhoc) \
		each(probe_error) each(memory_leak) each(stale)
#define NUMBERS(each)                                                  \
	each(exit_code) each(restarts) each(started_at) each(uptime_s) \
		each(port) each(mem_mb) each(cpu) each(reloaded_us)    \
			each(error_lines)
#define FLAGS(each)                                                         \
	each(exit_only) each(stopping) each(deselected) each(lazy)          \
		each(oneshot) each(port_taken) each(pending) each(settling) \
			each(probe_missed)

#define SET_TEXT(member) sent.member = random_text(&seed);
#define SET_NUMBER(member) sent.member = random_number(&seed);
#define SET_FLAG(member) sent.member = random_below(&seed, 2);
#define SAME(member) assert_int_equal(got.member, sent.member);
#define SAME_TEXT(member)                                             \
	assert_string_equal(got.member != NULL ? got.member : "NULL", \
	                    sent.member != NULL ? sent.member : "NULL");

TEST(a_service_survives_encoding_whatever_its_note_says)
{
	uint64_t seed = 1;

	for (int i = 0; i < 2000; i++) {
		struct service_status sent =
			service_status_make(STATUS_OF_SERVICE, "api");

		sent.phase = (enum phase)random_below(&seed, PHASE_DEGRADED);
		sent.ready = (int64_t)random_below(&seed, 3) - 1;
		TEXTS(SET_TEXT);
		NUMBERS(SET_NUMBER);
		FLAGS(SET_FLAG);

		json_auto_t *row = service_status_encode(
			&sent, i % 2 ? VIEW_FILE : VIEW_STREAM);
		struct service_status got =
			service_status_decode(STATUS_OF_SERVICE, "api", row);

		SAME(phase);
		SAME(ready);
		TEXTS(SAME_TEXT);
		NUMBERS(SAME);
		FLAGS(SAME);
	}
}

TEST(another_runners_notes_give_the_phase)
{
	static const struct {
		const char *row;
		enum phase phase;
		const char *note;
	} cases[] = {
		{"{\"state\":\"failed\",\"note\":\"dependency db failed\"}",
	         PHASE_BLOCKED, "dependency db failed"},
		{"{\"state\":\"failed\",\"note\":\"exited with "
	         "error\",\"exit_code\":3}",
	         PHASE_FAILED, "exit code 3"},
		{"{\"state\":\"starting\",\"note\":\"restarting in "
	         "4s\",\"exit_code\":1}",
	         PHASE_BACKOFF, "exit code 1, restarting in 4s"},
		{"{\"state\":\"stopped\",\"note\":\"done\",\"exit_code\":0}",
	         PHASE_DONE, ""},
		{"{\"state\":\"stopped\",\"note\":\"waiting for db\"}",
	         PHASE_GATED, "waiting for db"},
		{"{\"state\":\"running\",\"phase\":\"of a later atlas\"}",
	         PHASE_UP, ""},
		{"{\"state\":\"degraded\",\"probe_error\":\"slow\"}",
	         PHASE_DEGRADED, "slow"},
		{"{\"state\":\"dancing\"}", PHASE_UNKNOWN, ""},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		json_auto_t *row = json_loads(cases[i].row, 0, NULL);
		struct service_status got =
			service_status_decode(STATUS_OF_SERVICE, "api", row);
		auto_buf struct buf note = {0};

		summary_cell(&got, COLUMN_NOTE, 0, &note);
		assert_int_equal(got.phase, cases[i].phase);
		assert_string_equal(status_state(&got),
		                    json_get_text(row, "state"));
		assert_string_equal(buf_string(&note), cases[i].note);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_service_survives_encoding_whatever_its_note_says),
		cmocka_unit_test(another_runners_notes_give_the_phase),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
