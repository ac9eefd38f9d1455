#include "atlas/base/alloc.h"
#include "atlas/base/cells.h"
#include "atlas/status/summary.h"
#include "dashboard/audit_tail.h"
#include "dashboard/dashboard_model.h"
#include "dashboard/view.h"

#include "unit.h"

#define SNAPSHOT(logs)                                                     \
	"{\"ok\":true,\"data\":{\"pid\":7,\"services\":[{\"name\":\"a\"}," \
	"{\"name\":\"b\"}],\"logs\":[" logs "]}}"
#define LOG(name, line, ts)                                     \
	"{\"t\":\"log\",\"name\":\"" name "\",\"line\":\"" line \
	"\",\"ts\":" #ts "}"

static void
add(struct scrollback *scrollback, const char *name, struct span text)
{
	scrollback_add(
		scrollback, scrollback_source(scrollback, span_of(name)),
		(struct new_line){.text = text, .stream = STREAM_STDOUT});
}

static void
take(struct dashboard_model *model, const char *line)
{
	auto_error struct error err = {0};

	assert_true(model_take(model, span_of(line), &err));
}

static void
assert_lines(struct scrollback *scrollback, enum level threshold,
             const char *expected)
{
	struct view view = {.scrollback = scrollback, .threshold = threshold};
	auto_buf struct buf text = {0};

	for (struct pane_line *entry = NULL;
	     (entry = view_step(&view, entry, NEWER)) != NULL;)
		buf_printf(&text, "%.*s;", SPAN_ARGS(view_text(&view, entry)));
	assert_string_equal(buf_string(&text), expected);
	view_free(&view);
}

TEST(durations)
{
	auto_buf struct buf text = {0};
	const int64_t seconds[] = {-5, 59, 60, 3599, 3600, 86399, 90000};

	for (size_t i = 0; i < ARRAY_LEN(seconds); i++) {
		summary_duration(seconds[i], &text);
		buf_putc(&text, ';');
	}
	assert_string_equal(buf_string(&text),
	                    "0s;59s;1m 00s;59m 59s;1h 00m;23h 59m;1d 1h;");
}

TEST(wrapping_loses_nothing_and_fits)
{
	static const char *const pieces[] = {
		"a", "word", " ", "\t", "漢", "e\xcc\x81", "\xff", "\033", "😀"};
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		int width = 4 + (int)random_below(&seed, 30);
		auto_buf struct buf text = {0}, joined = {0};

		for (size_t n = random_below(&seed, 60); n > 0; n--)
			buf_puts(
				&text,
				pieces[random_below(&seed, ARRAY_LEN(pieces))]);
		for (struct span rest = buf_span(&text); rest.len > 0;) {
			struct span row = cells_wrap(&rest, width);

			assert_true(row.len > 0 && cells_width(row) <= width);
			buf_add(&joined, row);
		}
		assert_string_equal(buf_string(&joined), buf_string(&text));
	}
}

TEST(a_flood_pushes_out_only_its_own_lines)
{
	struct scrollback scrollback;
	char line[1000];

	memset(line, 'x', sizeof(line));
	scrollback_init(&scrollback);
	add(&scrollback, "quiet", SPAN("rare"));
	add(&scrollback, "loud", SPAN("first"));
	scrollback.anchor = scrollback.found =
		TAILQ_LAST(&scrollback.all, entries);
	for (int i = 0; i < 40000; i++)
		add(&scrollback, "loud", (struct span){line, sizeof(line)});
	assert_true(scrollback.bytes <= SCROLLBACK_BYTES);
	assert_true(span_ends(entry_raw(TAILQ_FIRST(&scrollback.all)), "rare"));
	assert_ptr_equal(scrollback.anchor,
	                 TAILQ_FIRST(&scrollback.sources[1]->entries));
	assert_null(scrollback.found);
	scrollback_free(&scrollback);
}

TEST(a_trace_that_comes_line_by_line_is_an_error)
{
	static const char *const lines[] = {
		"INFO a",
		"Traceback (most recent call last):", "  File \"a.py\", line 1",
		"KeyError: 1", "INFO b"};
	struct scrollback scrollback;

	scrollback_init(&scrollback);
	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		add(&scrollback, "api", span_of(lines[i]));
		add(&scrollback, "db", SPAN("  other"));
		scrollback_judge(&scrollback);
	}
	assert_lines(&scrollback, LEVEL_ERROR,
	             "Traceback (most recent call last):;  File \"a.py\", line "
	             "1;KeyError: 1;");
	scrollback_free(&scrollback);
}

TEST(history_is_merged_by_time)
{
	struct dashboard_model model;

	model_init(&model);
	take(&model,
	     SNAPSHOT(LOG("a", "1", 1000) "," LOG("a", "3", 3000) "," LOG(
		     "a", "4", 500) "," LOG("b", "2", 2000)));
	scrollback_merge(&model.scrollback);
	assert_lines(&model.scrollback, LEVEL_NONE, "1;2;3;4;");
	model_free(&model);
}

TEST(a_second_snapshot_replaces_only_what_has_a_gap)
{
	struct dashboard_model model;

	model_init(&model);
	take(&model, SNAPSHOT(""));
	take(&model, LOG("a", "a1", 1000));
	take(&model, LOG("a", "a2", 2000));
	take(&model, LOG("b", "b1", 3000));
	take(&model, "{\"t\":\"gap\",\"skipped\":5}");
	assert_int_equal(model.skipped, 5);
	model_expect_snapshot(&model);
	take(&model, SNAPSHOT(LOG("a", "a2", 2000) "," LOG("b", "b6", 4000)));
	assert_lines(&model.scrollback, LEVEL_NONE, "a1;a2;b6;");
	assert_int_equal(model.skipped, 0);
	model_free(&model);
}

TEST(a_refusal_is_no_snapshot)
{
	auto_error struct error err = {0};
	struct dashboard_model model;

	model_init(&model);
	assert_false(model_take(&model, SPAN("{\"ok\":false,\"error\":\"no\"}"),
	                        &err));
	assert_string_equal(err.text, "no");
	model_free(&model);
}

/* Counted from the oldest line. */
static int
top_row(struct view *view)
{
	int above;
	struct pane_line *top = view_top(view, &above);

	for (struct pane_line *entry = top;
	     (entry = view_step(view, entry, OLDER)) != NULL;)
		for (struct span text = view_text(view, entry); text.len > 0;
		     above++)
			view_row(view, &text);
	return above;
}

TEST(scrolling_moves_by_rows_and_stops_at_the_ends)
{
	uint64_t seed = 2;

	for (int round = 0; round < 200; round++) {
		struct scrollback scrollback;
		struct view view = {.scrollback = &scrollback,
		                    .width = 4,
		                    .height = 1 + (int)random_below(&seed, 8)};
		int rows = 0;

		scrollback_init(&scrollback);
		for (size_t n = 1 + random_below(&seed, 12); n > 0; n--) {
			size_t len = 1 + random_below(&seed, 20);

			add(&scrollback, "a",
			    (struct span){"xxxxxxxxxxxxxxxxxxxx", len});
			rows += ((int)len + 3) / 4;
		}

		int last = rows > view.height ? rows - view.height : 0,
		    top = last;
		for (int step = 0; step < 30; step++) {
			int by = (int)random_below(&seed, 21) - 10;

			view_scroll(&view, by < 0 ? OLDER : NEWER, abs(by));
			top = top + by < 0      ? 0
			      : top + by > last ? last
			                        : top + by;
			assert_int_equal(top_row(&view), top);
			assert_int_equal(scrollback.anchor == NULL,
			                 top == last);
		}
		view_free(&view);
		scrollback_free(&scrollback);
	}
}

TEST(a_runaway_regex_is_given_up)
{
	auto_error struct error err = {0};
	struct scrollback scrollback;
	struct view view = {
		.scrollback = &scrollback, .width = 80, .height = 5};

	scrollback_init(&scrollback);
	add(&scrollback, "a",
	    SPAN("xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx!"));
	assert_true(view_search(&view, SPAN("/^(x+x+)+$/"), &err));
	assert_false(view_find(&view, OLDER, &err));
	assert_non_null(err.text);
	view_free(&view);
	scrollback_free(&scrollback);
}

TEST(audit_lines_become_sentences)
{
	struct audit_event event = {0};

	assert_true(audit_tail_parse(
		SPAN("{\"ts\":\"1970-01-01T02:00:01.250+02:00\","
	             "\"caller\":\"agent\","
	             "\"client\":\"you/"
	             "1\",\"tool\":\"run_action\",\"target\":\"x\","
	             "\"result\":\"error\",\"detail\":\"busy\"}"),
		NULL, &event));
	assert_string_equal(buf_string(&event.text),
	                    "agent you could not run x: busy");
	assert_int_equal(event.wall_ms, 1250);
	assert_false(audit_tail_parse(SPAN("e\":\"cut\"}"), NULL, &event));
	buf_free(&event.text);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations),
		cmocka_unit_test(wrapping_loses_nothing_and_fits),
		cmocka_unit_test(a_flood_pushes_out_only_its_own_lines),
		cmocka_unit_test(a_trace_that_comes_line_by_line_is_an_error),
		cmocka_unit_test(history_is_merged_by_time),
		cmocka_unit_test(
			a_second_snapshot_replaces_only_what_has_a_gap),
		cmocka_unit_test(a_refusal_is_no_snapshot),
		cmocka_unit_test(scrolling_moves_by_rows_and_stops_at_the_ends),
		cmocka_unit_test(a_runaway_regex_is_given_up),
		cmocka_unit_test(audit_lines_become_sentences),
	};

	cells_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
