/* atlas dev --status, whose columns are fixed because scripts read them. */
#include "cli/dev_status.h"
#include "atlas/base/alloc.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/status/status.h"
#include "atlas/status/summary.h"
#include "cli/command.h"
#include "cli/print.h"

#include <inttypes.h>

struct columns {
	const char *name;
	const char *state;
	const char *port;
	const char *ready; /* NULL if no service has such a probe */
	const char *health;
};

static const char *
or_dash(const char *text)
{
	return text != NULL ? text : "-";
}

static char *
port_text(const json_t *row)
{
	auto_buf struct buf port = {0};

	summary_fact(row, FACT_PORT, 0, &port);
	return port.len > 0 ? buf_take(&port) : xstrdup("-");
}

static void
add_columns(struct buf *out, struct columns columns)
{
	buf_printf(out, "%-20s %-9s %-6s ", columns.name, columns.state,
	           columns.port);
	if (columns.ready != NULL)
		buf_printf(out, "%-6s ", columns.ready);
	buf_printf(out, "%s\n", columns.health);
}

static void
add_reason(struct buf *out, const char *reason)
{
	if (reason != NULL)
		buf_printf(out, "  ↳ %s\n", reason);
}

static void
add_service(struct buf *out, const char *name, const json_t *row, bool ready)
{
	const json_t *verdict = json_object_get(row, "ready");
	const char *word = json_is_true(verdict)    ? "yes"
	                   : json_is_false(verdict) ? "no"
	                                            : "-";
	auto_free char *port = port_text(row);

	add_columns(out,
	            (struct columns){
			    .name = name,
			    .state = json_get_bool(row, "deselected")
	                                     ? "off"
	                                     : status_state(row),
			    .port = port,
			    .ready = ready ? word : NULL,
			    .health = or_dash(json_get_string(row, "health")),
		    });
	add_reason(out, json_get_string(row, "note"));
	add_reason(out, json_get_string(row, "probe_error"));
}

static void
add_tunnel(struct buf *out, const json_t *tunnel, bool ready)
{
	auto_free char *port = port_text(tunnel);
	auto_free char *route = xasprintf(
		"%s -> %s", or_dash(json_get_string(tunnel, "ssh_host")),
		or_dash(json_get_string(tunnel, "remote")));

	add_columns(out, (struct columns){.name = "tunnel",
	                                  .state = status_state(tunnel),
	                                  .port = port,
	                                  .ready = ready ? "-" : NULL,
	                                  .health = route});
}

static void
add_table(struct buf *out, const json_t *status)
{
	json_t *services = json_object_get(status, "services"), *row;
	const json_t *tunnel = json_object_get(status, "tunnel");
	const char *name;
	bool ready = false;

	json_object_foreach(services, name, row)
		ready |= json_is_boolean(json_object_get(row, "ready"));
	add_columns(out, (struct columns){.name = "SERVICE",
	                                  .state = "STATE",
	                                  .port = "PORT",
	                                  .ready = ready ? "READY" : NULL,
	                                  .health = "HEALTH"});
	json_object_foreach(services, name, row)
		add_service(out, name, row, ready);
	if (json_is_object(tunnel))
		add_tunnel(out, tunnel, ready);
}

static void
add_heading(struct buf *out, const json_t *status)
{
	const char *mode = json_get_string(status, "mode");
	const char *problem = json_get_string(status, "problem");

	buf_printf(out,
	           "atlas dev running (pid %" PRId64 ", updated %" PRId64
	           "s ago)\n",
	           json_get_int(status, "pid", 0), status_age(status));
	if (mode != NULL && strcmp(mode, "runner") == 0)
		buf_printf(out, "mode: runner · %" PRId64 " attached\n",
		           json_get_int(status, "clients", 0));
	else
		buf_puts(out, "mode: tui\n");
	if (problem != NULL)
		buf_printf(out, "problem: %s\n", problem);
}

int
dev_status_print(const struct project *project)
{
	auto_error struct error err = {0};
	json_auto_t *status = status_load(project, &err);
	auto_buf struct buf text = {0}, masked = {0};

	if (status != NULL) {
		add_heading(&text, status);
		add_table(&text, status);
	} else {
		buf_printf(&text, "atlas dev not running (%s)\n", err.text);
	}
	mask_text(&masked, buf_span(&text));
	print_span(INK_PLAIN, buf_span(&masked));
	return status != NULL ? EXIT_SUCCESS : EXIT_NOT_RUNNING;
}
