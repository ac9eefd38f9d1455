/* The store's writer and its readers, against a model of what was written. */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/errors.h"
#include "atlas/log/runs.h"
#include "atlas/log/store.h"
#include "atlas/project/files.h"

#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#define MINUTE (60 * US_PER_S)
#define HOUR (60 * MINUTE)
#define MIB ((uint64_t)1 << 20)

static const char *const stems[] = {"a", "b", "z"};

static char root[] = "/tmp/atlas-store-XXXXXX";
static struct project *project;
static struct store *store;
static struct store_limits limits;
static int64_t now_us, session_us;

/* Lines say which they are of all that were written, and of their log's. */
static struct written {
	int64_t time_us;
	size_t log;
	uint32_t run;
} * written;
static size_t written_count;
static uint32_t runs[ARRAY_LEN(stems)];
static size_t counts[ARRAY_LEN(stems)];

static void (*before_rename)(void);
static bool refuse_reparenting;

int
renameat(int oldfd, const char *old, int newfd, const char *new)
{
	if (before_rename != NULL)
		before_rename();
	if (refuse_reparenting && oldfd != newfd) {
		errno = EXDEV;
		return -1;
	}
	return (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0);
}

static int
remove_entry(const char *path, const struct stat *stat, int type,
             struct FTW *walk)
{
	(void)stat, (void)type, (void)walk;
	return remove(path);
}

static void
reopen(void)
{
	struct error err = {0};
	auto_close int logs = files_open_logs(project, true, &err);

	store_close(store);
	store = store_open(logs, limits, session_us);
}

static void
begin(uint64_t max_bytes)
{
	store_close(steal(&store));
	nftw(".logs", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(steal(&written));
	written_count = 0;
	memset(runs, 0, sizeof(runs));
	memset(counts, 0, sizeof(counts));
	before_rename = NULL;
	refuse_reparenting = false;
	limits = (struct store_limits){.keep_days = 3650,
	                               .max_bytes = max_bytes};
	session_us = now_us = clock_wall_us() - 1000 * HOUR;
	reopen();
}

static struct store_log *
log_of(size_t log)
{
	return store_log(store, stems[log], STORE_STAMPED);
}

static void
note(size_t log, struct journal_event event)
{
	event.time_us = event.time_us != 0 ? event.time_us : (now_us += 1000);
	runs[log] += event.type == JOURNAL_START;
	store_note(log_of(log), &event);
}

static void
start(size_t log, enum journal_cause cause)
{
	note(log,
	     (struct journal_event){.type = JOURNAL_START, .cause = cause});
}

static void
crash(size_t log, uint32_t restarts)
{
	note(log, (struct journal_event){.type = JOURNAL_EXIT,
	                                 .code = 1,
	                                 .crashed = true,
	                                 .restarts = restarts});
}

static void
add_line(struct buf *lines, const char *text)
{
	line_prefix(buf_room(lines, LINE_PREFIX_LEN), now_us / 1000,
	            STREAM_STDOUT);
	lines->len += LINE_PREFIX_LEN;
	buf_printf(lines, "%s\n", text);
}

static void
say(size_t log, const char *text)
{
	auto_buf struct buf line = {0};

	now_us += 1000;
	add_line(&line, text);
	store_append(log_of(log), buf_span(&line), now_us);
}

static void
print(size_t log, size_t count)
{
	auto_buf struct buf lines = {0};
	char text[256];

	now_us += 1000;
	while (count-- > 0) {
		snprintf(text, sizeof(text), "%zu %zu %150s", written_count,
		         counts[log]++, ".");
		add_line(&lines, text);
		*array_push(written, written_count) =
			(struct written){now_us, log, runs[log]};
	}
	store_append(log_of(log), buf_span(&lines), now_us);
}

static struct log_records
read_all(const char *service)
{
	struct log_query query = {.project = project,
	                          .service = service,
	                          .terms.unmasked = true,
	                          .runs = SIZE_MAX,
	                          .limit = SIZE_MAX};
	struct log_records records = {0};
	struct error err = {0};

	if (!log_query_tail(&query, &records, &err))
		fail_msg("%s", err.text);
	return records;
}

/* Each line once and in order, with its run and time. Returns how many. */
static size_t
check_lines(const char *service, int64_t precision_us)
{
	auto_log_records struct log_records records = read_all(service);
	size_t next = 0, next_in_log[ARRAY_LEN(stems)] = {0};

	for (size_t i = 0; i < records.count; i++) {
		const struct log_record *record = &records.items[i];
		char *rest;
		size_t index = strtoul(record->text.data, &rest, 10);
		size_t in_log = strtoul(rest, NULL, 10);

		assert_in_range(index, next, written_count - 1);

		const struct written *line = &written[index];
		assert_string_equal(record->service, stems[line->log]);
		assert_int_equal(record->time.us / precision_us,
		                 line->time_us / precision_us);
		if (precision_us == 1)
			assert_int_equal(record->run.id.run, line->run);
		/* Only whole segments go, and never without a word. */
		if (in_log != next_in_log[line->log]) {
			assert_int_equal(record->line, 1);
			assert_non_null(records.pruned);
		}
		next = index + 1;
		next_in_log[line->log] = in_log + 1;
	}
	return records.count;
}

static uint64_t disk_bytes;

static int
add_blocks(const char *path, const struct stat *stat, int type,
           struct FTW *walk)
{
	(void)path, (void)type, (void)walk;
	disk_bytes += (uint64_t)stat->st_blocks * 512;
	return 0;
}

static uint64_t
disk_use(void)
{
	disk_bytes = 0;
	nftw(".logs", add_blocks, 8, FTW_PHYS);
	return disk_bytes;
}

static char *
errors_text(void)
{
	struct log_query query = {.project = project, .limit = 20};
	auto_error_report struct error_report report = {0};
	struct error err = {0};
	struct buf text = {0};

	assert_true(log_query_errors(&query, &report, &err));
	error_report_write(&text, &report, 40000);
	return buf_take(&text);
}

enum standing {
	ABSENT,
	CURRENT,
	EARLIER
};

static enum standing
standing_of(const char *error)
{
	auto_free char *text = errors_text();
	const char *found = strstr(text, error),
		   *earlier = strstr(text, "--- earlier");

	return found == NULL                        ? ABSENT
	       : earlier != NULL && found > earlier ? EARLIER
	                                            : CURRENT;
}

TEST(what_is_kept_is_whole_ordered_and_within_the_limit)
{
	for (uint64_t round = 1; round <= 3; round++) {
		uint64_t seed = round;

		begin(MIB);
		refuse_reparenting = round == 2;
		for (size_t log = 0; log < ARRAY_LEN(stems); log++)
			start(log, CAUSE_RUNNER);
		for (size_t step = 0; step < 400; step++) {
			size_t log = random_below(&seed, 2),
			       what = random_below(&seed, 20);

			if (what == 0)
				reopen();
			else if (what == 1)
				now_us +=
					(int64_t)random_below(&seed, 30) * HOUR;
			else if (what == 2)
				print(2, 1);
			else if (what == 3)
				crash(log, (uint32_t)random_below(&seed, 3));
			else if (what == 4)
				start(log, CAUSE_EXIT);
			else
				print(log, random_below(&seed,
				                        what == 5 ? 2000 : 30) +
				                   1);
			if (step % 16 == 0)
				assert_in_range(disk_use(), 0, MIB);
		}
		assert_in_range(check_lines(NULL, 1), 1500, written_count - 1);
		assert_int_equal(check_lines("z", 1), counts[2]);
		assert_int_equal(store_trouble(store)->failures, 0);
	}
}

TEST(a_crash_loop_keeps_its_first_crash_and_the_audit_log)
{
	begin(MIB);
	for (size_t i = 0; i < 4000; i++)
		store_append(store_log(store, "atlas-audit", STORE_AUDIT),
		             SPAN("{\"tool\":\"what an agent did, at some "
		                  "length, and long ago\"}\n"),
		             now_us);
	start(0, CAUSE_RUNNER);
	say(0, "ERROR column price is missing");
	for (uint32_t restarts = 0; restarts < 600; restarts++) {
		crash(0, restarts);
		start(0, CAUSE_EXIT);
		print(0, 20);
		say(0, "ERROR lock file exists");
	}
	assert_int_equal(standing_of("column price"), CURRENT);
	assert_int_equal(standing_of("run 1 ended: exit code 1"), CURRENT);
	assert_int_equal(standing_of("older lines of a are gone"), CURRENT);
	assert_int_equal(standing_of("journal"), ABSENT);
	assert_in_range(disk_use(), 0, MIB);

	auto_log_records struct log_records audit = read_all("audit");
	assert_int_equal(audit.count, 4000);
}

TEST(only_a_restart_on_purpose_or_a_reload_mends)
{
	begin(100 * MIB);
	start(0, CAUSE_RUNNER);
	say(0, "ERROR one");
	crash(0, 0);
	start(0, CAUSE_EXIT);
	assert_int_equal(standing_of("ERROR one"), CURRENT);

	/* The watcher is noticed only after the new program has spoken. */
	int64_t edit_us = now_us += HOUR;
	say(0, "ERROR while stopping");
	int64_t began_us = now_us += 500;
	say(0, "ERROR two");
	note(0,
	     (struct journal_event){.type = JOURNAL_STOP, .time_us = edit_us});
	note(0, (struct journal_event){.type = JOURNAL_RELOAD,
	                               .time_us = began_us});
	assert_int_equal(standing_of("ERROR one"), EARLIER);
	assert_int_equal(standing_of("while stopping"), ABSENT);
	assert_int_equal(standing_of("ERROR two"), CURRENT);

	note(0, (struct journal_event){.type = JOURNAL_STOP});
	say(0, "ERROR interrupted");
	start(0, CAUSE_REQUEST);
	assert_int_equal(standing_of("ERROR two"), EARLIER);
	assert_int_equal(standing_of("interrupted"), ABSENT);
	assert_int_equal(standing_of("(no current errors)"), CURRENT);
}

TEST(a_pause_of_whole_days_is_seen)
{
	auto_log_records struct log_records records = {0};
	struct log_query query = {.project = project, .limit = 10};
	struct error err = {0};

	begin(MIB);
	now_us = clock_wall_us() - 48 * HOUR - 20 * MINUTE;
	start(0, CAUSE_RUNNER);
	say(0, "ERROR old");
	now_us = clock_wall_us() - US_PER_S;
	say(0, "fresh");
	for (size_t lines = 1; lines <= 2; lines++) {
		log_query_reach(&query, -1,
		                lines == 1 ? 48 * 60 + 19 : 48 * 60 + 21);
		assert_true(log_query_tail(&query, &records, &err));
		assert_int_equal(records.count, lines);
		assert_true(records.items[0].opens_day == (lines == 2) ||
		            now_us / US_PER_S % 86400 == 86399);
	}
}

static void
damage(const char *path, size_t how, uint64_t *seed)
{
	auto_close int fd = open(path, O_RDWR);
	size_t at = random_below(seed, (size_t)lseek(fd, 0, SEEK_END) + 1);
	char junk[64] = {0};

	for (size_t i = 0; how == 3 && i < sizeof(junk); i++)
		junk[i] = (char)random_below(seed, 256);
	if (how == 0)
		assert_int_equal(unlink(path), 0);
	else if (how == 1)
		assert_int_equal(ftruncate(fd, (off_t)at), 0);
	else
		assert_true(pwrite(fd, junk, sizeof(junk), (off_t)at) > 0);
}

TEST(damaged_side_files_cost_only_precision)
{
	for (uint64_t round = 0; round < 60; round++) {
		uint64_t seed = round;
		glob_t found;

		begin(2 * MIB);
		session_us = now_us = clock_wall_us() - HOUR;
		start(0, CAUSE_RUNNER);
		for (size_t step = 0; step < 30; step++) {
			now_us += (int64_t)random_below(&seed, 3) * US_PER_S;
			if (random_below(&seed, 10) == 0)
				start(0, CAUSE_EXIT);
			print(0, random_below(&seed, step == 9 && round % 4 == 0
			                                     ? 5000
			                                     : 9) +
			                 1);
		}
		store_close(steal(&store));
		assert_int_equal(glob(".logs/history/a/*[sl]", 0, NULL, &found),
		                 0);
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (random_below(&seed, 3) == 0 || round % 10 == 0)
				damage(found.gl_pathv[i],
				       random_below(&seed, 4), &seed);
		globfree(&found);
		assert_int_equal(check_lines("a", US_PER_S), written_count);

		/* Nor does a writer that finds them so lose anything. */
		session_us = now_us;
		reopen();
		for (size_t run = 0; run < 3; run++) {
			start(0, CAUSE_RUNNER);
			print(0, 1);
		}
		assert_int_equal(check_lines("a", US_PER_S), written_count);
	}
}

static size_t renames_left;

static void
die_in_time(void)
{
	if (renames_left-- == 0)
		_exit(0);
}

static void
restart_and_rotate(void)
{
	start(0, CAUSE_EXIT);
	print(0, 1);
	store_set_limits(store, (struct store_limits){3650, 4 * MIB});
	print(0, 7000);
}

TEST(a_writer_may_be_killed_between_any_two_renames)
{
	for (size_t renames = 0; renames < 7; renames++) {
		begin(100 * MIB);
		for (size_t run = 0; run < 3; run++) {
			start(0, CAUSE_RUNNER);
			say(0, "before");
		}
		if (fork() == 0) {
			renames_left = renames;
			before_rename = die_in_time;
			restart_and_rotate();
			_exit(0);
		}
		assert_true(wait(NULL) > 0);

		auto_log_records struct log_records left = read_all("a");
		reopen();
		now_us += MINUTE;
		say(0, "after");
		start(0, CAUSE_EXIT);
		say(0, "last");

		auto_log_records struct log_records all = read_all("a");
		assert_in_range(left.count, 3, 7004);
		assert_int_equal(all.count, left.count + 2);
		assert_null(all.pruned);
		assert_int_equal(all.items[left.count].run.id.run, 4);
		assert_int_equal(all.items[left.count + 1].run.id.run, 5);
	}
}

static struct log_follower follower;
static size_t followed;

static void
follow(void)
{
	struct log_query query = {.project = project, .service = "a"};
	auto_log_records struct log_records records = {0};
	struct error err = {0};

	do {
		assert_true(log_follow_read(&query, &follower, &records, &err));
		assert_int_equal(follower.losses.len, 0);
		for (size_t i = 0; i < records.count; i++)
			assert_int_equal(
				strtoul(records.items[i].text.data, NULL, 10),
				followed++);
	} while (follower.more);
}

static void
read_meanwhile(void)
{
	assert_in_range(check_lines("a", 1), followed, written_count);
	follow();
}

TEST(a_reader_may_come_between_any_two_renames)
{
	begin(100 * MIB);
	start(0, CAUSE_RUNNER);
	follow();
	for (size_t run = 0; run < 5; run++) {
		start(0, CAUSE_EXIT);
		print(0, 2);
	}
	before_rename = read_meanwhile;
	restart_and_rotate();
	follow();
	assert_int_equal(followed, written_count);
	log_follower_free(&follower);
}

TEST(old_runs_expire_but_not_the_last_two)
{
	const struct timespec old[2] = {{.tv_sec = time(NULL) - 3 * 86400},
	                                {.tv_sec = time(NULL) - 3 * 86400}};
	glob_t found;

	begin(MIB);
	for (size_t run = 0; run < 5; run++) {
		start(0, CAUSE_REQUEST);
		print(0, 1);
	}
	glob(".logs/a*.log", 0, NULL, &found);
	glob(".logs/history/a/[1245].*", GLOB_APPEND, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		assert_int_equal(utimensat(AT_FDCWD, found.gl_pathv[i], old, 0),
		                 0);
	globfree(&found);
	limits.keep_days = 2;
	reopen();
	store_tick(store);
	assert_int_equal(check_lines("a", 1), 3);

	auto_run_summaries struct run_summaries kept = {0};
	struct error err = {0};
	assert_true(log_query_runs(&(struct log_query){.project = project},
	                           &kept, &err));
	assert_int_equal(kept.count, 3);
	assert_int_equal(kept.items[2].number, 3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			what_is_kept_is_whole_ordered_and_within_the_limit),
		cmocka_unit_test(
			a_crash_loop_keeps_its_first_crash_and_the_audit_log),
		cmocka_unit_test(only_a_restart_on_purpose_or_a_reload_mends),
		cmocka_unit_test(a_pause_of_whole_days_is_seen),
		cmocka_unit_test(damaged_side_files_cost_only_precision),
		cmocka_unit_test(
			a_writer_may_be_killed_between_any_two_renames),
		cmocka_unit_test(a_reader_may_come_between_any_two_renames),
		cmocka_unit_test(old_runs_expire_but_not_the_last_two),
	};
	struct error err = {0};

	setenv("TZ", "UTC0", 1);
	tzset();
	project = project_find(xcheck(mkdtemp(root)), &err);
	if (chdir(root) < 0)
		return 1;

	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	store_close(store);
	free(written);
	project_free(&project);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return failed;
}
