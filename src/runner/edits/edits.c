#include "runner/edits/edits.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/path.h"
#include "runner/edits/source_file.h"
#include "runner/runner.h"

#include <sys/param.h>

/* Edits are one series until a check, or a pause this long. */
#define SERIES_GAP_MS 30000

#define HEARD_LATE_MS 2000
#define ROUNDING_US 2000 /* of two times that are compared in milliseconds */

/*
 * inotify does not say who wrote, but /proc says who has written as much. A
 * build's output stays one while services react, even as it is deleted.
 */
static bool
is_written_by_service(struct runner *runner, const struct file_edit *edit)
{
	uint64_t hash = span_hash(span_of(edit->path));
	uint64_t *known =
		&runner->edits.outputs[hash % ARRAY_LEN(runner->edits.outputs)];
	bool derived = false;

	for (size_t i = 0; i < runner->service_count; i++) {
		const struct tracker *tracker = &runner->services[i]->tracker;
		bool builds = tracker->state.episode.begun_ms != 0;

		derived |= (*known == hash &&
		            (builds || tracker->state.hold_until_ms != 0)) ||
		           (tracker_has_written(tracker, &edit->file) &&
		            (builds || language_of_file(edit->path) == 0));
	}
	if (derived || *known == hash)
		*known = derived ? hash : 0;
	return derived;
}

static struct file_edit
examine(struct runner *runner, const char *path)
{
	struct file_edit edit = {.path = path};
	auto_free char *dir =
		xstrndup(path, (size_t)(strrchr(path, '/') - path));
	const char *name = tracker_short_path(&runner->runtime, path);
	struct stat parent;

	if (stat(path, &edit.file) < 0)
		edit.file = (struct stat){0};
	edit.dir_inode = stat(dir, &parent) == 0 ? parent.st_ino : 0;

	for (size_t i = 0; i < runner->service_count; i++) {
		const struct tracker *tracker = &runner->services[i]->tracker;

		edit.is_entry_point |= tracker_names(tracker, path);
		/* The directories above a service's say nothing of its files.
		 */
		if (name[0] == '/' && tracker->dir != NULL &&
		    path_within(path, tracker->dir))
			name = path + strlen(tracker->dir) + 1;
	}
	edit.derived =
		source_is_output(name) || is_written_by_service(runner, &edit);
	return edit;
}

/*
 * A watcher may have reacted before we hear of the edit. The kernel dates a
 * file by a clock that lags by up to a tick, but the edit came before any later
 * read.
 */
static int64_t
time_of_edit(const struct stat *file, int64_t heard_ms)
{
	int64_t changed_us = clock_us_of(file->st_ctim);
	int64_t read_us = clock_us_of(file->st_atim);
	int64_t latest_us = changed_us + ACTIVITY_TICK_MS * 1000;

	if (read_us > changed_us)
		latest_us = MIN(latest_us, read_us - ROUNDING_US);

	int64_t latest_ms = clock_steady_ms_at(latest_us);

	return latest_ms > heard_ms - HEARD_LATE_MS ? MIN(latest_ms, heard_ms)
	                                            : heard_ms;
}

static void
on_edited(void *context, char *const *paths, size_t count, int64_t heard_ms)
{
	int64_t at_ms = heard_ms;
	struct runner *runner = context;
	struct edits *edits = &runner->edits;
	struct file_edit files[EDITS_MAX];

	for (size_t i = 0; i < runner->service_count; i++)
		tracker_look(&runner->services[i]->tracker);
	for (size_t i = 0; i < count; i++) {
		if (dotenv_is_usual(paths[i]))
			runtime_notify(&runner->runtime,
			               (struct notice){.kind = NOTICE_ENV_FILE,
			                               .text = paths[i]});
		files[i] = examine(runner, paths[i]);
		if (files[i].derived)
			continue;
		at_ms = MIN(at_ms, time_of_edit(&files[i].file, heard_ms));

		bool checked = edits->last_ms <= edits->checked_us / 1000;

		for (size_t j = 0; checked && j < runner->service_count; j++)
			runner->services[j]->tracker.fetch.unparsed = false;
		if (checked || at_ms - edits->last_ms > SERIES_GAP_MS)
			edits->begun_us = clock_wall_us_at(at_ms);
		edits->last_ms = heard_ms;
		free(edits->file);
		edits->file =
			xstrdup(tracker_short_path(&runner->runtime, paths[i]));
	}
	for (size_t i = 0; i < runner->service_count; i++)
		tracker_edited(&runner->services[i]->tracker, files, count,
		               at_ms);
}

static void
on_check_asked(void *context, int64_t asked_us)
{
	struct runner *runner = context;

	runner->edits.checked_us = asked_us;
	watcher_read(runner->watcher);
	runner_refresh(runner);
	for (size_t i = 0; i < runner->service_count; i++)
		tracker_recheck(&runner->services[i]->tracker);
	runtime_changed(&runner->runtime);
}

void
edits_begin(struct runner *runner)
{
	struct edits *edits = &runner->edits;

	edits->watch = edit_watch_new(
		&runner->runtime,
		(struct edit_listener){.context = runner,
	                               .edited = on_edited,
	                               .check_asked = on_check_asked});
	edits_cover(runner);
	edits_tick(runner);
}

void
edits_cover(struct runner *runner)
{
	for (size_t i = 0; i < runner->config->service_count; i++) {
		const char *given = runner->config->services[i].dir;
		auto_free char *dir =
			given != NULL ? realpath(given, NULL) : NULL;

		if (dir != NULL)
			edit_watch_add(runner->edits.watch, dir);
	}
}

void
edits_tick(struct runner *runner)
{
	struct edits *edits = &runner->edits;

	edits->checked_us = edit_watch_recover(edits->watch)
	                            ? MAX(edits->checked_us, 0)
	                            : -1;
	/* A tick forgets what services have read, which may show a reload. */
	edit_watch_catch_up(edits->watch);
	for (size_t i = 0; i < runner->service_count; i++)
		tracker_tick(&runner->services[i]->tracker);
}

void
edits_free(struct edits *edits)
{
	edit_watch_free(edits->watch);
	free(edits->file);
}
