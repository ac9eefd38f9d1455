#include "dashboard/keys.h"
#include "atlas/base/utf8.h"
#include "dashboard/dashboard_broker.h"
#include "dashboard/service_table.h"

#include <signal.h>

#define WHEEL_ROWS 3
#define PAN_CELLS 20
#define SELECT_FIRST "Select a service first, with Up and Down."

#define QUERY_MAX_BYTES 1000

static void
choose(struct dashboard *dashboard, struct keypress press)
{
	struct service_table table = table_of(dashboard);
	size_t index = press.key - '0';
	int row = press.y - TABLE_FIRST_Y;

	if (press.key == PRESS_CLICK &&
	    (row < 0 || row >= dashboard->table_rows))
		return;
	if (press.key == PRESS_CLICK)
		index = dashboard->table_top + (size_t)row;
	if (index < table.count)
		view_show(&dashboard->view, table.items[index]);
}

static void
choose_next(struct dashboard *dashboard, struct keypress press)
{
	struct service_table table = table_of(dashboard);
	bool back = press.key == PRESS_UP || press.key == PRESS_BACK_TAB ||
	            press.key == '[';
	size_t index = table.chosen + (back ? table.count - 1 : 1);

	view_show(&dashboard->view, table.chosen < table.count
	                                    ? table.items[index % table.count]
	                                    : NULL);
}

static void
control(struct dashboard *dashboard, struct keypress press)
{
	static const struct {
		uint32_t key;
		const char *cmd;
	} requests[] = {
		{.key = 'r', .cmd = "restart_service"},
		{.key = 's', .cmd = "start_service"},
		{.key = 'S', .cmd = "stop_service"},
	};
	const struct pane_source *source = dashboard->view.source;

	if (source == NULL ||
	    (source->kind != SOURCE_SERVICE &&
	     !(source->kind == SOURCE_ACTION && press.key == 'S'))) {
		dashboard_notify(dashboard, STYLE_WARN, SELECT_FIRST);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		if (requests[i].key == press.key)
			dashboard_request(
				dashboard, requests[i].cmd,
				json_pack("{s:s}", "service", source->name));
}

static void
attach(struct dashboard *dashboard, struct keypress press)
{
	const struct pane_source *source = dashboard->view.source;

	(void)press;
	if (source != NULL &&
	    (source->kind == SOURCE_SERVICE || source->kind == SOURCE_ACTION))
		dashboard_hand_over(dashboard, LAUNCH_ATTACH, source->name);
	else
		dashboard_notify(dashboard, STYLE_WARN, SELECT_FIRST);
}

static void
scroll_rows(struct dashboard *dashboard, struct keypress press)
{
	bool older = press.key == 'k' || press.key == PRESS_WHEEL_UP;

	view_scroll(&dashboard->view, older ? OLDER : NEWER,
	            press.key >= PRESS_WHEEL_UP ? WHEEL_ROWS : 1);
}

static void
scroll_page(struct dashboard *dashboard, struct keypress press)
{
	bool older = press.key == '{' || press.key == PRESS_PAGE_UP;
	int height = dashboard->view.height;

	view_scroll(&dashboard->view, older ? OLDER : NEWER,
	            height > 1 ? height - 1 : 1);
}

static void
scroll_fully(struct dashboard *dashboard, struct keypress press)
{
	if (press.key == 'g' || press.key == PRESS_HOME)
		view_oldest(&dashboard->view);
	else
		view_follow(&dashboard->view, true);
}

static void
pan(struct dashboard *dashboard, struct keypress press)
{
	if (dashboard->view.unwrapped && press.key == PRESS_RIGHT)
		dashboard->pan += PAN_CELLS;
	else if (dashboard->pan > 0)
		dashboard->pan -= PAN_CELLS;
}

static void
toggle_follow(struct dashboard *dashboard, struct keypress press)
{
	(void)press;
	view_follow(&dashboard->view,
	            dashboard->view.scrollback->anchor != NULL);
}

static void
find(struct dashboard *dashboard, struct keypress press)
{
	auto_error struct error err = {0};
	struct view *view = &dashboard->view;
	bool older = press.key != 'N';

	if (press.key == '/' || view->query == NULL) {
		dashboard->typed.len = 0;
		dashboard_enter(dashboard, MODE_FIND);
	} else if (!view_find(view, older ? OLDER : NEWER, &err)) {
		dashboard_notify_miss(
			dashboard, older ? "older line" : "newer line", &err);
	}
}

static void
filter(struct dashboard *dashboard, struct keypress press)
{
	enum level *level = &dashboard->view.threshold;

	if (*level == LEVEL_ERROR)
		*level = LEVEL_NONE;
	else if (*level == LEVEL_WARN || press.key == 'E')
		*level = LEVEL_ERROR;
	else
		*level = LEVEL_WARN;
}

static void
reset(struct dashboard *dashboard, struct keypress press)
{
	(void)press;
	view_search(&dashboard->view, SPAN(""), NULL);
	dashboard->view.threshold = LEVEL_NONE;
	view_follow(&dashboard->view, true);
}

static void
show_audit(struct dashboard *dashboard, struct keypress press)
{
	struct view *view = &dashboard->view;
	struct pane_source *audit = audit_tail_source(view->scrollback);

	(void)press;
	view_show(view, view->source != audit ? audit : NULL);
}

static void
toggle_layout(struct dashboard *dashboard, struct keypress press)
{
	if (press.key == 'z') {
		dashboard->zoomed = !dashboard->zoomed;
	} else if (press.key == 't') {
		dashboard->no_times = !dashboard->no_times;
	} else {
		dashboard->view.unwrapped = !dashboard->view.unwrapped;
		dashboard->pan = 0;
	}
}

static void
toggle_mask(struct dashboard *dashboard, struct keypress press)
{
	(void)press;
	dashboard->view.unmasked = !dashboard->view.unmasked;
}

static void
toggle_mouse(struct dashboard *dashboard, struct keypress press)
{
	(void)press;
	dashboard->no_mouse = !dashboard->no_mouse;
	screen_use_mouse(!dashboard->no_mouse);
	dashboard_notify(dashboard, STYLE_PLAIN, "The mouse now %s.",
	                 dashboard->no_mouse ? "selects text"
	                                     : "scrolls and picks a service");
}

static void
list_actions(struct dashboard *dashboard, struct keypress press)
{
	(void)press;
	dashboard->action = 0;
	if (json_array_size(dashboard->model.actions) > 0)
		dashboard_enter(dashboard, MODE_ACTIONS);
	else
		dashboard_notify(dashboard, STYLE_WARN,
		                 "This project has no actions.");
}

static void
help(struct dashboard *dashboard, struct keypress press)
{
	(void)press;
	dashboard_enter(dashboard, MODE_HELP);
}

static void
quit(struct dashboard *dashboard, struct keypress press)
{
	if (press.key == 'D')
		dashboard->ending = ENDING_DETACH;
	else
		dashboard_enter(dashboard, MODE_QUIT);
}

const struct binding bindings[] = {
	{.keys = {PRESS_UP, PRESS_DOWN, '\t', PRESS_BACK_TAB, '[', ']'},
         .run = choose_next,
         .shown = "Up Down Tab",
         .help = "select a service, and show its log"},
	{.keys = {'0', '1', '2', '3', '4', '5', '6', '7', '8', '9',
                  PRESS_CLICK},
         .run = choose,
         .shown = "0-9",
         .help = "select by number; 0 shows all logs"},
	{.keys = {'r', 's', 'S'},
         .run = control,
         .shown = "r s S",
         .help = "restart, start, stop a service; S stops an action too"},
	{.keys = {PRESS_ENTER},
         .run = attach,
         .shown = "Enter",
         .help = "type at the selected service; Ctrl-] comes back"},
	{.keys = {':'},
         .run = list_actions,
         .shown = ":",
         .help = "list the actions; each also runs by its own key"},
	{.keys = {'k', 'j', PRESS_WHEEL_UP, PRESS_WHEEL_DOWN},
         .run = scroll_rows,
         .shown = "k j",
         .help = "scroll up, down"},
	{.keys = {PRESS_PAGE_UP, PRESS_PAGE_DOWN, '{', '}'},
         .run = scroll_page,
         .shown = "PgUp PgDn",
         .help = "scroll by a page"},
	{.keys = {'g', 'G', PRESS_HOME, PRESS_END},
         .run = scroll_fully,
         .shown = "g G",
         .help = "go to the oldest, the newest line"},
	{.keys = {'f'},
         .run = toggle_follow,
         .shown = "f",
         .help = "follow new lines, or pause"},
	{.keys = {'/', 'n', 'N'},
         .run = find,
         .shown = "/ n N",
         .help = "find text or a /regex/; older, newer match"},
	{.keys = {'L', 'E'},
         .run = filter,
         .shown = "L E",
         .help = "next level: all, warnings, errors; errors only"},
	{.keys = {PRESS_ESCAPE},
         .run = reset,
         .shown = "Esc",
         .help = "clear the search and the level, and follow"},
	{.keys = {'v'},
         .run = show_audit,
         .shown = "v",
         .help = "the audit log: what you and agents did"},
	{.keys = {'z', 't', 'W'},
         .run = toggle_layout,
         .shown = "z t W",
         .help = "hide the table; hide times; stop wrapping lines"},
	{.keys = {PRESS_LEFT, PRESS_RIGHT},
         .run = pan,
         .shown = "Left Right",
         .help = "move along lines that are not wrapped"},
	{.keys = {'m'},
         .run = toggle_mask,
         .shown = "m",
         .help = "show or mask what looks like a secret"},
	{.keys = {'M'},
         .run = toggle_mouse,
         .shown = "M",
         .help = "let the mouse select text, as with Shift held"},
	{.keys = {'q', 'D', PRESS_INTERRUPT},
         .run = quit,
         .shown = "q D",
         .help = "quit; detach without being asked"},
	{.keys = {'?'}, .run = help},
	{.run = NULL},
};

/* NULL if the key is free for an action. */
static const struct binding *
binding_for(uint32_t key)
{
	for (const struct binding *row = bindings; row->run != NULL; row++)
		for (const uint32_t *own = row->keys; *own != 0; own++)
			if (*own == key)
				return row;
	return NULL;
}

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
