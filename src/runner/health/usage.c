#include "runner/health/usage.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/proc_tree.h"

#define MIB (1 << 20)
#define SAMPLES_MAX 720
#define SAMPLES_A_MINUTE 12
#define TREND_SAMPLES (5 * SAMPLES_A_MINUTE)
#define TREND_MIN_SAMPLES (SAMPLES_A_MINUTE / 2 + 1)
#define FLAT_MIB_A_MINUTE 2
#define LEAK_WINDOWS 5
#define LEAK_WINDOW_SAMPLES (2 * SAMPLES_A_MINUTE)
#define LEAK_MIN_MIB 50

_Static_assert(60 / SAMPLES_A_MINUTE == USAGE_INTERVAL_S, "in step");

void
usage_free(struct usage *usage)
{
	free(usage->samples);
	tree_free(&usage->tree);
}

void
usage_reset(struct usage *usage)
{
	usage->of_this_spawn = 0;
	usage->level = usage->last_reading = MEMORY_OK;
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
	const struct usage_sample *first =
		usage->samples + usage->count - count;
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

void
usage_describe(const struct usage *usage, const struct service_config *config,
               json_t *row)
{
	static const char *const levels[] = {[MEMORY_OK] = "ok",
	                                     [MEMORY_WARN] = "warn",
	                                     [MEMORY_OVER] = "over"};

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
	if (config->max_memory != 0 || config->memory_warn != 0)
		json_object_set_new(row, "budget_state",
		                    json_string(levels[usage->level]));
	json_object_set_new(row, "memory_leak", describe_leak(usage));
}

int64_t
usage_mib(const struct usage *usage)
{
	return usage->of_this_spawn > 0 ? (int64_t)(latest_bytes(usage) / MIB)
	                                : -1;
}

void
usage_note(const struct usage *usage, const struct service_config *config,
           struct buf *out)
{
	bool over = usage->level == MEMORY_OVER;

	if (usage->level == MEMORY_OK)
		return;
	buf_join(out, "; ", "using ");
	buf_add_size(out, latest_bytes(usage));
	buf_puts(out, over ? ", over max_memory " : ", over memory_warn ");
	buf_add_size(out, over ? config->max_memory : config->memory_warn);
}

/* It takes two readings in a row to change anything. */
static bool
update_level(struct usage *usage, const struct service_config *config)
{
	uint64_t bytes = latest_bytes(usage);
	enum memory_level last = usage->last_reading, now = MEMORY_OK;

	if (config->max_memory != 0 && bytes > config->max_memory)
		now = MEMORY_OVER;
	else if (config->memory_warn != 0 && bytes > config->memory_warn)
		now = MEMORY_WARN;
	usage->last_reading = now;
	if (now != last || now == usage->level)
		return false;
	usage->level = now;
	return now != MEMORY_OK;
}

static void
add_sample(struct usage *usage, uint64_t bytes)
{
	if (usage->count == SAMPLES_MAX)
		memmove(usage->samples, usage->samples + 1,
		        --usage->count * sizeof(*usage->samples));
	*array_push(usage->samples, usage->count) = (struct usage_sample){
		.time = (uint32_t)(clock_wall_ms() / 1000),
		.rss_kib = (uint32_t)(bytes / 1024),
	};
	usage->of_this_spawn += usage->of_this_spawn < SAMPLES_MAX;
}

/* The PSS: each shared page is divided among those that map it. */
static uint64_t
proportional_bytes(const struct tree_member *member)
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
		shares += proportional_bytes(&tree->members[i]);
	return shares;
}

static int64_t
cpu_ns_of(const struct tree *tree)
{
	int64_t sum = 0;

	for (size_t i = 0; i < tree->count; i++)
		sum += proc_cpu_ns(tree->members[i].pid);
	return sum;
}

bool
usage_is_asleep(const struct usage *usage)
{
	return usage->of_this_spawn > 0 && usage->repeats > 1 &&
	       cpu_ns_of(&usage->tree) == usage->tree_cpu_ns;
}

/* A tree that has not run at all has neither forked nor grown. */
static bool
repeat_sample(struct usage *usage)
{
	if (usage->of_this_spawn == 0 || usage->repeats >= TREND_SAMPLES ||
	    cpu_ns_of(&usage->tree) != usage->tree_cpu_ns)
		return false;
	usage->repeats++;
	usage->cpu_percent = 0;
	usage->sampled_ms = clock_boot_ms();
	add_sample(usage, latest_bytes(usage));
	return true;
}

/* The keeper's time holds that of the orphans that it has reaped. */
bool
usage_sample(struct usage *usage, pid_t keeper_pid,
             const struct service_config *config)
{
	if (repeat_sample(usage))
		return update_level(usage, config);

	auto_tree struct tree tree = tree_below(keeper_pid);
	struct proc_stat keeper;

	if (tree.count == 0 || !proc_stat_of(keeper_pid, &keeper))
		return false;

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
	add_sample(usage, tree_bytes(&tree, config));
	tree_free(&usage->tree);
	usage->tree = tree;
	tree = (struct tree){0};
	usage->tree_cpu_ns = cpu_ns_of(&usage->tree);
	usage->repeats = 0;
	return update_level(usage, config);
}
