/* atlas_metrics. */
#include "atlas/base/io.h"
#include "atlas/base/rawjson.h"
#include "atlas/reader/reply.h"
#include "atlas/status/status.h"
#include "reader/reader_calls.h"

/* Our runner writes at most 100,000 samples, in 2.5 MB. */
#define METRICS_MAX_BYTES (8 << 20)

/* The reply's keys, in order, and those of a row that they show. */
static const struct {
	const char *key;
	const char *from;
} shown[] = {
	{.key = "trend", .from = "memory_trend"},
	{.key = "trend_mb_per_min", .from = "memory_trend_mb_min"},
	{.key = "budget_state", .from = "budget_state"},
	{.key = "cycles", .from = "cycles"},
	{.key = "leak", .from = "memory_leak"},
};

/* The row's own figure is rounded down, and could be below every sample. */
static json_t *
current_bytes(json_t *row)
{
	json_t *rounded = json_object_get(row, "memory_rss");
	json_t *all = json_object_get(row, "samples");
	json_t *exact = json_array_get(
		json_array_get(all, json_array_size(all) - 1), 1);

	return json_is_integer(rounded) && exact != NULL ? exact : rounded;
}

static void
add_samples(json_t *reply, json_t *row, int64_t last)
{
	json_t *all = json_object_get(row, "samples"), *kept = json_array();
	json_t *least = NULL, *most = NULL, *sample;
	size_t index;

	json_array_foreach(all, index, sample) {
		json_t *bytes = json_array_get(sample, 1);

		if (json_array_size(all) - index > (uint64_t)last)
			continue;
		json_array_append(kept, sample);
		if (least == NULL ||
		    json_integer_value(bytes) < json_integer_value(least))
			least = bytes;
		if (most == NULL ||
		    json_integer_value(bytes) > json_integer_value(most))
			most = bytes;
	}
	json_object_update_new(reply, json_pack("{s:o, s:O?, s:O?, s:O?}",
	                                        "samples", kept, "rss_bytes",
	                                        current_bytes(row), "min_bytes",
	                                        least, "max_bytes", most));
	for (size_t i = 0; i < ARRAY_LEN(shown); i++)
		json_object_update_new(
			reply, json_pack("{s:O?}", shown[i].key,
		                         json_object_get(row, shown[i].from)));
}

/* Only what is asked for is parsed: the rest can be megabytes. */
static json_t *
parse_member(struct span object, const char *name)
{
	struct span raw = rawjson_member(object, name);

	return json_loadb(raw.data, raw.len, JSON_DECODE_ANY, NULL);
}

static bool
explain_absence(const struct stack_status *live, struct span file,
                const char *name, struct error *err)
{
	/* With no runner, the file's rows say which services there are. */
	auto_status struct stack_status last = status_decode(
		live == NULL ? json_loadb(file.data, file.len, 0, NULL) : NULL);
	const struct stack_status *known = live != NULL ? live : &last;

	if (known->service_count > 0 &&
	    status_service(known, name, err) == NULL)
		return false;
	return error_set(err,
	                 "no metrics yet: " PROGRAM
	                 " dev samples each running service every 5 s, and has "
	                 "none of '%s'",
	                 name);
}

bool
tool_metrics(struct call *call, struct buf *out, struct error *err)
{
	const char *name = json_get_string(call->args, "service");
	auto_status struct stack_status status = {0};
	bool running = status_load(call->project, &status, err);
	auto_close int fd =
		project_open(call->project, FILE_METRICS, NULL, NULL, err);
	auto_buf struct buf file = {0};

	if (fd < 0 && err->code != ENOENT)
		return false;
	if (fd >= 0 && !io_read_all(fd, METRICS_MAX_BYTES, &file))
		return error_sys(err, "cannot read the metrics file");

	json_auto_t *row =
		parse_member(rawjson_member(buf_span(&file), "services"), name);
	if (!json_is_object(row))
		return explain_absence(running ? &status : NULL,
		                       buf_span(&file), name, err);

	const struct service_status *service =
		status_find(&status, STATUS_OF_SERVICE, name);
	json_auto_t *reply = json_pack(
		"{s:s, s:b, s:s?, s:o?, s:O?}", "service", name, "running",
		running, "state",
		service != NULL ? status_state(service) : NULL, "updated_at",
		parse_member(buf_span(&file), "updated_at"), "interval_s",
		json_object_get(row, "interval_s"));
	add_samples(reply, row, json_get_int(call->args, "last", INT64_MAX));
	reply_json(call, reply, out);
	return true;
}
