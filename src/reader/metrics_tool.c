/* atlas_metrics. */
#include "atlas/base/io.h"
#include "atlas/base/rawjson.h"
#include "atlas/reader/reply.h"
#include "atlas/status/status.h"
#include "reader/reader_calls.h"

/* The most services, each with an hour of samples. */
#define METRICS_MAX_BYTES (32 << 20)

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

/* Only what is asked for is parsed: values take ten times their text. */
static json_t *
parse_member(struct span object, const char *name)
{
	struct span raw = rawjson_member(object, name);

	return json_loadb(raw.data, raw.len, JSON_DECODE_ANY, NULL);
}

static json_t *
service_names(struct span services)
{
	json_t *names = json_object();
	struct span items = rawjson_items(services), key, row;

	while (rawjson_next(&items, &key) && rawjson_next(&items, &row)) {
		auto_buf struct buf name = {0};

		if (rawjson_string(key, &name))
			json_object_set(names, buf_string(&name), json_null());
	}
	return names;
}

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

static bool
explain_absence(json_t *live, struct span services, const char *name,
                struct error *err)
{
	json_auto_t *known =
		live != NULL ? json_incref(live) : service_names(services);

	if (json_object_size(known) > 0 && json_object_get(known, name) == NULL)
		return status_unknown_service(known, name, err);
	return error_set(err,
	                 "no metrics yet: atlas dev samples each running "
	                 "service every 5 s, and has none of '%s'",
	                 name);
}

bool
tool_metrics(struct call *call, struct buf *out, struct error *err)
{
	const char *name = json_get_string(call->args, "service");
	json_auto_t *status = status_load(call->project, err);
	json_t *live = json_object_get(status, "services");
	auto_close int fd =
		project_open(call->project, FILE_METRICS, NULL, NULL, err);
	auto_buf struct buf file = {0};

	if (fd < 0 && err->code != ENOENT)
		return false;
	if (fd >= 0 && !io_read_all(fd, METRICS_MAX_BYTES, &file))
		return error_sys(err, "cannot read the metrics file");

	struct span services = rawjson_member(buf_span(&file), "services");
	json_auto_t *row = parse_member(services, name);
	if (!json_is_object(row))
		return explain_absence(live, services, name, err);

	json_auto_t *reply = json_pack(
		"{s:s, s:b, s:O?, s:o?, s:O?}", "service", name, "running",
		status != NULL, "state",
		json_object_get(json_object_get(live, name), "state"),
		"updated_at", parse_member(buf_span(&file), "updated_at"),
		"interval_s", json_object_get(row, "interval_s"));
	add_samples(reply, row, json_get_int(call->args, "last", INT64_MAX));
	reply_json(call, reply, out);
	return true;
}
