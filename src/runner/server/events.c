#include "runner/server/events.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/utf8.h"
#include "atlas/log/level.h"
#include "atlas/project/names.h"
#include "runner/runner.h"
#include "runner/server/socket_server.h"
#include "runner/status_file.h"

#include <inttypes.h>

#define NAME_COLUMNS 5
#define BATCH_BYTES (64 << 10)

void
feed_init(struct runner *runner)
{
	stdout_queue_init(&runner->feed->out, runner->runtime.loop, STDOUT_FILENO);
	stdout_queue_init(&runner->feed->err, runner->runtime.loop, STDERR_FILENO);
}

void
feed_free(struct feed *feed)
{
	stdout_queue_free(&feed->out);
	stdout_queue_free(&feed->err);
	for (size_t i = 0; i < ARRAY_LEN(feed->history); i++)
		free(feed->history[i]);
}

void
feed_add_log_members(struct feed *feed, const char *name, struct line line,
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
		bool wanted = socket_server_wants_logs(runner->server);
		size_t count = 0;

		events.len = 0;
		for (;
		     events.len < BATCH_BYTES && span_split(&lines, '\n', &raw);
		     count++) {
			if (!wanted)
				continue;
			buf_puts(&events, "{\"t\":\"log\",");
			feed_add_log_members(runner->feed, name,
			                     line_parse(raw), now, &events);
			buf_puts(&events, "}\n");
			if (action != NULL)
				add_progress(action, line_parse(raw).text,
				             &events);
		}
		socket_server_offer(runner->server, buf_span(&events), count);
	}
}

static void
print_lines(struct stdout_queue *queue, const char *name, struct span lines)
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
	stdout_queue_write(queue, buf_span(&text));
}

static void
publish_output(struct runner *runner, const char *name, const char *action,
               struct span lines)
{
	if (runner->options->mode == MODE_HEADLESS)
		print_lines(&runner->feed->out, name, lines);
	if (socket_server_subscribers(runner->server) > 0)
		offer_lines(runner, name, action, lines);
}

static void
print_message(struct runner *runner, const char *text)
{
	auto_buf struct buf line = {0};

	utf8_printable(&line, span_of(text));
	buf_putc(&line, '\n');
	stdout_queue_write(&runner->feed->err, buf_span(&line));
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

	socket_server_publish(runner->server, span_of(event));
}

static void
publish_and_keep(struct runner *runner, const char *type, json_t *members)
{
	struct feed *feed = runner->feed;
	char **slot = &feed->history[feed->events++ % ARRAY_LEN(feed->history)];

	free(*slot);
	*slot = make_event(type, members);
	socket_server_publish(runner->server, span_of(*slot));
}

static void
publish_respawn(struct runner *runner, const struct service *service)
{
	struct line line = {.text = SPAN("restarted")};
	auto_buf struct buf event = {0};

	buf_puts(&event, "{\"t\":\"log\",\"kind\":\"restart\",");
	feed_add_log_members(runner->feed, service->config->name, line,
	                     clock_wall_ms(), &event);
	buf_puts(&event, "}\n");
	socket_server_offer(runner->server, buf_span(&event), 1);
}

static void
publish_state(struct runner *runner, const struct service *service)
{
	json_t *row = report_row(service);

	if (service->life.phase != PHASE_CLEARING)
		print_news(runner, service->config->name,
		           phase_state(service->life.phase),
		           json_get_string(row, "note"));
	publish_and_keep(runner, "state", row);
}

static void
publish_alert(struct runner *runner, const struct service *service)
{
	json_auto_t *owner = json_array();

	if (!service->config->critical)
		return;

	publish_and_keep(
		runner, "alert",
		json_pack("{s:s, s:o}", "service", service->config->name,
	                  "message",
	                  json_from_text(report_service(service, owner).note)));
}

static void
publish_action_begun(struct runner *runner, const struct action *action)
{
	auto_buf struct buf event = {0};

	add_progress(action->config->label, SPAN(""), &event);
	socket_server_publish(runner->server, buf_span(&event));
}

static void
publish_action_done(struct runner *runner, const struct action *action)
{
	bool ok = action->state == ACTION_OK;

	print_news(runner, action->name, ok ? "ok" : "failed", action->note);
	publish(runner, "action_done",
	        json_pack("{s:s, s:b, s:o, s:o}", "label",
	                  action->config->label, "ok", ok, "exit_code",
	                  report_number(action->exit_code >= 0,
	                                action->exit_code),
	                  "note", json_from_text(action->note)));
}

static void
publish_note(struct runner *runner, const char *name, const char *message)
{
	print_news(runner, name, message, NULL);
	publish_and_keep(runner, "note",
	                 json_pack("{s:s, s:o}", "name", name, "message",
	                           json_from_text(message)));
}

static void
publish_tunnel(struct runner *runner, const char *state)
{
	print_news(runner, STEM_TUNNEL, state, NULL);
	publish_and_keep(runner, "tunnel",
	                 json_pack("{s:s, s:o}", "state", state, "tunnel",
	                           report_tunnel_row(runner->tunnel)));
}

static void
print_warning(struct runner *runner, const char *message)
{
	auto_free char *text = xasprintf("warning: %s", message);

	print_message(runner, text);
}

void
feed_notice(struct runner *runner, const struct notice *notice)
{
	switch (notice->kind) {
	case NOTICE_OUTPUT:
		publish_output(runner, notice->name,
		               notice->action != NULL ? notice->action->label
		                                      : NULL,
		               notice->lines);
		break;
	case NOTICE_NOTE:
		publish_note(runner, notice->name, notice->text);
		break;
	case NOTICE_WARNING:
		print_warning(runner, notice->text);
		break;
	case NOTICE_STATE:
		publish_state(runner, notice->service);
		break;
	case NOTICE_ALERT:
		publish_alert(runner, notice->service);
		break;
	case NOTICE_RESPAWN:
		publish_respawn(runner, notice->service);
		break;
	case NOTICE_ACTION_BEGUN:
		publish_action_begun(runner, notice->action);
		break;
	case NOTICE_ACTION_DONE:
		publish_action_done(runner, notice->action);
		break;
	case NOTICE_TUNNEL:
		publish_tunnel(runner, notice->text);
		break;
	case NOTICE_STARTED:
		publish(runner, "started", json_object());
		break;
	case NOTICE_BYE:
		publish(runner, "bye", json_object());
		break;
	case NOTICE_SETTLED:
		break;
	}
}

void
feed_rows(struct runner *runner)
{
	if (!socket_server_wants_logs(runner->server))
		return;

	auto_free char *event = make_event(
		"rows", json_pack("{s:o, s:o}", "services", report_rows(runner),
	                          "tunnel", report_tunnel_row(runner->tunnel)));
	uint64_t hash = span_hash(span_of(event));

	if (hash != runner->feed->rows_hash)
		socket_server_offer(runner->server, span_of(event), 0);
	runner->feed->rows_hash = hash;
}
