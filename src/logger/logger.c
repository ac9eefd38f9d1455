/* The logger's process: its confinement, its loop and the runner's requests. */
#include "atlas/logger/logger.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/loop.h"
#include "atlas/log/journal.h"
#include "atlas/privsep/program.h"
#include "atlas/privsep/role.h"
#include "atlas/privsep/sandbox.h"
#include "logger/attachments.h"
#include "logger/capture.h"
#include "logger/observe.h"
#include "logger/subscribers.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

/* A busy output is reported no more often than this. */
#define REPORT_MS 25
#define TICK_MS 1000

/* For the runner to replace a deleted .logs, and this logger with it. */
#define HOLD_MS 2500

enum {
	PRIORITY_REQUESTS,
	PRIORITY_OUTPUT, /* the default, as the middle of three */
	PRIORITY_COUNT = 3,
};

static struct {
	struct capture_set captures;
	struct event *requests; /* NULL once the runner has gone */
	struct buf parts;
	struct logger_state state; /* as last sent */
	struct callback report;
	struct callback tick;
	int64_t tick_due_ms;
	struct callback hold;
	bool was_held;
} self;

static _Noreturn void
quit(void)
{
	for (size_t i = 0; i < self.captures.count; i++)
		if (self.captures.items[i] != NULL)
			capture_close(self.captures.items[i], true);
	store_close(self.captures.store);
	subscribers_close();
	subscribers_finish();
	_exit(EXIT_SUCCESS);
}

/* Only a reply waits: else the runner may be waiting too, to send a request. */
static bool
tell(enum logger_op op, uint32_t id, struct span body, bool is_reply)
{
	return self.requests == NULL ||
	       logger_send(PROGRAM_CHANNEL,
	                   (struct logger_message){op, id, 0, body}, -1,
	                   is_reply ? -1 : 0);
}

static bool
tell_state(bool is_reply)
{
	const struct store_trouble *trouble =
		store_trouble(self.captures.store);
	struct logger_state state = {.subscribers = subscribers_count(),
	                             .failures = trouble->failures,
	                             .lost_lines = trouble->lost_lines,
	                             .failure_code = trouble->failure.code};

	if (state.subscribers == self.state.subscribers &&
	    state.failures == self.state.failures &&
	    state.lost_lines == self.state.lost_lines)
		return true;
	if (trouble->failure.text != NULL)
		snprintf(state.failure, sizeof(state.failure), "%s",
		         trouble->failure.text);
	if (!tell(LOGGER_STATE, 0, LOGGER_BODY(state), is_reply))
		return false;
	self.state = state;
	return true;
}

static void
report(struct capture *capture, bool is_reply)
{
	observe_finish(capture);
	capture->unreported = !tell(LOGGER_REPORT, capture->id,
	                            LOGGER_BODY(capture->report), is_reply);
}

static void
report_soon(void)
{
	if (!callback_pending(&self.report))
		callback_after(&self.report, REPORT_MS);
}

static void
on_report(void *context)
{
	bool told = tell_state(false);

	(void)context;
	for (size_t i = 0; i < self.captures.count; i++) {
		struct capture *capture = self.captures.items[i];

		if (capture == NULL || !capture->unreported)
			continue;
		capture->reported_ms = clock_steady_ms();
		report(capture, false);
		told &= !capture->unreported;
	}
	if (!told)
		report_soon();
}

static void
tick_within(int64_t ms)
{
	int64_t due_ms = clock_steady_ms() + ms;

	if (callback_pending(&self.tick) && self.tick_due_ms <= due_ms)
		return;
	self.tick_due_ms = due_ms;
	callback_after(&self.tick, ms);
}

/* After the runner's end the next runner may own the store: no upkeep then. */
static void
on_tick(void *context)
{
	(void)context;
	if (self.requests == NULL)
		return;

	int64_t next_ms = store_tick(self.captures.store);
	tick_within(next_ms);
	if (next_ms >= TICK_MS)
		malloc_trim(0);
	if (!tell_state(false))
		report_soon();
}

static void
on_changed(struct capture *capture)
{
	int64_t now = clock_steady_ms();

	if (self.requests == NULL && self.captures.stream_count == 0) {
		for (size_t i = 0; i < self.captures.count; i++)
			if (self.captures.items[i] != NULL)
				capture_flush(self.captures.items[i], true);
		quit();
	}
	capture->unreported = true;
	if (now >= capture->reported_ms + REPORT_MS) {
		capture->reported_ms = now;
		report(capture, false);
	}
	if (capture->unreported)
		report_soon();
	tick_within(TICK_MS);
}

static void
on_hold_over(void *context)
{
	(void)context;
	capture_set_resume(&self.captures);
}

/* Lines that are written to a deleted .logs are lost; in a pipe they keep. */
static bool
may_read(void)
{
	struct statx logs;

	if (!self.was_held &&
	    statx(LOGGER_LOGS_FD, "", AT_EMPTY_PATH, STATX_NLINK, &logs) == 0 &&
	    logs.stx_nlink == 0) {
		self.was_held = true;
		callback_after(&self.hold, HOLD_MS);
	}
	return !callback_pending(&self.hold);
}

static void
define(struct logger_message request)
{
	const char *stem = request.body.data + sizeof(struct output_report);
	struct capture *capture = capture_new(&self.captures, request.id,
	                                      (enum log_style)request.arg, stem,
	                                      stem + strlen(stem) + 1);

	memcpy(&capture->report, request.body.data, sizeof(capture->report));
}

static void
expect(struct capture *capture, struct span pattern)
{
	auto_error struct error ignored = {0};

	ready_log_free(&capture->ready_log);
	if (pattern.len > 0)
		capture->ready_log = ready_log_compile(pattern.data, &ignored);
}

static void
note(struct capture *capture, struct span body)
{
	struct journal_event event = {0};

	logger_body_as(body, &event, sizeof(event));
	capture_flush(capture, event.type == JOURNAL_EXIT ||
	                               event.type == JOURNAL_START);
	if (capture->log != NULL)
		store_note(capture->log, &event);
}

static void
serve_capture(struct capture *capture, struct logger_message request, int *fd,
              struct buf *reply)
{
	switch (request.op) {
	case LOGGER_STREAM:
		if (*fd >= 0)
			capture_add(capture, request.arg, steal_fd(fd));
		break;
	case LOGGER_DROP_STREAM:
		capture_drop(capture, request.arg);
		break;
	case LOGGER_READ_FILES:
		capture_read_files(capture);
		break;
	case LOGGER_ATTACH:
		if (*fd >= 0)
			attachments_add(capture, steal_fd(fd));
		break;
	case LOGGER_EXPECT:
		expect(capture, request.body);
		break;
	case LOGGER_REMOVE:
		capture_free(capture);
		break;
	case LOGGER_RESTARTED:
		subscribers_offer_restart(capture);
		break;
	case LOGGER_BEGIN:
		capture->report.matched = false;
		capture->report.clues = (struct refusal_clues){0};
		buf_free(&capture->clue_window);
		capture->report.last_line[0] = '\0';
		break;
	case LOGGER_DRAIN:
	case LOGGER_FLUSH:
		capture_flush(capture, request.op == LOGGER_FLUSH);
		break;
	case LOGGER_CLOSE:
		capture_flush(capture, true);
		capture_close(capture, false);
		break;
	case LOGGER_WARN:
	case LOGGER_SAY:
		capture_say(capture, request.body);
		break;
	case LOGGER_NOTE:
		note(capture, request.body);
		break;
	case LOGGER_TAIL:
		capture_write_tail(capture, request.arg, OUTPUT_TAIL_BYTES,
		                   reply);
		break;
	default:
		fatal("unknown request %d", request.op);
	}
}

static void
serve(struct logger_message request, int *fd, struct buf *reply)
{
	struct store_limits limits;

	switch (request.op) {
	case LOGGER_SECRETS:
		capture_set_secrets(&self.captures,
		                    secret_set_from_list(request.body));
		break;
	case LOGGER_LIMITS:
		if (logger_body_as(request.body, &limits, sizeof(limits)))
			store_set_limits(self.captures.store, limits);
		break;
	case LOGGER_DEFINE:
		define(request);
		break;
	case LOGGER_PUBLISH:
		subscribers_publish(request.body, request.arg != 0);
		break;
	case LOGGER_SUBSCRIBE:
		if (*fd >= 0)
			subscribers_add(steal_fd(fd), request.body,
			                &self.captures);
		break;
	case LOGGER_QUIT:
		quit();
	default:
		serve_capture(self.captures.items[request.id], request, fd,
		              reply);
	}
}

/* The keepers now stop what they keep. That is no error, and is still logged.
 */
static void
outlive_runner(void)
{
	const struct journal_event stop = {.type = JOURNAL_STOP,
	                                   .cause = CAUSE_RUNNER};

	event_free(steal(&self.requests));
	subscribers_close();
	if (self.captures.stream_count == 0)
		quit();
	for (size_t i = 0; i < self.captures.count; i++) {
		struct capture *capture = self.captures.items[i];

		if (capture != NULL && capture->log != NULL &&
		    !TAILQ_EMPTY(&capture->streams))
			store_note(capture->log, &stop);
	}
}

static void
on_request(evutil_socket_t socket, short what, void *context)
{
	struct logger_message request;
	auto_buf struct buf reply = {0};
	auto_close int fd = -1;

	(void)what, (void)context;
	if (!logger_receive(socket, &self.parts, &request, &fd)) {
		outlive_runner();
		return;
	}
	if (request.op == LOGGER_PART)
		return;
	serve(request, &fd, &reply);
	buf_free(&self.parts);
	if (request.op < LOGGER_BEGIN)
		return;
	if (request.id != 0)
		report(self.captures.items[request.id], true);
	tell_state(true);
	tell(LOGGER_DONE, 0, buf_span(&reply), true);
	tick_within(TICK_MS);
}

/* After each callback for output it looks for requests, which come first. */
static struct event_base *
make_loop(void)
{
	struct event_config *config = xcheck(event_config_new());

	event_config_set_max_dispatch_interval(
		config, &(struct timeval){.tv_usec = 1000}, -1,
		PRIORITY_OUTPUT);

	struct event_base *loop = loop_new(config);

	event_base_priority_init(loop, PRIORITY_COUNT);
	return loop;
}

void
logger_reach(struct reach *reach, int logs)
{
	reach_path(reach, io_fd_path(logs).text,
	           ACCESS_READ | ACCESS_LIST | ACCESS_CHANGE);
	reach_time_zone(reach);
}

static bool
confine(struct error *err)
{
	/* A signal to all of the stack must not cost its last words. */
	static const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE,
	                              SIGXFSZ};
	auto_reach struct reach reach = {0};

	for (size_t i = 0; i < ARRAY_LEN(ignored); i++)
		signal(ignored[i], SIG_IGN);
	sandbox_wipe_environment((const char *[]){"TZ", "TZDIR", NULL});
	logger_reach(&reach, LOGGER_LOGS_FD);
	tzset();
	/* Under a sanitizer this is glibc's first allocation, which is seeded.
	 */
	malloc_trim(0);
	self.captures.project = project_find(".", err);
	return self.captures.project != NULL &&
	       sandbox_enter(&logger_policy, &reach, err);
}

void
logger_main(void)
{
	struct logger_settings settings = {0};
	struct event_base *loop = make_loop();
	struct error err = {0};

	logger_body_as(program_begin(), &settings, sizeof(settings));
	self.requests = xcheck(event_new(
		loop, PROGRAM_CHANNEL, EV_READ | EV_PERSIST, on_request, NULL));
	if (!confine(&err)) {
		tell(LOGGER_FAILED, 0, span_of(err.text), true);
		_exit(EXIT_FAILURE);
	}
	self.captures.loop = loop;
	self.captures.store = store_open(LOGGER_LOGS_FD, settings.limits,
	                                 settings.session_us);
	self.captures.may_read = may_read;
	self.captures.changed = on_changed;
	self.report = callback_make(loop, on_report, NULL);
	self.tick = callback_make(loop, on_tick, NULL);
	self.hold = callback_make(loop, on_hold_over, NULL);
	subscribers_init(loop, settings.headless, report_soon);
	event_priority_set(self.requests, PRIORITY_REQUESTS);
	event_add(self.requests, NULL);
	tell(LOGGER_DONE, 0, SPAN(""), true);
	event_base_dispatch(loop);
	quit();
}
