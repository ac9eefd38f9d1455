/* atlas_metrics. */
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

bool
tool_metrics(struct call *call, struct buf *out, struct error *err)
{
	const char *name = json_get_string(call->args, "service");
	auto_status struct stack_status status = {0};
	bool running = status_load(call->project, &status, err);
	auto_close int fd =
		project_open(call->project, FILE_METRICS, NULL, NULL, err);
	json_auto_t *file =
		fd >= 0 ? json_read_object(fd, METRICS_MAX_BYTES, err) : NULL;
	json_t *row = json_object_get(json_object_get(file, "services"), name);

	if (file == NULL && err->code != ENOENT)
		return error_set(err, "cannot read the metrics file: %s",
		                 err->text);
	/* With no runner, the file's rows say which services there are. */
	if (!running)
		status = status_decode(json_incref(file));

	const struct service_status *service =
		status_service(&status, name, err);
	if (!json_is_object(row) && service == NULL && status.service_count > 0)
		return false;
	if (!json_is_object(row))
		return error_set(
			err,
			"no metrics yet: atlas dev samples each running "
			"service every 5 s, and has none of '%s'",
			name);

	json_auto_t *reply = json_pack(
		"{s:s, s:b, s:s?, s:O?, s:O?}", "service", name, "running",
		running, "state",
		running && service != NULL ? status_state(service) : NULL,
		"updated_at", json_object_get(file, "updated_at"), "interval_s",
		json_object_get(row, "interval_s"));
	add_samples(reply, row, json_get_int(call->args, "last", INT64_MAX));
	reply_json(call, reply, out);
	return true;
}
