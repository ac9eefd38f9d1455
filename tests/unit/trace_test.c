#include "atlas/base/buf.h"
#include "atlas/log/trace.h"

#include "unit.h"

/*
 * Each sample is one trace. Its lines start with a mark: 'H' for the head, 'C'
 * for the cause, 'B' for both and '.' for the rest.
 */
static const char *const samples[] = {
	"BERROR all on one line\n",

	"HError: Transform failed with 1 error:\n"
	".\n"
	"C[PARSE_ERROR] Unexpected token\n"
	".   ╭─[ src/a.ts:1:14 ]\n"
	". 1 │ export const = ;\n",

	"HERROR:root:request failed\n"
	".Traceback (most recent call last):\n"
	".  File \"a.py\", line 4, in load\n"
	".    error = parse(text)\n"
	".            ^^^^^^^^^^^\n"
	".ValueError: first line\n"
	".second line\n"
	".\n"
	".The above exception was the direct cause of the following "
	"exception:\n"
	".\n"
	".Traceback (most recent call last):\n"
	".  File \"a.py\", line 7, in <module>\n"
	"Cshop.BadConfig\n",

	"./srv/a.js:1\n"
	".const a = {error: ;\n"
	".                  ^\n"
	".\n"
	"BSyntaxError: Unexpected token ';'\n"
	".    at wrapSafe (node:internal/modules/cjs/loader:1:2) {\n"
	".  code: 'ERR_X'\n"
	".}\n"
	".\n"
	".Node.js v20.1.0\n",

	"BQueryError: invalid call\n"
	".\n"
	".Unique constraint failed on id\n"
	".    at run (/srv/db.js:3:4)\n",

	"H2031-05-06 07:08:09 ERROR 1 --- [main] Orders : not saved\n"
	".\n"
	".shop.SaveException: order 17\n"
	".\tat shop.Orders.save(Orders.java:3)\n"
	"CCaused by: java.io.IOException: disk full\n"
	".\tat shop.Disk.write(Disk.java:9)\n"
	".\t... 4 more\n",

	"Bpanic: assignment to entry in nil map\n"
	".\n"
	".goroutine 1 [running]:\n"
	".panic({0x1, 0x2})\n"
	".\t/go/src/runtime/panic.go:8 +0x13a\n"
	".main.main()\n"
	".\t/srv/main.go:4 +0x4c\n"
	".exit status 2\n",

	"Hthread 'main' panicked at src/main.rs:2:5:\n"
	"Cassertion `left == right` failed\n"
	".  left: 1\n"
	". right: 2\n"
	".note: run with `RUST_BACKTRACE=1` to display a backtrace\n",

	"Ha.rb:2:in `rescue in run': wrapped (RuntimeError)\n"
	".\tfrom a.rb:3:in `<main>'\n"
	"Ca.rb:1:in `load': bad (ArgumentError)\n"
	".\tfrom a.rb:2:in `run'\n",

	"Berror[E0308]: mismatched types\n"
	". --> a.rs:1:9\n"
	".  |\n"
	".1 | let error: u8 = \"a\";\n"
	".  |                 ^^^ expected `u8`\n",

	"B2031-05-06 07:08:09 UTC [7] ERROR:  duplicate key\n"
	".2031-05-06 07:08:09 UTC [7] DETAIL:  Key (id)=(1) exists.\n",

	"HTraceback (most recent call last):\n"
	".  File \"a.py\", line 1, in <module>\n"
	"CValueError: two settings are wrong:\n"
	".the port is no number\n"
	".\n"
	".the host is empty\n",

	"H  + Exception Group Traceback (most recent call last):\n"
	".  |   File \"a.py\", line 1, in <module>\n"
	".  | ExceptionGroup: tasks (1 sub-exception)\n"
	".  +-+---------------- 1 ----------------\n"
	"C    | KeyError: 'id'\n"
	".    +------------------------------------\n",

	"HPHP Fatal error:  Uncaught Exception: inner in a.php:1\n"
	".Stack trace:\n"
	".#0 {main}\n"
	".\n"
	"CNext RuntimeException: outer in a.php:2\n"
	".Stack trace:\n"
	".#0 {main}\n",

	"H╭── Traceback (most recent call last) ──╮\n"
	".│ /srv/a.py:2 in load                   │\n"
	".╰───────────────────────────────────────╯\n"
	"CKeyError: 'id'\n",

	"BE       assert 1 == 2\n"
	".E        +  where 1 = total()\n"
	".\n"
	".test_a.py:2: AssertionError\n",

	"HERROR in ./a.js 2:0-9\n"
	"CModule not found: Error: Can't resolve './b'\n",

	"Bapi:dev: TypeError: a is not a function\n"
	".api:dev:     at run (/srv/a.js:1:2)\n",

	"Hfail: Shop.Orders[0]\n"
	"C      The order was not saved\n",

	"Bapi-1  | TypeError: a is not a function\n"
	".api-1  |     at run (/srv/a.js:1:2)\n",
};

#define OUT "07:08:09 [stdout] "
#define ERR "07:08:09 [stderr] "

/* Appends a sample, perhaps with lines of stdout in it, and says where it is.
 */
static struct trace
add_sample(struct buf *log, const char *sample, const char *prefix,
           uint64_t *interleave)
{
	struct trace trace = {.start = log->len};
	struct span rest = span_of(sample);

	for (struct span line; span_split(&rest, '\n', &line);) {
		if (line.data[0] == 'H' || line.data[0] == 'B')
			trace.head = log->len;
		if (line.data[0] == 'C' || line.data[0] == 'B')
			trace.cause = log->len;
		buf_printf(log, "%s%.*s\n", prefix,
		           SPAN_ARGS(span_skip(line, 1)));
		trace.end = log->len;
		if (interleave != NULL && random_below(interleave, 3) == 0)
			buf_puts(log, OUT "    at the other stream\n");
	}
	return trace;
}

/* Offers every line, and returns how many traces there are. */
static size_t
find_all(struct span log, enum level threshold, bool afresh,
         struct trace *traces)
{
	struct trace_finder finder = {.window = log, .threshold = threshold};
	struct span rest = log;
	size_t count = 0;

	for (struct span line; span_split(&rest, '\n', &line);) {
		if (afresh)
			memset(finder.known, 0, sizeof(finder.known));
		count += trace_find(&finder, (size_t)(line.data - log.data),
		                    &traces[count]);
	}
	return count;
}

static void
check_traces(struct span log, const struct trace *expected, size_t count)
{
	for (int afresh = 0; afresh < 2; afresh++) {
		struct trace found[128] = {0};

		if (find_all(log, LEVEL_ERROR, afresh, found) != count)
			fail_msg("not %zu traces:\n%.*s", count,
			         SPAN_ARGS(log));
		for (size_t i = 0; i < count; i++)
			if (found[i].start != expected[i].start ||
			    found[i].head != expected[i].head ||
			    found[i].cause != expected[i].cause ||
			    found[i].end != expected[i].end)
				fail_msg("trace %zu:\n%.*s", i, SPAN_ARGS(log));
	}
}

TEST(traces_come_whole_and_alone)
{
	uint64_t seed = 4;

	for (int round = 0; round < 2000; round++) {
		auto_buf struct buf log = {0};
		const char *prefix = round % 2 == 0 ? ERR : "";
		struct trace expected[4];

		for (size_t i = 0; i < ARRAY_LEN(expected); i++) {
			expected[i] = add_sample(
				&log,
				samples[random_below(&seed,
			                             ARRAY_LEN(samples))],
				prefix, round % 2 == 0 ? &seed : NULL);
			buf_printf(&log, "%sINFO carrying on\n%slistening\n",
			           prefix, prefix);
		}
		check_traces(buf_span(&log), expected, ARRAY_LEN(expected));
	}
}

TEST(repeats_are_counted_apart)
{
	for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
		auto_buf struct buf log = {0};
		struct trace expected[3];

		for (size_t j = 0; j < ARRAY_LEN(expected); j++)
			expected[j] = add_sample(&log, samples[i], ERR, NULL);
		check_traces(buf_span(&log), expected, ARRAY_LEN(expected));
	}
}

TEST(unstamped_lines_continue_the_line_before)
{
	struct span log = SPAN(ERR "Error: a\r\n    at f (a.js:1)\r\n" OUT
	                           "config\r\n    port: 1\r\n");
	struct trace found[4] = {0};

	assert_int_equal(find_all(log, LEVEL_ERROR, false, found), 1);
	assert_true(span_starts(span_skip(log, found[0].end), OUT));
	assert_true(trace_holds(found, SPAN("    at f (a.js:1)")));
	assert_false(trace_holds(found, SPAN(OUT "config")));
}

TEST(a_pause_ends_a_trace)
{
	struct span log = SPAN(ERR "Error: a\n07:08:30 [stderr]     ready\n");
	struct trace found[2] = {0};

	assert_int_equal(find_all(log, LEVEL_ERROR, false, found), 1);
	assert_int_equal(found[0].end, strlen(ERR "Error: a\n"));
}

TEST(a_warning_hides_no_error)
{
	struct span log =
		SPAN("WARN slow\n  in a.js\n  TypeError: a\n    at f\n");
	struct trace found[4] = {0};

	assert_int_equal(find_all(log, LEVEL_ERROR, false, found), 1);
	assert_int_equal(find_all(log, LEVEL_WARN, false, found), 2);
	assert_int_equal(found[0].end, found[1].start);
}

TEST(a_trace_stays_within_the_margin)
{
	auto_buf struct buf log = {0};
	struct trace trace;

	buf_puts(&log, "RangeError: too deep\n");
	while (log.len < 2 * (size_t)TRACE_MARGIN)
		buf_puts(&log, "    at f (a.js:1:2)\n");

	struct trace_finder finder = {.window = buf_span(&log),
	                              .threshold = LEVEL_ERROR};
	assert_true(trace_find(&finder, 0, &trace));
	assert_in_range(trace.end, TRACE_MARGIN - 20, TRACE_MARGIN);
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(traces_come_whole_and_alone),
		cmocka_unit_test(repeats_are_counted_apart),
		cmocka_unit_test(unstamped_lines_continue_the_line_before),
		cmocka_unit_test(a_pause_ends_a_trace),
		cmocka_unit_test(a_warning_hides_no_error),
		cmocka_unit_test(a_trace_stays_within_the_margin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
