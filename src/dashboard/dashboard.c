/* The event loop: reads the runner's events, keys and signals, and draws. */
#include "dashboard/dashboard.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/base/line_reader.h"
#include "atlas/privsep/role.h"
#include "atlas/project/wire.h"
#include "dashboard/dashboard_broker.h"
#include "dashboard/draw.h"
#include "dashboard/keys.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <termios.h>

#define FRAME_MS 50
#define NOTICE_MS 6000
#define CATCH_UP_MS 1000

/* Uptimes and the audit trail move on without any event. */
#define TICK_MS 1000

enum {
	WATCH_SIGNALS,
	WATCH_KEYS,
	WATCH_STREAM,
	WATCH_REQUESTS,
	WATCH_COUNT = WATCH_REQUESTS + DASHBOARD_REQUESTS_MAX,
};

/* The snapshot is one line, with the recent output of every service. */
#define LINE_MAX_BYTES (128 << 20)

void
dashboard_notify(struct dashboard *dashboard, enum style style,
                 const char *format, ...)
{
	struct buf text = {0};

	buf_add_formatted(&text, format);
	free(dashboard->notice);
	dashboard->notice = buf_take(&text);
	dashboard->notice_style = style;
	dashboard->notice_until_ms = clock_steady_ms() + NOTICE_MS;
}

void
dashboard_notify_miss(struct dashboard *dashboard, const char *what,
                      const struct error *err)
{
	if (err->text != NULL)
		dashboard_notify(dashboard, STYLE_BAD, "%s", err->text);
	else
		dashboard_notify(dashboard, STYLE_WARN, "No %s has '%s'.", what,
		                 dashboard->view.query);
}

void
dashboard_enter(struct dashboard *dashboard, enum mode mode)
{
	dashboard->mode = mode;
	dashboard->dialog_top = 0;
}

/* Connects and sends one request as the human caller. args may be NULL. */
static bool
runner_client_open(struct runner_client *client, const char *cmd, json_t *args,
                   struct error *err)
{
	*client = (struct runner_client){
		.fd = dashboard_broker_request(cmd, args, err),
		.input.max = LINE_MAX_BYTES};
	return client->fd >= 0;
}

static void
runner_client_close(struct runner_client *client)
{
	cleanup_close(&client->fd);
	line_reader_free(&client->input);
}

/* Reads what has come. False once the connection has ended. */
static bool
runner_client_fill(struct runner_client *client, struct error *err)
{
	if (client->input.discarding)
		return error_set(err,
		                 PROGRAM " dev sent a line that is too long");
	return line_reader_fill(&client->input, client->fd) ||
	       error_set(err, PROGRAM " dev closed the connection");
}

/* The next whole line, valid until the next call. */
static bool
runner_client_line(struct runner_client *client, struct span *line)
{
	return line_reader_next(&client->input, line) == LINE_READ_WHOLE;
}

void
dashboard_request(struct dashboard *dashboard, const char *cmd, json_t *args)
{
	json_auto_t *owned = args;
	auto_error struct error err = {0};
	size_t i = 0;

	while (i < DASHBOARD_REQUESTS_MAX && dashboard->requests[i].fd >= 0)
		i++;
	if (i == DASHBOARD_REQUESTS_MAX)
		dashboard_notify(dashboard, STYLE_BAD, WIRE_BUSY);
	else if (!runner_client_open(&dashboard->requests[i], cmd, owned, &err))
		dashboard_notify(dashboard, STYLE_BAD, "%s", err.text);
}

static void
read_reply(struct dashboard *dashboard, struct runner_client *request)
{
	auto_error struct error err = {0};
	struct span line;

	if (runner_client_fill(request, &err)) {
		if (!runner_client_line(request, &line))
			return;
		json_decref(wire_parse_reply(line, &err));
	}
	if (err.text != NULL)
		dashboard_notify(dashboard, STYLE_BAD, "%s", err.text);
	runner_client_close(request);
}

/* Leaves time to read why a session failed. */
static void
await_enter(const struct dashboard *dashboard)
{
	struct pollfd watched[] = {
		{.fd = STDIN_FILENO, .events = POLLIN},
		{.fd = dashboard->signals, .events = POLLIN}};

	fputs("\nPress Enter to return to the dashboard. ", stdout);
	fflush(stdout);
	poll(watched, ARRAY_LEN(watched), -1);
	tcflush(STDIN_FILENO, TCIFLUSH);
}

int
dashboard_hand_over(struct dashboard *dashboard, enum launch what,
                    const char *operand)
{
	auto_error struct error err = {0};
	sigset_t signals;

	screen_leave();

	int status = dashboard_broker_run(what, operand, &err);

	/* A key that made a signal was meant for the command alone. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
		continue;
	if (status != 0 && err.text == NULL)
		await_enter(dashboard);
	screen_enter();
	if (err.text != NULL)
		dashboard_notify(dashboard, STYLE_BAD, "%s", err.text);
	return err.text != NULL ? -1 : status;
}

/* Leaves the screen for a session action. Its outcome becomes a notice. */
static void
handover_session(struct dashboard *dashboard, const json_t *action)
{
	const char *label = json_get_string(action, "label");
	/* atlas run reads the file anew, which may have gained a question. */
	int status = dashboard_hand_over(dashboard,
	                                 action_question(action) != NULL
	                                         ? LAUNCH_RUN_AGREED
	                                         : LAUNCH_RUN,
	                                 json_get_string(action, "key"));

	if (status > 0)
		dashboard_notify(dashboard, STYLE_BAD,
		                 "%s ended with status %d.", label, status);
	else if (status == 0)
		dashboard_notify(dashboard, STYLE_GOOD, "%s has ended.", label);
}

void
dashboard_run(struct dashboard *dashboard, const json_t *action)
{
	const char *key = json_get_string(action, "key");
	/* The runner may by now have a question that nobody has answered. */
	bool agreed = action_question(action) != NULL;

	if (json_get_bool(action, "session"))
		handover_session(dashboard, action);
	else
		dashboard_request(dashboard, "run_action",
		                  json_pack("{s:s, s:b}", "action", key,
		                            "confirmed", agreed));
}

static void
read_audit(struct dashboard *dashboard)
{
	if (dashboard->model.live)
		audit_tail_read(&dashboard->audit, dashboard->project,
		                &dashboard->model);
}

/* At most each second, as the count comes from the log. */
static void
count_errors(struct dashboard *dashboard)
{
	const struct scrollback *scrollback = &dashboard->model.scrollback;
	int64_t now = clock_steady_ms();

	for (size_t i = 0; i < scrollback->source_count; i++) {
		struct pane_source *source = scrollback->sources[i];

		if (source->kind == SOURCE_SERVICE && source->errors_changed &&
		    now - source->counted_ms >= 1000) {
			source->status.errors = status_count_errors(
				dashboard->project, &source->status);
			source->errors_changed = false;
			source->counted_ms = now;
		}
	}
}

static bool
subscribe_again(struct dashboard *dashboard)
{
	auto_error struct error err = {0};
	struct runner_client fresh;

	if (!runner_client_open(&fresh, "subscribe", NULL, &err))
		return false;
	runner_client_close(&dashboard->stream);
	dashboard->stream = fresh;
	model_expect_snapshot(&dashboard->model);
	return true;
}

static bool
take_snapshot(struct dashboard *dashboard, struct span line, struct error *err)
{
	struct dashboard_model *model = &dashboard->model;
	json_auto_t *actions = json_incref(model->actions);

	if (!model_take(model, line, err))
		return false;
	/* A yes must not go to whatever action has taken the other's place. */
	if (!json_equal(actions, model->actions) &&
	    (dashboard->mode == MODE_ACTIONS ||
	     dashboard->mode == MODE_CONFIRM))
		dashboard_enter(dashboard, MODE_WATCH);
	read_audit(dashboard);
	scrollback_merge(&model->scrollback);
	return true;
}

static enum ending
read_stream(struct dashboard *dashboard, struct error *err)
{
	struct dashboard_model *model = &dashboard->model;
	struct span line;

	/* A runner may drop a subscriber that was suspended for long. */
	if (!runner_client_fill(&dashboard->stream, err))
		return model->current && subscribe_again(dashboard)
		               ? ENDING_NONE
		               : ENDING_LOST;
	while (runner_client_line(&dashboard->stream, &line))
		if (model->current ? !model_take(model, line, err)
		                   : !take_snapshot(dashboard, line, err))
			return ENDING_LOST;

	auto_free char *alert = steal(&model->alert);
	if (alert != NULL)
		dashboard_notify(dashboard, STYLE_BAD, "%s", alert);
	return model->ended ? ENDING_STOPPED : ENDING_NONE;
}

/* Gives a blocked signal its default action. */
static void
raise_unblocked(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	dashboard_broker_signal(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

static void
read_signal(int fd)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGWINCH) {
		screen_resize();
		return;
	}
	if (info.ssi_signo != SIGCONT) {
		screen_leave();
		raise_unblocked((int)info.ssi_signo);
	}
	screen_enter();
}

static int
watch_signals(void)
{
	return io_signals((int[]){SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT,
	                          SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH,
	                          0});
}

static void
read_keys(struct dashboard *dashboard, short events)
{
	struct keypress press;

	if (events & (POLLHUP | POLLERR | POLLNVAL))
		dashboard->ending = ENDING_DETACH;
	while (dashboard->ending == ENDING_NONE && screen_read(&press)) {
		keys_press(dashboard, press);
		/* The next key may depend on the layout that this one makes. */
		if (!press.pasted)
			draw_dashboard(dashboard);
	}
}

/* Returns whether anything came before the timeout. */
static bool
take_events(struct dashboard *dashboard, int64_t timeout_ms, struct error *err)
{
	struct pollfd watched[WATCH_COUNT] = {
		[WATCH_SIGNALS].fd = dashboard->signals,
		[WATCH_KEYS].fd = STDIN_FILENO,
		[WATCH_STREAM].fd = dashboard->stream.fd};

	for (size_t i = 0; i < DASHBOARD_REQUESTS_MAX; i++)
		watched[WATCH_REQUESTS + i].fd = dashboard->requests[i].fd;
	for (size_t i = 0; i < WATCH_COUNT; i++)
		watched[i].events = POLLIN;

	int count = poll(watched, WATCH_COUNT,
	                 timeout_ms > 0 ? (int)timeout_ms : 0);
	read_audit(dashboard);
	if (watched[WATCH_SIGNALS].revents != 0)
		read_signal(dashboard->signals);
	for (size_t i = 0; i < DASHBOARD_REQUESTS_MAX; i++)
		if (watched[WATCH_REQUESTS + i].revents != 0)
			read_reply(dashboard, &dashboard->requests[i]);
	if (watched[WATCH_STREAM].revents != 0)
		dashboard->ending = read_stream(dashboard, err);
	count_errors(dashboard);
	if (watched[WATCH_KEYS].revents != 0)
		read_keys(dashboard, watched[WATCH_KEYS].revents);
	return count > 0;
}

/*
 * In a flood the runner skips lines of every service, and often the last ones,
 * which matter most. A new snapshot has them. A paused pane is left as it is.
 */
static void
catch_up(struct dashboard *dashboard)
{
	const struct dashboard_model *model = &dashboard->model;
	int64_t now = clock_steady_ms();

	if (model->skipped == 0 || !model->current ||
	    model->scrollback.anchor != NULL ||
	    now < dashboard->caught_up_ms + CATCH_UP_MS)
		return;
	dashboard->caught_up_ms = now;
	subscribe_again(dashboard);
}

static void
loop(struct dashboard *dashboard, struct error *err)
{
	int64_t drawn_ms = clock_steady_ms() - FRAME_MS / 2;
	bool stale = true;

	while (dashboard->ending == ENDING_NONE) {
		int64_t wait_ms = drawn_ms + (stale ? FRAME_MS : TICK_MS) -
		                  clock_steady_ms();

		if (wait_ms > 0) {
			stale |= take_events(dashboard, wait_ms, err);
			continue;
		}
		draw_dashboard(dashboard);
		catch_up(dashboard);
		drawn_ms = clock_steady_ms();
		stale = false;
	}
}

static int
conclude(struct dashboard *dashboard, struct error *err)
{
	runner_client_close(&dashboard->stream);
	switch (dashboard->ending) {
	case ENDING_DETACH:
		puts("detached; the services keep running. Attach: " PROGRAM
		     " dev. Stop: " PROGRAM " down.");
		break;
	case ENDING_STOP_ALL:
		error_clear(err);
		return dashboard_broker_run(LAUNCH_DOWN, "", err);
	case ENDING_STOPPED:
		printf(PROGRAM " dev (pid %" PRId64 ") was told to stop\n",
		       dashboard->model.pid);
		break;
	case ENDING_NONE:
	case ENDING_LOST:
		if (dashboard->model.live)
			error_set(err,
			          PROGRAM " dev (pid %" PRId64
			                  ") has gone; see '" PROGRAM
			                  " logs runner'",
			          dashboard->model.pid);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static void
dashboard_free(struct dashboard *dashboard)
{
	runner_client_close(&dashboard->stream);
	for (size_t i = 0; i < DASHBOARD_REQUESTS_MAX; i++)
		runner_client_close(&dashboard->requests[i]);
	view_free(&dashboard->view);
	model_free(&dashboard->model);
	audit_tail_free(&dashboard->audit);
	buf_free(&dashboard->typed);
	free(dashboard->notice);
	cleanup_close(&dashboard->signals);
	dashboard_broker_end();
}

int
dashboard_attach(const struct project *project, const char *atlas,
                 struct error *err)
{
	CLEANUP(dashboard_free)
	struct dashboard dashboard = {.project = project,
	                              .signals = watch_signals(),
	                              .stream.fd = -1};

	for (size_t i = 0; i < DASHBOARD_REQUESTS_MAX; i++)
		dashboard.requests[i].fd = -1;
	model_init(&dashboard.model);
	dashboard.view.scrollback = &dashboard.model.scrollback;
	if (dashboard.signals < 0) {
		error_sys(err, "cannot watch signals");
		return EXIT_FAILURE;
	}
	if (!dashboard_broker_start(project, atlas, err))
		return EXIT_FAILURE;
	if (!runner_client_open(&dashboard.stream, "subscribe", NULL, err))
		return err->kind == ERROR_NOT_RUNNING ? DASHBOARD_NOT_RUNNING
		                                      : EXIT_FAILURE;
	if (!screen_open(err))
		return EXIT_FAILURE;

	bool confined = viewer_confine(project, err);
	if (confined)
		loop(&dashboard, err);
	screen_leave();
	return confined ? conclude(&dashboard, err) : EXIT_FAILURE;
}
