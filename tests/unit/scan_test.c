/* The scanner against a reference that takes each line of each log in turn. */
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/utf8.h"
#include "atlas/log/mask_by_shape.h"
#include "log/search/log_map.h"
#include "log/search/scan.h"
#include "log/store/block_index.h"
#include "log/store/history.h"

#include "unit.h"

#include <fcntl.h>
#include <pcre2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define PICK(seed, choices) (choices)[random_below(seed, ARRAY_LEN(choices))]
#define LOGS 3

/* A log, with the true time of each line. */
struct model {
	char stem[2];
	struct buf text;
	int64_t *times;
	size_t lines;
	int64_t now;
};

struct expected {
	size_t log, line, offset;
	int64_t time;
};

static const char *const rare[] = {
	"ERROR disk full",
	"WARN slow query",
	"fatal: bad ref",
	"0 errors",
	"Größe ΣΊΣΥΦΟΣ",
	"bad \xff\xc3 bytes",
	"password=opensesame1",
	"\u212aelvin ٣٤٥",
	"took 512ms",
	"0123456789abcdef0123",
	"TypeError: x is null\n    at run (a.js:1:2)",
};

static const char *const queries[] = {
	"disk FULL",      "/^\\d\\d:\\d\\d:00 .*slow/",
	"/full$/",        "/fatal|slow q|kelvin/",
	"größe σίσυφος",  "/bad .. bytes/",
	"\xef\xbf\xbd",   "opensesame",
	"=[masked]",      "/password=.{8}$/",
	"/\\d{3}ms\\b/",  "/\\s\\d{3}$/",
	"/[0-9a-f]{20}/", "/^$/",
	"/^\\s+at /",     "/\\A[^0-9]/",
	"tick 7",         "/./",
	"absent",         "/full\\s+\\d/",
};

static char root[] = "/tmp/atlas-scan-XXXXXX";
static struct project *project;

static struct log_file *
open_log(const char *stem, struct error *err)
{
	auto_history struct history history = {0};

	assert_true(history_open(&history, project, stem, err));
	return log_file_open(&history, history.count - 1, err);
}

static void
add_line(struct model *model, uint64_t *seed, size_t rarity)
{
	size_t start = model->text.len;
	char prefix[LINE_PREFIX_LEN];

	/* Days pass, but no few lines span one: sampling could miss that. */
	if (model->lines % 300 == 0 && random_below(seed, 5) == 0)
		model->now += (int64_t)random_below(seed, 80000);
	model->now += random_below(seed, 4) == 0;
	line_prefix(prefix, model->now * 1000, STREAM_STDOUT);
	buf_add(&model->text, (struct span){prefix, sizeof(prefix)});
	buf_printf(&model->text, "tick %zu ", random_below(seed, 1000));
	for (size_t n =
	             random_below(seed, random_below(seed, 3000) ? 90 : 150000);
	     n > 0; n--)
		buf_putc(&model->text, n % 7 ? 'x' : ' ');
	if (random_below(seed, rarity) == 0) {
		model->text.len = start + sizeof(prefix);
		buf_puts(&model->text, PICK(seed, rare));
	}
	buf_puts(&model->text, random_below(seed, 5) ? "\n" : "\r\n");
	if (random_below(seed, 2000) == 0)
		buf_putc(&model->text, '\n');
	for (size_t at = start; at < model->text.len; at++)
		if (model->text.data[at] == '\n')
			*array_push(model->times, model->lines) = model->now;
}

/* Written over in place, perhaps short of the last line's ending. */
static void
save(const struct model *model, uint64_t *seed)
{
	auto_free char *path = xasprintf("%s/.logs/%s.log", root, model->stem);
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct timespec times[2] = {{.tv_sec = model->now},
	                            {.tv_sec = model->now}};
	struct span text = buf_span(&model->text);

	if (text.len > 1 && text.data[text.len - 2] > ' ')
		text.len -= random_below(seed, 2);
	assert_true(io_write_all(fd, text));
	assert_int_equal(futimens(fd, times), 0);
}

static void
change(struct model *model, uint64_t *seed)
{
	size_t rarity = (size_t)1 << random_below(seed, 12);

	if (random_below(seed, 3) == 0)
		model->text.len = model->lines = 0;
	for (size_t n = random_below(seed, random_below(seed, 3) ? 900 : 12000);
	     n > 0; n--)
		add_line(model, seed, rarity);
	save(model, seed);
}

static pcre2_code *
compile(const char *query)
{
	bool regex = query[0] == '/';
	int code;
	size_t at;

	return pcre2_compile((PCRE2_SPTR)query + regex,
	                     strlen(query) - 2 * (size_t)regex,
	                     PCRE2_UTF | PCRE2_CASELESS |
	                             (regex ? PCRE2_UCP : PCRE2_LITERAL),
	                     &code, &at, NULL);
}

static bool
matches(const pcre2_code *code, struct span text, struct span line)
{
	auto_buf struct buf masked = {0};
	auto_buf struct buf repaired = {0};
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);

	line.len -= span_ends(line, "\r");
	utf8_repair(&repaired, mask_line_in(text, line, &masked));

	int result = pcre2_match(code, (PCRE2_SPTR)buf_string(&repaired),
	                         repaired.len, 0, 0, match, NULL);
	pcre2_match_data_free(match);
	return result >= 0;
}

static int
newest_first(const void *left, const void *right)
{
	const struct expected *a = left, *b = right;

	if (a->time != b->time)
		return a->time > b->time ? -1 : 1;
	if (a->log != b->log)
		return a->log > b->log ? -1 : 1;
	return a->line > b->line ? -1 : 1;
}

static struct expected *
expect(const struct model *models, const struct filter_terms *terms,
       int64_t since, size_t *count)
{
	pcre2_code *code = terms->query != NULL ? compile(terms->query) : NULL;
	struct expected *all = xmalloc(1);

	for (size_t log = 0; log < LOGS; log++) {
		struct span text = buf_span(&models[log].text), rest = text,
			    raw;
		struct trace_finder finder = {.window = text,
		                              .threshold = terms->level};
		struct trace trace;

		for (size_t line = 0; span_split(&rest, '\n', &raw); line++) {
			struct expected hit = {log, line,
			                       (size_t)(raw.data - text.data),
			                       models[log].times[line]};

			if (hit.time >= since &&
			    (code == NULL || matches(code, text, raw)) &&
			    (terms->level == LEVEL_NONE ||
			     trace_find(&finder, hit.offset, &trace)))
				*array_push(all, *count) = hit;
		}
	}
	pcre2_code_free(code);
	qsort(all, *count, sizeof(*all), newest_first);
	return all;
}

static void
compare(const struct model *models, const struct filter_terms *terms,
        int64_t since, size_t most)
{
	struct error err = {0};
	struct scan_range ranges[LOGS];
	struct scan_hit hit;
	size_t count = 0;
	auto_free struct expected *expected =
		expect(models, terms, since, &count);

	for (size_t i = 0; i < LOGS; i++) {
		struct log_file *log = open_log(models[i].stem, &err);

		ranges[i] = (struct scan_range){.log = log, .to = log->size};
	}

	struct scan *scan =
		scan_new(ranges, LOGS, filter_new(terms, &err),
	                 since == SCAN_ANY_TIME ? since : since * US_PER_S);
	for (size_t i = 0; i < count && i < most; i++) {
		assert_true(scan_next(scan, &hit, &err));
		assert_int_equal(hit.time, expected[i].time * US_PER_S);
		assert_int_equal(hit.range, expected[i].log);
		assert_int_equal(hit.trace.head, expected[i].offset);
		assert_int_equal(index_lines_before(hit.log, hit.trace.head),
		                 expected[i].line);
	}
	assert_true(count >= most || !scan_next(scan, &hit, &err));
	assert_null(err.text);
	scan_free(&scan);
	for (size_t i = 0; i < LOGS; i++)
		log_file_close(ranges[i].log);
}

static void
run_round(uint64_t seed)
{
	struct model models[LOGS];
	const struct filter_terms terms[] = {
		{0},
		{.level = random_below(&seed, 2) ? LEVEL_WARN : LEVEL_ERROR},
		{.query = PICK(&seed, queries)},
		{.query = PICK(&seed, queries)},
		{.query = PICK(&seed, queries)},
	};

	for (size_t i = 0; i < LOGS; i++)
		models[i] = (struct model){.stem = {(char)('a' + i)},
		                           .now = 1700000000};
	/* The same terms again after each change, to try what is remembered. */
	for (size_t step = 0; step < 3; step++) {
		for (size_t i = 0; i < LOGS; i++)
			change(&models[i], &seed);
		for (size_t i = 0; i < ARRAY_LEN(terms); i++)
			compare(models, &terms[i],
			        random_below(&seed, 4)
			                ? SCAN_ANY_TIME
			                : models[0].now -
			                          (int64_t)random_below(&seed,
			                                                100000),
			        random_below(&seed, 3) ? SIZE_MAX : 20);
	}
	for (size_t i = 0; i < LOGS; i++) {
		buf_free(&models[i].text);
		free(models[i].times);
	}
}

TEST(agrees_with_the_reference)
{
	const char *rounds = getenv("ATLAS_TEST_ROUNDS");

	for (long seed = rounds != NULL ? strtol(rounds, NULL, 10) : 25;
	     seed > 0; seed--)
		run_round((uint64_t)seed);
}

TEST(a_log_that_is_cut_during_a_scan_is_reported)
{
	auto_error struct error err = {0};
	auto_free char *path = xasprintf("%s/.logs/a.log", root);
	struct model model = {.stem = "a", .now = 1700000000};
	struct filter_terms terms = {.query = "absent"};
	struct scan_hit hit;
	uint64_t seed = 1;

	while (model.text.len < 40 * LOG_BLOCK)
		add_line(&model, &seed, 100);
	save(&model, &seed);

	struct log_file *log = open_log("a", &err);
	struct scan_range range = {.log = log, .to = 30 * LOG_BLOCK};

	struct log_view map = {0};

	/* Reading a mapping past the cut raises SIGBUS. */
	log_map(log, &map, 0, log->size);
	assert_int_equal(truncate(path, 10 * LOG_BLOCK), 0);
	assert_int_equal(map.bytes.data[20 * LOG_BLOCK], 0);
	assert_true(log->changed);
	log_unmap(&map);
	log->changed = false;

	struct scan *scan =
		scan_new(&range, 1, filter_new(&terms, &err), SCAN_ANY_TIME);
	assert_false(scan_next(scan, &hit, &err));
	assert_int_equal(err.code, ESTALE);
	scan_free(&scan);
	log_file_close(log);
	buf_free(&model.text);
	free(model.times);
}

static void
remove_project(void)
{
	static const char *const names[] = {".logs/a.log", ".logs/b.log",
	                                    ".logs/c.log"};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		unlinkat(project->fd, names[i], 0);
	unlinkat(project->fd, ".logs", AT_REMOVEDIR);
	rmdir(root);
	project_free(&project);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_log_that_is_cut_during_a_scan_is_reported),
		cmocka_unit_test(agrees_with_the_reference),
	};
	struct error err = {0};

	setenv("TZ", "UTC0", 1);
	tzset();
	project = project_find(xcheck(mkdtemp(root)), &err);
	mkdirat(project->fd, ".logs", 0700);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	remove_project();
	return failed;
}
