#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/utf8.h"
#include "atlas/logs/level.h"
#include "atlas/project/names.h"
#include "atlas/runner/report.h"
#include "atlas/runner/runner.h"
#include "atlas/runner/server.h"

#include <inttypes.h>
#include <time.h>

#define NAME_COLUMNS 5
#define DAY_S (24 * 60 * 60)
#define BATCH_BYTES (64 << 10)

/* A snapshot has at most this much of each log, and of all logs together. */
#define SNAPSHOT_LINES 1000
#define SNAPSHOT_BYTES (256 << 10)
#define SNAPSHOT_ALL_LINES 20000
#define SNAPSHOT_ALL_BYTES (4 << 20)

void
feed_init(struct runner *runner)
{
	echo_init(&runner->feed.out, runner->loop, STDOUT_FILENO);
	echo_init(&runner->feed.err, runner->loop, STDERR_FILENO);
}

void
feed_free(struct feed *feed)
{
	echo_free(&feed->out);
	echo_free(&feed->err);
	for (size_t i = 0; i < ARRAY_LEN(feed->history); i++)
		free(feed->history[i]);
}

/* The members of a log event, without its braces. */
static void
add_log_members(struct feed *feed, const char *name, struct line line,
                int64_t wall_ms, struct buf *out)
{
	enum level level = level_of(line.text);

	buf_puts(out, "\"name\":");
	json_write_string(out, span_of(name));
	buf_puts(out, ",\"line\":");
	json_write_string(out, line.text);
	buf_printf(out,
	           ",\"stream\":\"%s\",\"seq\":%" PRIu64 ",\"ts\":%" PRId64
	           ",\"level\":\"%s\"",
	           line.stream == STREAM_STDERR ? "stderr" : "stdout",
	           ++feed->sequence, wall_ms,
	           level_name(level != LEVEL_NONE ? level : LEVEL_INFO));
	if (span_ends(line.text, ASSEMBLE_CUT_MARK))
		buf_puts(out, ",\"trunc\":true");
}

static void
add_progress(const char *action, struct span text, struct buf *out)
{
	buf_puts(out, "{\"t\":\"action_progress\",\"label\":");
	json_write_string(out, span_of(action));
	buf_puts(out, ",\"line\":");
	json_write_string(out, text);
	buf_puts(out, "}\n");
}

/* In batches, so that a subscriber's backlog overshoots by little. */
static void
offer_lines(struct runner *runner, const char *name, const char *action,
            struct span lines)
{
	int64_t now = clock_wall_ms();
	auto_buf struct buf events = {0};
	struct span raw;

	while (lines.len > 0) {
		bool wanted = server_wants_logs(runner->server);
		size_t count = 0;

		events.len = 0;
		for (;
		     events.len < BATCH_BYTES && span_split(&lines, '\n', &raw);
		     count++) {
			if (!wanted)
				continue;
			buf_puts(&events, "{\"t\":\"log\",");
			add_log_members(&runner->feed, name, line_parse(raw),
			                now, &events);
			buf_puts(&events, "}\n");
			if (action != NULL)
				add_progress(action, line_parse(raw).text,
				             &events);
		}
		server_offer(runner->server, buf_span(&events), count);
	}
}

static void
print_lines(struct echo *echo, const char *name, struct span lines)
{
	struct span tag = utf8_prefix(span_of(name), NAME_COLUMNS), raw;
	auto_buf struct buf prefix = {0}, text = {0};

	buf_printf(&prefix, "[%.*s", SPAN_ARGS(tag));
	for (size_t i = NAME_COLUMNS;
	     i > 0 && utf8_prefix(tag, i - 1).len == tag.len; i--)
		buf_putc(&prefix, ' ');
	buf_puts(&prefix, "] ");
	while (span_split(&lines, '\n', &raw)) {
		buf_add(&text, buf_span(&prefix));
		buf_add(&text, line_parse(raw).text);
		buf_putc(&text, '\n');
	}
	echo_write(echo, buf_span(&text));
}

void
feed_output(struct runner *runner, const char *name, const char *action,
            struct span lines)
{
	if (runner->options->mode == MODE_HEADLESS)
		print_lines(&runner->feed.out, name, lines);
	if (server_subscribers(runner->server) > 0)
		offer_lines(runner, name, action, lines);
}

static void
print_message(struct runner *runner, const char *text)
{
	auto_buf struct buf line = {0};

	utf8_printable(&line, span_of(text));
	buf_putc(&line, '\n');
	echo_write(&runner->feed.err, buf_span(&line));
}

void
feed_warning(struct runner *runner, const char *format, ...)
{
	auto_buf struct buf text = {0};
	va_list args;

	buf_puts(&text, "warning: ");
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	print_message(runner, buf_string(&text));
}

/* runner.log is among the logs that agents read, and should not repeat them. */
static void
print_news(struct runner *runner, const char *name, const char *news,
           const char *detail)
{
	if (runner->options->mode == MODE_DETACHED)
		return;

	auto_free char *text =
		xasprintf("%s: %s%s%s", name, news, detail != NULL ? ": " : "",
	                  detail != NULL ? detail : "");

	print_message(runner, text);
}

/* Takes the reference to members, and returns the event as a line. */
static char *
make_event(const char *type, json_t *members)
{
	json_auto_t *event = json_pack("{s:s}", "t", type);
	struct buf line = {0};

	json_object_update_new(event, members);
	json_write(&line, event, JSON_COMPACT);
	buf_putc(&line, '\n');
	return buf_take(&line);
}

static void
publish(struct runner *runner, const char *type, json_t *members)
{
	auto_free char *event = make_event(type, members);

	server_publish(runner->server, span_of(event));
}

static void
publish_and_keep(struct runner *runner, const char *type, json_t *members)
{
	struct feed *feed = &runner->feed;
	char **slot = &feed->history[feed->events++ % ARRAY_LEN(feed->history)];

	free(*slot);
	*slot = make_event(type, members);
	server_publish(runner->server, span_of(*slot));
}

void
feed_signal(struct runner *runner, const char *type)
{
	publish(runner, type, json_object());
}

void
feed_respawn(const struct service *service)
{
	struct line line = {.text = SPAN("restarted")};
	auto_buf struct buf event = {0};

	buf_puts(&event, "{\"t\":\"log\",\"kind\":\"restart\",");
	add_log_members(&service->runner->feed, service->config->name, line,
	                clock_wall_ms(), &event);
	buf_puts(&event, "}\n");
	server_offer(service->runner->server, buf_span(&event), 1);
}

void
feed_state(const struct service *service)
{
	json_t *row = report_row(service);

	if (service->phase != PHASE_CLEARING)
		print_news(service->runner, service->config->name,
		           service_state(service),
		           json_get_string(row, "note"));
	publish_and_keep(service->runner, "state", row);
}

void
feed_alert(const struct service *service)
{
	auto_buf struct buf note = {0};

	if (!service->config->critical)
		return;
	report_note(service, &note);
	publish_and_keep(service->runner, "alert",
	                 json_pack("{s:s, s:o}", "service",
	                           service->config->name, "message",
	                           json_from_bytes(buf_span(&note))));
}

void
feed_note(struct runner *runner, const char *name, const char *format, ...)
{
	auto_buf struct buf message = {0};
	va_list args;

	va_start(args, format);
	buf_vprintf(&message, format, args);
	va_end(args);
	print_news(runner, name, buf_string(&message), NULL);
	publish_and_keep(runner, "note",
	                 json_pack("{s:s, s:o}", "name", name, "message",
	                           json_from_bytes(buf_span(&message))));
}

void
feed_tunnel(struct runner *runner, const char *state)
{
	print_news(runner, STEM_TUNNEL, state, NULL);
	publish_and_keep(runner, "tunnel",
	                 json_pack("{s:s, s:o}", "state", state, "tunnel",
	                           tunnel_describe(runner->tunnel)));
}

void
feed_action_done(const struct action *action)
{
	bool ok = action->state == ACTION_OK;

	print_news(action->runner, action->name, ok ? "ok" : "failed",
	           action->note);
	publish(action->runner, "action_done",
	        json_pack("{s:s, s:b}", "label", action->config->label, "ok",
	                  ok));
}

void
feed_rows(struct runner *runner)
{
	if (!server_wants_logs(runner->server))
		return;

	auto_free char *event = make_event(
		"rows", json_pack("{s:o, s:o}", "services", report_rows(runner),
	                          "tunnel", tunnel_describe(runner->tunnel)));
	uint64_t hash = span_hash(span_of(event));

	if (hash != runner->feed.rows_hash)
		server_offer(runner->server, span_of(event), 0);
	runner->feed.rows_hash = hash;
}

/* The last time that the clock showed a line's stamp. */
static int64_t
time_of(struct line line, time_t now, const struct tm *local)
{
	int second = local->tm_hour * 3600 + local->tm_min * 60 + local->tm_sec;
	int age = line.second >= 0 ? (second - line.second + DAY_S) % DAY_S : 0;

	return ((int64_t)now - age) * 1000;
}

/* From the file, so that the runner need keep no line in memory. */
static void
add_tail(struct runner *runner, const char *name, const struct logfile *log,
         struct buf *out)
{
	size_t logs = runner->service_count + runner->config->action_count + 1;
	size_t lines = SNAPSHOT_ALL_LINES / logs;
	size_t bytes = SNAPSHOT_ALL_BYTES / logs;
	time_t now = (time_t)(clock_wall_ms() / 1000);
	auto_buf struct buf text = {0};
	struct span raw;
	struct tm local;

	localtime_r(&now, &local);
	logfile_tail(log, lines < SNAPSHOT_LINES ? lines : SNAPSHOT_LINES,
	             bytes < SNAPSHOT_BYTES ? bytes : SNAPSHOT_BYTES, &text);
	for (struct span rest = buf_span(&text);
	     span_split(&rest, '\n', &raw);) {
		struct line line = line_parse(raw);

		buf_puts(out, span_ends(buf_span(out), "[") ? "{" : ",{");
		add_log_members(&runner->feed, name, line,
		                time_of(line, now, &local), out);
		buf_putc(out, '}');
	}
}

static void
add_logs(struct runner *runner, struct buf *out)
{
	add_tail(runner, STEM_SETUP, &runner->prepare.log, out);
	for (size_t i = 0; i < runner->service_count; i++)
		add_tail(runner, runner->services[i]->config->name,
		         &runner->services[i]->log, out);
	for (size_t i = 0; i < runner->config->action_count; i++)
		add_tail(runner, runner->actions[i].name,
		         &runner->actions[i].log, out);
	if (runner->tunnel != NULL)
		add_tail(runner, STEM_TUNNEL, &runner->tunnel->log, out);
}

static void
add_history(const struct feed *feed, struct buf *out)
{
	size_t size = ARRAY_LEN(feed->history);
	uint64_t first = feed->events > size ? feed->events - size : 0;

	for (uint64_t i = first; i < feed->events; i++) {
		buf_puts(out, i > first ? "," : "");
		buf_add(out, span_trim(span_of(feed->history[i % size])));
	}
}

static json_t *
list_actions(const struct config *config)
{
	json_t *actions = json_array();

	for (size_t i = 0; i < config->action_count; i++) {
		const struct action_config *action = &config->actions[i];

		json_array_append_new(
			actions,
			json_pack("{s:s, s:s, s:s?, s:b}", "key", action->key,
		                  "label", action->label, "confirm",
		                  action->confirm, "session", action->session));
	}
	return actions;
}

static json_t *
describe_operation(const struct prepare *prepare)
{
	const char *label = prepare_label(prepare);

	if (label == NULL)
		return json_null();
	return json_pack("{s:s, s:s}", "label", label, "detail",
	                 prepare->stage == STAGE_SETUP ? prepare->command : "");
}

void
feed_snapshot(struct runner *runner, struct buf *out)
{
	json_auto_t *head = json_pack(
		"{s:s, s:i, s:s, s:s, s:b, s:o, s:o, s:o, s:o}", "project",
		runner->config->name, "pid", (int)getpid(), "mode", "runner",
		"version", PACKAGE_VERSION, "started",
		runner->prepare.stage == STAGE_DONE, "services",
		report_rows(runner), "tunnel", tunnel_describe(runner->tunnel),
		"actions", list_actions(runner->config), "operation",
		describe_operation(&runner->prepare));

	buf_putc(out, '{');
	json_write(out, head, JSON_COMPACT | JSON_EMBED);
	buf_puts(out, ",\"events\":[");
	add_history(&runner->feed, out);
	buf_puts(out, "],\"logs\":[");
	add_logs(runner, out);
	buf_puts(out, "]}");
}
