#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"
#include "runner/runner.h"
#include "runner/status_file.h"

#include <inttypes.h>

#define MIB (1 << 20)
#define SAMPLES_MAX 720
#define FILE_SAMPLES_MAX 100000 /* of all services together */
#define SAMPLES_A_MINUTE 12
#define TREND_SAMPLES (5 * SAMPLES_A_MINUTE)
#define TREND_MIN_SAMPLES (SAMPLES_A_MINUTE / 2 + 1)
#define FLAT_MIB_A_MINUTE 2
#define LEAK_WINDOWS 5
#define LEAK_WINDOW_SAMPLES (2 * SAMPLES_A_MINUTE)
#define LEAK_MIN_MIB 50
#define RESTARTS_MAX 3

_Static_assert(60 / SAMPLES_A_MINUTE == USAGE_INTERVAL_S, "in step");

void
usage_reset(struct usage *usage)
{
	usage->of_this_spawn = 0;
	usage->budget = usage->last_reading = BUDGET_OK;
}

static uint64_t
latest_bytes(const struct usage *usage)
{
	return (uint64_t)usage->samples[usage->count - 1].rss_kib * 1024;
}

/* The least-squares slope of the last five minutes, in MiB a minute. */
static double
trend(const struct usage *usage)
{
	size_t count = usage->of_this_spawn < TREND_SAMPLES
	                       ? usage->of_this_spawn
	                       : TREND_SAMPLES;
	const struct sample *first = usage->samples + usage->count - count;
	double moment = 0, spread = 0;

	for (size_t i = 0; i < count; i++) {
		double offset = (double)i - (double)(count - 1) / 2;

		moment += offset * first[i].rss_kib / 1024;
		spread += offset * offset;
	}
	return moment / spread * SAMPLES_A_MINUTE;
}

/* Garbage comes and goes; a leak lifts the floor of window after window. */
static json_t *
describe_leak(const struct usage *usage)
{
	const size_t count = LEAK_WINDOWS * LEAK_WINDOW_SAMPLES;
	uint32_t floors[LEAK_WINDOWS];

	if (usage->of_this_spawn < count)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		uint32_t kib = usage->samples[usage->count - count + i].rss_kib;
		uint32_t *floor = &floors[i / LEAK_WINDOW_SAMPLES];

		if (i % LEAK_WINDOW_SAMPLES == 0 || kib < *floor)
			*floor = kib;
	}
	for (size_t i = 1; i < LEAK_WINDOWS; i++)
		if (floors[i] <= floors[i - 1] + 1024)
			return NULL;

	uint32_t mib = (floors[LEAK_WINDOWS - 1] - floors[0]) / 1024;

	if (mib < LEAK_MIN_MIB)
		return NULL;
	return json_sprintf("grew steadily by %u MB in %zu minutes", mib,
	                    count / SAMPLES_A_MINUTE);
}

static void
describe_memory(const struct service *service, json_t *row)
{
	static const char *const budgets[] = {[BUDGET_OK] = "ok",
	                                      [BUDGET_WARN] = "warn",
	                                      [BUDGET_OVER] = "over"};
	const struct usage *usage = &service->usage;

	if (usage->of_this_spawn == 0)
		return;
	json_object_set_new(
		row, "memory_rss",
		json_integer((json_int_t)latest_bytes(usage) / MIB * MIB));
	if (usage->of_this_spawn >= TREND_MIN_SAMPLES) {
		double slope = trend(usage);
		const char *word = slope >= FLAT_MIB_A_MINUTE    ? "rising"
		                   : slope <= -FLAT_MIB_A_MINUTE ? "falling"
		                                                 : "flat";

		json_object_set_new(row, "memory_trend", json_string(word));
		json_object_set_new(row, "memory_trend_mb_min",
		                    json_integer((json_int_t)slope));
	}
	if (service->config->max_memory != 0 ||
	    service->config->memory_warn != 0)
		json_object_set_new(row, "budget_state",
		                    json_string(budgets[usage->budget]));
	json_object_set_new(row, "memory_leak", describe_leak(usage));
}

void
usage_describe(const struct service *service, json_t *row)
{
	const struct usage *usage = &service->usage;
	bool known = usage->of_this_spawn > 0;

	json_object_set_new(
		row, "mem_mb",
		report_number(known,
	                      known ? (int64_t)(latest_bytes(usage) / MIB)
	                            : 0));
	json_object_set_new(row, "cpu",
	                    report_number(known, usage->cpu_percent));
	describe_memory(service, row);
}

static void
add_size(struct buf *out, uint64_t bytes)
{
	if (bytes >= 1024 * MIB)
		buf_printf(out, "%.1f GB", (double)bytes / (1024 * MIB));
	else
		buf_printf(out, "%.0f MB", (double)bytes / MIB);
}

void
usage_note(const struct service *service, struct buf *out)
{
	const struct usage *usage = &service->usage;
	bool over = usage->budget == BUDGET_OVER;

	if (usage->budget == BUDGET_OK)
		return;
	buf_join(out, "; ", "using ");
	add_size(out, latest_bytes(usage));
	buf_puts(out, over ? ", over max_memory " : ", over memory_warn ");
	add_size(out, over ? service->config->max_memory
	                   : service->config->memory_warn);
}

static void
enforce_limit(struct service *service)
{
	auto_buf struct buf why = {0};

	usage_note(service, &why);
	feed_note(service->runner, service->config->name, "%s",
	          buf_string(&why));
	if (service->usage.budget != BUDGET_OVER ||
	    service->config->on_memory_max != REACTION_RESTART)
		return;
	capture_say(&service->job.capture, "atlas: error: %s",
	            buf_string(&why));
	if (service->usage.restarts >= RESTARTS_MAX) {
		service_enter(service, PHASE_FAILED,
		              "%s; gave up after %d restarts", buf_string(&why),
		              RESTARTS_MAX);
		return;
	}
	service->usage.restarts++;
	service->restarts++;
	service_launch(service);
}

/* It takes two readings in a row to change anything. */
static void
check_budget(struct service *service)
{
	const struct service_config *config = service->config;
	struct usage *usage = &service->usage;
	uint64_t bytes = latest_bytes(usage);
	enum budget last = usage->last_reading, now = BUDGET_OK;

	if (config->max_memory != 0 && bytes > config->max_memory)
		now = BUDGET_OVER;
	else if (config->memory_warn != 0 && bytes > config->memory_warn)
		now = BUDGET_WARN;
	usage->last_reading = now;
	if (now != last || now == usage->budget)
		return;
	usage->budget = now;
	if (now != BUDGET_OK)
		enforce_limit(service);
}

static void
add_sample(struct usage *usage, uint64_t bytes)
{
	if (usage->count == SAMPLES_MAX)
		memmove(usage->samples, usage->samples + 1,
		        --usage->count * sizeof(*usage->samples));
	*array_push(usage->samples, usage->count) = (struct sample){
		.time = (uint32_t)(clock_wall_ms() / 1000),
		.rss_kib = (uint32_t)(bytes / 1024),
	};
	usage->of_this_spawn += usage->of_this_spawn < SAMPLES_MAX;
}

/* With each shared page divided among those that map it. */
static uint64_t
share_of(const struct member *member)
{
	auto_buf struct buf text = {0};

	process_read(member->pid, "smaps_rollup", &text);

	const char *line = strstr(buf_string(&text), "\nPss:");

	return line != NULL ? strtoull(line + strlen("\nPss:"), NULL, 10) * 1024
	                    : member->stat.rss_bytes;
}

/*
 * Forked workers each count the pages that they share. To find out which those
 * are takes milliseconds a gigabyte, so it waits until a limit is at stake.
 */
static uint64_t
tree_bytes(const struct tree *tree, const struct service_config *config)
{
	uint64_t limit = config->memory_warn != 0 ? config->memory_warn
	                                          : config->max_memory;
	uint64_t resident = 0, shares = 0;

	for (size_t i = 0; i < tree->count; i++)
		resident += tree->members[i].stat.rss_bytes;
	if (limit == 0 || resident <= limit || tree->count == 1)
		return resident;
	for (size_t i = 0; i < tree->count; i++)
		shares += share_of(&tree->members[i]);
	return shares;
}

/* The keeper's time holds that of the orphans that it has reaped. */
static void
measure(struct service *service)
{
	struct usage *usage = &service->usage;
	auto_tree struct tree tree = tree_below(service->job.keeper);
	struct proc_stat keeper;

	if (tree.count == 0 || !proc_stat_of(service->job.keeper, &keeper))
		return;

	int64_t now = clock_boot_ms(), cpu_ms = keeper.cpu_ms;

	for (size_t i = 0; i < tree.count; i++)
		cpu_ms += tree.members[i].stat.cpu_ms;
	if (usage->of_this_spawn == 0) {
		usage->sampled_ms = keeper.started_ms;
		usage->cpu_ms = 0;
	}
	usage->cpu_percent = cpu_ms > usage->cpu_ms
	                             ? (int)((cpu_ms - usage->cpu_ms) * 100 /
	                                     (now - usage->sampled_ms + 1))
	                             : 0;
	usage->sampled_ms = now;
	usage->cpu_ms = cpu_ms;
	add_sample(usage, tree_bytes(&tree, service->config));
	check_budget(service);
}

/* There are thousands, and printf() would be most of an idle runner's work. */
static void
add_number(struct buf *out, char before, uint64_t number)
{
	char digits[24], *end = digits + sizeof(digits), *start = end;

	do
		*--start = (char)('0' + number % 10);
	while ((number /= 10) > 0);
	*--start = before;
	buf_add(out, span_between(start, end));
}

static void
add_metrics(const struct service *service, size_t max, struct buf *out)
{
	const struct usage *usage = &service->usage;
	size_t first = usage->count > max ? usage->count - max : 0;
	json_auto_t *row = json_pack(
		"{s:i, s:I}", "interval_s", USAGE_INTERVAL_S, "cycles",
		(json_int_t)(service->spawns > 0 ? service->spawns - 1 : 0));

	describe_memory(service, row);
	json_write_string(out, span_of(service->config->name));
	buf_puts(out, ":{");
	json_write(out, row, JSON_COMPACT | JSON_EMBED);
	buf_puts(out, ",\"samples\":[");
	for (size_t i = first; i < usage->count; i++) {
		add_number(out, '[', usage->samples[i].time);
		add_number(out, ',',
		           (uint64_t)usage->samples[i].rss_kib * 1024);
		buf_puts(out, i + 1 < usage->count ? "]," : "]");
	}
	buf_puts(out, "]}");
}

void
usage_sample(struct runner *runner)
{
	auto_buf struct buf text = {0};

	buf_printf(&text, "{\"updated_at\":%" PRId64 ",\"services\":{",
	           clock_wall_ms() / 1000);
	for (size_t i = 0; i < runner->service_count; i++) {
		struct service *service = runner->services[i];

		if (service_is_probed(service) && service->job.keeper != 0)
			measure(service);
		else
			usage_reset(&service->usage);
		buf_puts(&text, i > 0 ? "," : "");
		add_metrics(service, FILE_SAMPLES_MAX / runner->service_count,
		            &text);
	}
	buf_puts(&text, "}}");
	logdir_save(&runner->dir, NAME_METRICS, buf_span(&text));
}
