#include "runner/metrics_file.h"
#include "atlas/base/clock.h"
#include "atlas/project/names.h"

#include <inttypes.h>

#define FILE_SAMPLES_MAX 100000 /* of all services together */

/* As text: a tree of so many small arrays would take megabytes. */
static void
add_service(const struct service *service, size_t max, struct buf *out)
{
	const struct usage *usage = &service->usage;
	uint32_t spawns = service->life.spawns;
	size_t first = usage->count > max ? usage->count - max : 0;
	json_auto_t *row =
		json_pack("{s:i, s:I}", "interval_s", USAGE_INTERVAL_S,
	                  "cycles", (json_int_t)(spawns > 0 ? spawns - 1 : 0));

	usage_describe(usage, service->config, row);
	json_write_string(out, span_of(service->name));
	buf_puts(out, ":{");
	json_write(out, row, JSON_COMPACT | JSON_EMBED);
	buf_puts(out, ",\"samples\":[");
	for (size_t i = first; i < usage->count; i++)
		buf_printf(out, "%s[%" PRIu32 ",%" PRIu64 "]",
		           i > first ? "," : "", usage->samples[i].time,
		           (uint64_t)usage->samples[i].rss_kib * 1024);
	buf_puts(out, "]}");
}

void
metrics_file_save(struct runner *runner)
{
	auto_buf struct buf text = {0};

	buf_printf(&text, "{\"updated_at\":%" PRId64 ",\"services\":{",
	           clock_wall_ms() / 1000);
	for (size_t i = 0; i < runner->service_count; i++) {
		buf_puts(&text, i > 0 ? "," : "");
		add_service(runner->services[i],
		            FILE_SAMPLES_MAX / runner->service_count, &text);
	}
	buf_puts(&text, "}}");
	logdir_save(&runner->runtime.dir, NAME_METRICS, buf_span(&text));
}
