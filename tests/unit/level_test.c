/* The lines in this file are model-labelled. */
#include "atlas/base/buf.h"
#include "atlas/log/level.h"

#include "unit.h"

static const char *const errors[] = {
	"INSERT INTO jobs failed: deadlock",
	"Failed to process order 5, skipping",
	"Error: config not found, using defaults",
	"ERROR queue is full",
	"2031-05-06 07:08:09,123 - app.db - CRITICAL - disk gone",
	"[2031-05-06 07:08:09] local.ERROR: no mailer",
	"[07:08:09 ERR] lost the lease",
	"[Tue May 06 07:08:09 2031] [core:error] [pid 7] bad handshake",
	"ERRO[0003] sync stopped",
	"fail: Shop.Worker[0]",
	"E0506 07:08:09.000001       1 sync.go:9] no leader",
	"[E 07:08:09.123 Server] kernel died",
	"ts=1 caller=a.go:1 msg=\"level=info is a lie\" level=error",
	"{\"msg\":\"a\",\"ctx\":{\"level\":\"info\"},\"severity\":\"ERROR\"}",
	"{\"level\": 60, \"msg\": \"cut sho",
	"{\"t\":{\"$date\":\"2031\"},\"s\":\"E\",\"c\":\"NETWORK\"}",
	"{\"log\":{\"level\":\"error\"},\"message\":\"a\"}",
	"{\"event\":\"charge\",\"error\":\"declined\"}",
	"api-1  | {\"level\":50,\"msg\":\"a\"}",
	"error[E0425]: cannot find value `x`",
	"error: no route to the broker",
	"KeyError: 'id'",
	"java.lang.NullPointerException",
	"psycopg.errors.UniqueViolation: duplicate key",
	"app.rb:3:in `run': boom (RuntimeError)",
	"./main.go:4:2: undefined: shop",
	"sh: 1: vite: not found",
	"[0] npm run dev exited with code 1",
	"make: *** No rule to make target 'a'.  Stop.",
	"connect ECONNREFUSED 127.0.0.1:5432",
	"Segmentation fault (core dumped)",
	"Tests: 1 failed, 9 passed",
	"built with 2 warnings and 1 error",
	"POST /orders 502 12 ms",
	"[GIN] 2031/05/06 - 07:08:09 | 500 | 1ms | ::1 | GET \"/\"",
	"  ✕ adds up (2 ms)",
	"exit status 3",
	"worker exited with code 75",
	"[Tue May  6 07:08:09 2031] ::1:5000 [503]: GET /",
	"2031-05-06T07:08:09Z E! [agent] no outputs",
	"2031-05-06 07:08:09.1: E runtime/driver.cc:3] no device",
	"E: Broken packages",
	"E   assert [] == [1]",
	"** (EXIT) shutdown",
	"=CRASH REPORT====",
	"web-0  0/1  CrashLoopBackOff  3",
	"× no interpreter",
	"Invalid configuration",
	"rpc: context deadline exceeded",
	"python: No module named shop",
	"write: no space left on device",
	"role \"app\" does not exist",
	"uncaught signal",
	"FAILED tests/a.py::b",
	"==7==ERROR: AddressSanitizer: stack-overflow",
	"> Could not resolve all files",
	"there were 2 failed jobs",
	"./main.go:3:11: too many return values",
	"WARNING: DATA RACE",
	"7:00:46 AM [vite] (client) [console.error] no widget",
	"api:dev: WARNING: ThreadSanitizer: data race",
	"==71== Invalid read of size 4",
	"(!) Failed to run dependency scan",
	"dev.sh: line 3: REGION: unbound variable",
	"GET /favicon.ico 500",
	"\033[31mit broke\033[0m",
};

static const char *const warnings[] = {
	"Could not find a .env file, using defaults",
	"Failed to load the binding, falling back to JS",
	"Unable to find image 'redis:7' locally",
	"WARN[0000] request failed, will retry",
	"2031-05-06T07:08:09Z\twarn\tqueue\tfatal lag",
	"[07:08:09 WRN] slow",
	"{\"level\":40,\"err\":{\"type\":\"Error\"}}",
	"npm WARN deprecated errors@1.0.0",
	"a.py:3: UserWarning: could not infer the format",
	"Warning: failed prop type",
	"✖ 3 problems (0 errors, 3 warnings)",
	"this option is deprecated",
	"the lock file is outdated",
	"version is obsolete",
	"no GPU, falling back to the CPU",
	"busy, retrying in 2s",
	"orm:warn pool is full",
	"W: could not fetch an index",
	"2031-05-06 07:08:09.1: W loader.cc:3] Could not load a library",
	"(!) Circular dependency",
	"Not Found: /favicon.ico",
	"7:00:46 AM [vite] (client) [console.warn] load failed",
	"[error] 7#7: open() \"/srv/favicon.ico\" failed",
	"FATAL:  the database system is starting up",
	"\033[33mWARN\033[0m: a",
};

static const char *const others[] = {
	"[07:08:09] process already dead, exit code: 1",
	"# ERROR: 0",
	"Failed requests:        0",
	"Jobs: done 12 | failed 0 | waiting 3",
	"Epoch 3: loss 0.12, error 0.03",
	"query: UPDATE jobs SET error = 'x' WHERE id = $1",
	"CREATE TABLE jobs (error text)",
	"If you see an error, run with --verbose",
	"  Scenario: Payment failed",
	"[1/3] [chromium] › a.spec.ts:3:1 › shows an error",
	"CartTest > cannot add twice() PASSED",
	"",
	"INFO retrying after error: timeout",
	"[debug] panic handler set",
	"level=info msg=\"done\" error=none failed=0",
	"{\"level\":30,\"msg\":\"fatal\",\"inner\":{\"level\":50}}",
	"{\"msg\":\"saved\",\"error\":null}",
	"GET /api/errors 200",
	"GET /fail 200 500",
	"compiled with 0 errors and no warnings",
	"0 Error(s)",
	"done: errors=0 failures: 0",
	"error handler installed",
	"watching src/error.ts and lib/error-page/",
	"cc -Werror -c error.c",
	"set the log level to 'ERROR'",
	"    at Object.fail (/srv/error.js:1:2)",
	"  12 |   throw new Error('a')",
	"✓ reports an error",
	"test result: ok. 4 passed; 0 failed",
	"class ErrorBoundary loaded",
	"exit status 0",
	"all done, 0 checks failed",
	"LOG_LEVEL=error",
	"  onError: [Function],",
	"pruning failed uploads and error dumps",
	"mounted with errors=continue",
	"select j1_0.error from jobs j1_0",
	"Parameters: {\"error\"=>\"a\"}",
	"+ echo failed",
	"[       OK ] Parser.ThrowsError (1 ms)",
	"  --strict    treat a warning as an error",
	"mean absolute error: 0.3",
	"a.py::test_maps[not found] PASSED   [ 50%]",
	"(pass) login > cannot guess",
	"    when the user is not found",
	"    error: 'none so far',",
	"-- Looking for a.h - not found",
	"apps/api dev:     at fail (/srv/a.js:1:2)",
};

static void
check_all(const char *const *lines, size_t count, enum level expected)
{
	for (size_t i = 0; i < count; i++) {
		enum level level = level_of(span_of(lines[i]));

		if ((level < LEVEL_WARN ? LEVEL_NONE : level) != expected)
			fail_msg("%s: %s", level_name(level), lines[i]);
	}
}

TEST(labelled_lines)
{
	check_all(errors, ARRAY_LEN(errors), LEVEL_ERROR);
	check_all(warnings, ARRAY_LEN(warnings), LEVEL_WARN);
	check_all(others, ARRAY_LEN(others), LEVEL_NONE);
}

TEST(low_levels)
{
	assert_int_equal(level_of(SPAN("DEBUG:root:a")), LEVEL_DEBUG);
	assert_int_equal(level_of(SPAN("{\"level\":20}")), LEVEL_DEBUG);
	assert_int_equal(level_of(SPAN("07:08 [info] a")), LEVEL_INFO);
	assert_int_equal(level_of(SPAN("listening")), LEVEL_NONE);
}

static bool
has_hint(struct span text, const struct needles *hints)
{
	for (; text.len > 0; text = span_skip(text, 1))
		for (size_t i = 0; i < hints->count; i++)
			if (needle_starts(&hints->items[i], text))
				return true;
	return false;
}

TEST(no_hint_is_in_the_prefix)
{
	CLEANUP(needles_free) struct needles hints = level_needles(LEVEL_WARN);

	assert_false(has_hint(SPAN("05:00:50 [stderr] a"), &hints));
	assert_false(has_hint(SPAN("05:00:50 [stdout] a"), &hints));
}

static const char *
random_line(uint64_t *seed)
{
	return random_below(seed, 3) > 0
	               ? errors[random_below(seed, ARRAY_LEN(errors))]
	               : warnings[random_below(seed, ARRAY_LEN(warnings))];
}

/* Splices labelled lines, and changes the case of some letters. */
TEST(every_error_and_warning_has_a_hint)
{
	CLEANUP(needles_free) struct needles error = level_needles(LEVEL_ERROR);
	CLEANUP(needles_free) struct needles warn = level_needles(LEVEL_WARN);
	uint64_t seed = 3;

	for (int round = 0; round < 50000; round++) {
		auto_buf struct buf text = {0};
		struct span start = span_of(random_line(&seed));
		struct span end = span_of(random_line(&seed));

		start.len = random_below(&seed, start.len + 1);
		buf_add(&text, start);
		buf_add(&text,
		        span_skip(end, random_below(&seed, end.len + 1)));
		for (size_t i = 0; i < text.len; i++)
			if (text.data[i] >= 'A' && random_below(&seed, 16) == 0)
				text.data[i] ^= 0x20;

		enum level level = level_of(buf_span(&text));
		if (level >= LEVEL_WARN &&
		    !has_hint(buf_span(&text),
		              level == LEVEL_ERROR ? &error : &warn))
			fail_msg("no hint in: %s", buf_string(&text));
	}
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(labelled_lines),
		cmocka_unit_test(low_levels),
		cmocka_unit_test(no_hint_is_in_the_prefix),
		cmocka_unit_test(every_error_and_warning_has_a_hint),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
