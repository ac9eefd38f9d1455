/* atlas_errors when its time runs out, on a clock that the test drives. */
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/io.h"
#include "atlas/log/filter.h"
#include "atlas/reader/log_calls.h"

#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define LINES 40000
#define DAY_START 1893456000 /* midnight, UTC */

static char root[] = "/tmp/atlas-errors-XXXXXX";
static struct project *project;

/* The steady clock stands still for so many readings, and then leaps. */
static atomic_long readings_left;

int
clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	*tp = (struct timespec){.tv_sec = DAY_START + LINES};
	if (clock_id != CLOCK_REALTIME && readings_left-- <= 0)
		tp->tv_sec += FILTER_SECONDS + 1;
	return 0;
}

/* One error in each second, after a different one. */
static void
write_log(void)
{
	auto_close int fd =
		openat(project->fd, ".logs/api.log", O_WRONLY | O_CREAT, 0600);
	const struct timespec times[2] = {{.tv_sec = DAY_START + LINES},
	                                  {.tv_sec = DAY_START + LINES}};
	auto_buf struct buf text = {0};

	for (int second = 0; second <= LINES; second++)
		buf_printf(&text, "%02d:%02d:%02d [stderr] ERROR %s\n",
		           second / 3600, second / 60 % 60, second % 60,
		           second == 0 ? "oldest" : "again");
	assert_true(io_write_all(fd, buf_span(&text)));
	assert_int_equal(futimens(fd, times), 0);
}

static bool
call_with(long readings, struct buf *out, struct error *err)
{
	json_auto_t *args = json_object();
	struct call call = {.args = args, .project = project};

	readings_left = readings;
	return tool_errors(&call, out, err);
}

/* The reply counts exactly the errors from the time that it names. */
static void
check_partial(struct buf *reply)
{
	const char *text = buf_string(reply);
	struct tm back = {0};
	const char *rest =
		strptime(text, "(out of time: counted back only to %T)", &back);

	assert_non_null(rest);

	int first = back.tm_hour * 3600 + back.tm_min * 60 + back.tm_sec;
	auto_free char *entry = xasprintf(
		"\n[api:%d] count %d, first %02d:%02d:%02d, last 11:06:40\n"
		"  ERROR again",
		LINES + 1, LINES + 1 - first, back.tm_hour, back.tm_min,
		back.tm_sec);
	assert_string_equal(rest, entry);
}

TEST(a_scan_that_runs_out_of_time_gives_what_it_has)
{
	size_t refused = 0, partial = 0;

	write_log();
	for (long readings = 1;; readings += 1 + readings / 2) {
		auto_buf struct buf reply = {0};
		auto_error struct error err = {0};

		if (!call_with(readings, &reply, &err)) {
			assert_int_equal(err.code, ETIMEDOUT);
			refused++;
		} else if (ascii_find(buf_span(&reply), "oldest") == NULL) {
			check_partial(&reply);
			partial++;
		} else {
			assert_int_equal(reply.data[0], '[');
			break;
		}
	}
	assert_true(refused > 0 && partial > 0);
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_scan_that_runs_out_of_time_gives_what_it_has),
	};
	struct error err = {0};

	setenv("TZ", "UTC0", 1);
	tzset();
	project = project_find(xcheck(mkdtemp(root)), &err);
	mkdirat(project->fd, ".logs", 0700);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	unlinkat(project->fd, ".logs/api.log", 0);
	unlinkat(project->fd, ".logs", AT_REMOVEDIR);
	rmdir(root);
	project_free(&project);
	return failed;
}
