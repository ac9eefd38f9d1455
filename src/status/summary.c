#include "atlas/status/summary.h"
#include "atlas/status/status.h"

#include <inttypes.h>

const struct fact_column fact_columns[FACT_COUNT] = {
	[FACT_STATE] = {.title = "STATE"},
	[FACT_PORT] = {.title = "PORT", .numeric = true},
	[FACT_UPTIME] = {.title = "UPTIME", .numeric = true},
	[FACT_MEMORY] = {.title = "MEMORY", .numeric = true},
	[FACT_CPU] = {.title = "CPU", .numeric = true},
	[FACT_NOTE] = {.title = "NOTE"},
};

static const struct {
	const char *state;
	enum tone tone;
} tones[] = {
	{.state = "running", .tone = TONE_GOOD},
	{.state = "starting", .tone = TONE_BUSY},
	{.state = "stopping", .tone = TONE_BUSY},
	{.state = "suspended", .tone = TONE_BUSY},
	{.state = "degraded", .tone = TONE_BUSY},
	{.state = "failed", .tone = TONE_BAD},
	{.state = "unhealthy", .tone = TONE_BAD},
};

const char *
summary_state(const json_t *row)
{
	struct span state = span_of(status_state(row));

	if (json_get_bool(row, "deselected") || json_get_bool(row, "off"))
		return "off";
	if (json_get_bool(row, "stopping") && span_is(state, "disabled"))
		return "stopping";
	if (span_is(state, "ok") || (span_is(state, "stopped") &&
	                             json_get_int(row, "exit_code", -1) == 0))
		return "done";
	return state.data;
}

enum tone
summary_tone(const json_t *row)
{
	for (size_t i = 0; i < ARRAY_LEN(tones); i++)
		if (strcmp(summary_state(row), tones[i].state) == 0)
			return tones[i].tone;
	return TONE_IDLE;
}

void
summary_duration(int64_t seconds, struct buf *out)
{
	int64_t minutes = seconds / 60, hours = minutes / 60;

	if (minutes <= 0)
		buf_printf(out, "%" PRId64 "s", seconds > 0 ? seconds : 0);
	else if (hours == 0)
		buf_printf(out, "%" PRId64 "m %02" PRId64 "s", minutes,
		           seconds % 60);
	else if (hours < 24)
		buf_printf(out, "%" PRId64 "h %02" PRId64 "m", hours,
		           minutes % 60);
	else
		buf_printf(out, "%" PRId64 "d %" PRId64 "h", hours / 24,
		           hours % 24);
}

static void
add_memory(int64_t megabytes, struct buf *out)
{
	if (megabytes >= 1024)
		buf_printf(out, "%.1f GB", (double)megabytes / 1024);
	else if (megabytes >= 0)
		buf_printf(out, "%" PRId64 " MB", megabytes);
}

/* An action's note reads "exit 4: ITS LAST LINE". */
static bool
says_code(const json_t *row)
{
	const char *note = json_get_string(row, "note");

	return note != NULL && span_starts(span_of(note), "exit ");
}

static void
add_note(const json_t *row, struct buf *out)
{
	static const char *const keys[] = {"note", "probe_error",
	                                   "memory_leak"};
	const char *host = json_get_string(row, "ssh_host");
	const char *remote = json_get_string(row, "remote");
	int64_t code = json_get_int(row, "exit_code", 0);
	auto_buf struct buf note = {0};

	if (code != 0 && summary_tone(row) != TONE_GOOD && !says_code(row))
		buf_printf(&note, "exit code %" PRId64, code);
	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		const char *text = json_get_string(row, keys[i]);

		/* Only what the state and the rest do not already say. */
		if (text != NULL && strstr(buf_string(&note), text) == NULL &&
		    strcmp(text, summary_state(row)) != 0 &&
		    !(code != 0 && strcmp(text, "exited with error") == 0))
			buf_join(&note, ", ", text);
	}
	if (host != NULL)
		buf_join(&note, ", ", host);
	if (host != NULL && remote != NULL)
		buf_join(&note, " -> ", remote);
	buf_add(out, buf_span(&note));
}

void
summary_fact(const json_t *row, enum fact fact, int64_t age_s, struct buf *out)
{
	int64_t number;

	switch (fact) {
	case FACT_STATE:
		buf_puts(out, summary_state(row));
		break;
	case FACT_PORT:
		number = json_get_int(row, "port",
		                      json_get_int(row, "local_port", 0));
		if (number > 0)
			buf_printf(out, "%" PRId64, number);
		break;
	case FACT_UPTIME:
		number = json_get_int(row, "uptime_s", -1);
		if (number >= 0 && number <= INT32_MAX)
			summary_duration(number + age_s, out);
		break;
	case FACT_MEMORY:
		add_memory(json_get_int(row, "mem_mb", -1), out);
		break;
	case FACT_CPU:
		number = json_get_int(row, "cpu", -1);
		if (number >= 0)
			buf_printf(out, "%" PRId64 "%%", number);
		break;
	case FACT_NOTE:
		add_note(row, out);
		break;
	}
}
