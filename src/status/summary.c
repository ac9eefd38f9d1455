#include "atlas/status/summary.h"

#include <inttypes.h>

const struct column_style column_styles[] = {
	[COLUMN_STATE] = {.title = "STATE"},
	[COLUMN_PORT] = {.title = "PORT", .numeric = true},
	[COLUMN_UPTIME] = {.title = "UPTIME", .numeric = true},
	[COLUMN_MEMORY] = {.title = "MEMORY", .numeric = true},
	[COLUMN_CPU] = {.title = "CPU", .numeric = true},
	[COLUMN_NOTE] = {.title = "NOTE"},
	[COLUMN_NAME] = {.title = "SERVICE"},
	[COLUMN_PLAIN_STATE] = {.title = "STATE"},
	[COLUMN_READY] = {.title = "READY"},
	[COLUMN_HEALTH] = {.title = "HEALTH"},
};

const char *
summary_state(const struct service_status *service)
{
	if (service->deselected)
		return "off";
	if (service->stopping && service->phase == PHASE_DISABLED)
		return "stopping";
	return service->phase == PHASE_DONE ? "done" : status_state(service);
}

enum tone
summary_tone(const struct service_status *service)
{
	if (service->deselected)
		return TONE_IDLE;
	if (phase_has_failed(service->phase) ||
	    service->phase == PHASE_UNHEALTHY)
		return TONE_BAD;
	if (service->phase == PHASE_UP)
		return TONE_GOOD;
	return status_is_at_rest(service) ? TONE_IDLE : TONE_BUSY;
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

/* In brief, it leaves out what the state and the exit code already say. */
static void
add_reasons(const struct service_status *service, bool brief, struct buf *out)
{
	/* An action's note gives its exit code itself. */
	bool coded =
		service->exit_code >= (brief ? 1 : 0) &&
		service->phase != PHASE_UP &&
		(service->kind != STATUS_OF_ACTION || service->note == NULL);
	bool said = brief && service->exit_only &&
	            (coded || service->phase == PHASE_DONE);
	const char *texts[] = {said ? NULL : service->note,
	                       service->probe_error, service->memory_leak};
	auto_buf struct buf all = {0};

	if (coded)
		buf_printf(&all, "exit code %" PRId64, service->exit_code);
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		if (texts[i] != NULL &&
		    strstr(buf_string(&all), texts[i]) == NULL)
			buf_join(&all, ", ", texts[i]);
	/* The exit that a failed service shows is one of them. */
	if (brief && service->errors > (service->phase == PHASE_FAILED))
		buf_printf(&all, "%s%" PRId64 " error%s",
		           all.len > 0 ? ", " : "", service->errors,
		           service->errors == 1 ? "" : "s");
	if (brief && service->stale != NULL && phase_is_probed(service->phase))
		buf_printf(&all, "%solder than %s", all.len > 0 ? ", " : "",
		           service->stale);
	buf_add(out, buf_span(&all));
}

void
summary_explain(const struct service_status *service, struct buf *out)
{
	add_reasons(service, false, out);
}

static void
add_urls(const struct service_status *service, const char *separator,
         struct buf *out)
{
	const json_t *url;
	size_t index;

	if (service->url == NULL || service->phase != PHASE_UP)
		return;
	buf_printf(out, "%s%s", separator, service->url);
	json_array_foreach(json_object_get(service->source, "other_urls"),
	                   index, url)
		if (json_is_string(url))
			buf_printf(out, " %s", json_string_value(url));
}

static void
add_route(const struct service_status *tunnel, struct buf *out)
{
	if (tunnel->ssh_host == NULL)
		return;
	buf_puts(out, tunnel->ssh_host);
	if (tunnel->remote != NULL)
		buf_printf(out, " -> %s", tunnel->remote);
}

void
summary_cell(const struct service_status *service, enum column column,
             int64_t age_s, struct buf *out)
{
	size_t start = out->len;

	switch (column) {
	case COLUMN_NAME:
		buf_printf(out, "%s%s",
		           service->kind == STATUS_OF_ACTION ? "action:" : "",
		           service->name);
		break;
	case COLUMN_STATE:
		buf_puts(out, summary_state(service));
		break;
	case COLUMN_PLAIN_STATE:
		buf_puts(out,
		         service->deselected ? "off" : status_state(service));
		break;
	case COLUMN_PORT:
		if (service->port > 0)
			buf_printf(out, "%" PRId64, service->port);
		break;
	case COLUMN_UPTIME:
		if (service->uptime_s >= 0 && service->uptime_s <= INT32_MAX)
			summary_duration(service->uptime_s + age_s, out);
		break;
	case COLUMN_MEMORY:
		if (service->mem_mb >= 0 && service->mem_mb <= INT32_MAX)
			buf_add_size(out, (uint64_t)service->mem_mb << 20);
		break;
	case COLUMN_CPU:
		if (service->cpu >= 0)
			buf_printf(out, "%" PRId64 "%%", service->cpu);
		break;
	case COLUMN_NOTE:
		add_reasons(service, true, out);
		add_urls(service, out->len > start ? ", " : "", out);
		add_route(service, out);
		break;
	case COLUMN_READY:
		if (service->ready >= 0)
			buf_puts(out, service->ready ? "yes" : "no");
		break;
	case COLUMN_HEALTH:
		if (service->health != NULL)
			buf_puts(out, service->health);
		add_route(service, out);
		break;
	}
}

void
summary_states(const struct stack_status *status, struct buf *out)
{
	for (size_t i = 0; i < status->service_count; i++)
		buf_printf(out, "%s%s=%s", i > 0 ? " " : "",
		           status->rows[i].name,
		           status_state(&status->rows[i]));
}
