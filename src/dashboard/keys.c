#include "dashboard/keys.h"
#include "atlas/base/utf8.h"
#include "dashboard/bindings.h"
#include "dashboard/dashboard_broker.h"

#include <signal.h>

#define QUERY_MAX_BYTES 1000

static uint32_t
key_of(const json_t *action)
{
	uint32_t key;

	return utf8_decode(span_of(json_get_string(action, "key")), &key) > 0
	               ? key
	               : UINT32_MAX;
}

bool
keys_can_run(const json_t *action)
{
	return binding_for(key_of(action)) == NULL;
}

static void
begin_action(struct dashboard *dashboard, size_t index)
{
	const json_t *action = json_array_get(dashboard->model.actions, index);
	bool asks = action_question(action) != NULL;

	dashboard->action = index;
	dashboard_enter(dashboard, asks ? MODE_CONFIRM : MODE_WATCH);
	if (!asks)
		dashboard_run(dashboard, action);
}

static bool
try_action(struct dashboard *dashboard, uint32_t key)
{
	json_t *action;
	size_t index;

	json_array_foreach(dashboard->model.actions, index, action)
		if (key_of(action) == key) {
			begin_action(dashboard, index);
			return true;
		}
	return false;
}

static void
press_watching(struct dashboard *dashboard, struct keypress press)
{
	const struct binding *binding = binding_for(press.key);

	if (binding != NULL)
		binding->run(dashboard, press);
	else
		try_action(dashboard, press.key);
}

static void
search(struct dashboard *dashboard)
{
	auto_error struct error err = {0};
	struct view *view = &dashboard->view;

	dashboard_enter(dashboard, MODE_WATCH);
	if (!view_search(view, buf_span(&dashboard->typed), &err) ||
	    (view->query != NULL && !view_find(view, OLDER, &err) &&
	     (err.text != NULL || !view_find(view, NEWER, &err))))
		dashboard_notify_miss(dashboard, "line", &err);
}

static void
press_typing(struct dashboard *dashboard, struct keypress press)
{
	struct buf *typed = &dashboard->typed;

	if (press.key >= ' ' && press.key < PRESS_UP) {
		if (typed->len < QUERY_MAX_BYTES)
			utf8_add(typed, press.key);
	} else if (press.key == PRESS_ENTER && !press.pasted) {
		search(dashboard);
	} else if (press.key == PRESS_CONTROL('U')) {
		typed->len = 0;
	} else if (press.key == PRESS_BACKSPACE) {
		while (typed->len > 0 &&
		       (typed->data[--typed->len] & 0xc0) == 0x80)
			continue;
	}
}

/* Here an action's key comes first, also if it is one of the dashboard's. */
static void
press_choosing(struct dashboard *dashboard, uint32_t key)
{
	size_t count = json_array_size(dashboard->model.actions);

	if (try_action(dashboard, key))
		return;
	if (key == PRESS_ENTER)
		begin_action(dashboard, dashboard->action);
	else if (key == PRESS_DOWN || key == '\t')
		dashboard->action = (dashboard->action + 1) % count;
	else if (key == PRESS_UP || key == PRESS_BACK_TAB)
		dashboard->action = (dashboard->action + count - 1) % count;
	else if (key == 'q' || key == ':')
		dashboard_enter(dashboard, MODE_WATCH);
}

static void
press_answering(struct dashboard *dashboard, uint32_t key)
{
	enum mode mode = dashboard->mode;

	if (key >= PRESS_UP) {
		dashboard->dialog_top +=
			(key == PRESS_DOWN || key == PRESS_WHEEL_DOWN) -
			(key == PRESS_UP || key == PRESS_WHEEL_UP);
		return;
	}
	dashboard_enter(dashboard, MODE_WATCH);
	if (mode == MODE_CONFIRM && (key == 'y' || key == 'Y'))
		dashboard_run(dashboard,
		              json_array_get(dashboard->model.actions,
		                             dashboard->action));
	if (mode == MODE_QUIT &&
	    (key == 'd' || key == 'D' || key == 'q' || key == PRESS_INTERRUPT))
		dashboard->ending = ENDING_DETACH;
	if (mode == MODE_QUIT && (key == 's' || key == 'S'))
		dashboard->ending = ENDING_STOP_ALL;
}

void
keys_press(struct dashboard *dashboard, struct keypress press)
{
	enum mode mode = dashboard->mode;
	bool cancels =
		press.key == PRESS_ESCAPE || press.key == PRESS_INTERRUPT;

	if (press.key == PRESS_OTHER || (press.pasted && mode != MODE_FIND))
		return;
	dashboard->notice_until_ms = 0;
	if (press.key == PRESS_CONTROL('Z'))
		dashboard_broker_signal(SIGTSTP); /* the terminal is raw */
	else if (press.key == PRESS_CONTROL('L'))
		screen_resize();
	else if (mode == MODE_WATCH)
		press_watching(dashboard, press);
	else if (cancels && mode != MODE_QUIT)
		dashboard_enter(dashboard, MODE_WATCH);
	else if (mode == MODE_FIND)
		press_typing(dashboard, press);
	else if (mode == MODE_ACTIONS)
		press_choosing(dashboard, press.key);
	else
		press_answering(dashboard, press.key);
}
