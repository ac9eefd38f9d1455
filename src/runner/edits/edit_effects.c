#include "runner/edits/edit_effects.h"
#include "atlas/base/alloc.h"
#include "atlas/base/path.h"
#include "atlas/config/config.h"
#include "runner/edits/package_use.h"
#include "runner/edits/source_file.h"

/* What the service is, as far as edits go. */
struct edit_context {
	const char *dir;
	struct buf watches;
	bool reloads_on_request; /* as PHP and Rails do */
	bool has_routes; /* so Vite may render pages, as it does for SvelteKit
	                  */
	int64_t at_ms, output_ms; /* of the edits, and of its latest output */
};

/* Whether a file outside its directory is code that it may have loaded. */
static bool
is_shared_code(const struct tracker *tracker,
               const struct edit_context *context, const struct file_edit *edit)
{
	const char *name = tracker_short_path(tracker->runtime, edit->path);
	unsigned runs = tracker->activity.languages;

	if (edit->derived || path_within(edit->path, context->dir) ||
	    source_is_for_tools(name) ||
	    !(language_of_file(name) &
	      (runs != 0 || tracker->following ? runs : ~0U)))
		return false;

	enum package_use use = package_use_of(tracker->runtime->project->root,
	                                      context->dir, edit->path);

	return use == PACKAGE_USED ||
	       (use == PACKAGE_MAYBE_USED && source_is_shared(name));
}

/* Programs look for such a file in their directory, and in those above it. */
static bool
is_its_env_file(const struct tracker *tracker,
                const struct edit_context *context, const char *path)
{
	auto_free char *dir =
		xstrndup(path, (size_t)(strrchr(path, '/') - path));

	return dotenv_is_usual(path) && path_within(context->dir, dir) &&
	       !span_ends(span_of(path), ".test") &&
	       !span_ends(span_of(path), ".production") &&
	       tracker->activity.server == SERVER_OTHER &&
	       (tracker->activity.languages != 0 || !tracker->following);
}

static bool
is_its_code(const struct tracker *tracker, const struct edit_context *context,
            const struct file_edit *edit)
{
	const struct service_config *config = tracker->owner.life->config;
	const char *inside = path_inside(context->dir, edit->path);
	unsigned language = language_of_file(edit->path),
		 runs = tracker->activity.languages;

	if (inside == NULL || edit->derived || config->oneshot ||
	    context->reloads_on_request)
		return false;
	if (edit->is_entry_point && (strchr(inside, '/') == NULL ||
	                             strstr(config->command, inside) != NULL))
		return tracker_names(tracker, edit->path) &&
		       (language != 0 || span_ends(span_of(inside), ".sh"));
	/* One that crashes at once may never have been seen. */
	return !source_is_for_tools(inside) &&
	       (language & (runs != 0 || tracker->following ? runs : ~0U)) != 0;
}

static enum edit_reach
reach_of(const struct tracker *tracker, const struct edit_context *context,
         const struct file_edit *edit, bool shared)
{
	unsigned language = language_of_file(edit->path),
		 runs = tracker->activity.languages;
	struct span watches = buf_span(&context->watches);
	bool watched = activity_watches(watches, edit->dir_inode) ||
	               activity_watches(watches, edit->file.st_ino);
	bool foreign = language != 0 && runs != 0 && (language & runs) == 0 &&
	               !tracker->state.dead;
	bool inside = path_inside(context->dir, edit->path) != NULL;
	bool named = tracker_names(tracker, edit->path);

	if (edit->derived)
		return watched ? REACH_UNLIKELY : REACH_NONE;
	if (source_is_prose(edit->path) && !named)
		return watched ? REACH_UNLIKELY : REACH_NONE;
	if (watched)
		return foreign && !named ? REACH_UNLIKELY : REACH_NOTIFIED;
	if ((foreign && !named) ||
	    (!inside && (tracker->uses_inotify || !shared)))
		return REACH_NONE;
	if (tracker->ignored != NULL &&
	    strcmp(tracker->ignored, edit->path) == 0)
		return REACH_UNLIKELY;
	return REACH_POLLED;
}

/* Whether its server is one that has to be asked for the file. */
static bool
plan_fetches(struct tracker *tracker, const struct edit_context *context,
             const struct file_edit *file)
{
	const char *inside = path_inside(context->dir, file->path);
	enum lazy_server server = tracker->activity.server;
	bool gone = file->file.st_ino == 0;

	inside = inside != NULL ? inside : path_name(file->path);

	auto_free char *module = server == SERVER_VITE
	                                 ? source_module_url(file->path, inside)
	                                 : NULL;
	auto_free char *page =
		server == SERVER_PAGES ||
				(server == SERVER_VITE && context->has_routes)
			? source_page_url(inside)
			: NULL;

	/* A probe by URL makes its own request, and FastCGI is not HTTP. */
	if (context->reloads_on_request &&
	    (language_of_file(inside) & tracker->activity.languages) != 0 &&
	    !source_is_for_tools(inside) &&
	    tracker->state.probed_by != PROBED_BY_ANSWER &&
	    strstr(tracker->owner.life->config->command, "fpm") == NULL)
		text_replace(&page, "/");
	if (module != NULL)
		lazy_fetch_note(&tracker->fetch, module, gone,
		                span_ends(span_of(module), ".js") ||
		                        span_ends(span_of(module), ".mjs"));
	if (page != NULL)
		lazy_fetch_note(&tracker->fetch, page, gone, false);
	return module != NULL || page != NULL;
}

static void
take_edit(struct tracker *tracker, const struct edit_context *context,
          const struct file_edit *file)
{
	const struct service_config *config = tracker->owner.life->config;
	const char *inside = path_inside(context->dir, file->path);
	bool shared = is_shared_code(tracker, context, file);
	enum lazy_server server = tracker->activity.server;
	int64_t at_ms = context->at_ms, output_ms = context->output_ms;
	struct reaction_edit edit = {
		.at_ms = at_ms,
		.size = (uint64_t)file->file.st_size,
		.reach = reach_of(tracker, context, file, shared),
		.is_its_code = is_its_code(tracker, context, file)};

	/* Few watchers look at these. A lazy server watches all that it has
	 * loaded. */
	bool unwatched = !config->oneshot && !context->reloads_on_request &&
	                 ((shared && edit.reach != REACH_NOTIFIED &&
	                   server == SERVER_OTHER) ||
	                  is_its_env_file(tracker, context, file->path));

	/* What has crashed may have done so for a setting as well as for code.
	 */
	edit.is_its_code |=
		unwatched ||
		(!tracker->following && !config->oneshot && inside != NULL &&
	         !file->derived && language_of_file(inside) == 0 &&
	         !source_is_prose(inside) && !source_is_for_tools(inside));
	if (edit.is_its_code)
		text_replace(&tracker->code_edit,
		             tracker_short_path(tracker->runtime, file->path));
	if (edit.is_its_code && !tracker->following)
		text_replace(&tracker->stale, tracker->code_edit);
	/* What it writes as it builds is no reason to build again. */
	if (!tracker->following ||
	    (file->derived && (edit.reach == REACH_NONE ||
	                       tracker->state.episode.begun_ms != 0)))
		return;
	/* A watcher can lose a file, as when an editor renames another over it.
	 */
	edit.is_loaded =
		edit.is_its_code && (unwatched || file->is_entry_point ||
	                             recent_has(&tracker->loaded, file->path));
	edit.is_its_code &= !tracker->uses_inotify;
	/* A container's processes are not in the tree. */
	edit.elsewhere =
		inside != NULL && (strstr(config->command, "docker") != NULL ||
	                           strstr(config->command, "podman") != NULL);
	edit.size = edit.elsewhere ? 0 : edit.size;
	edit.is_data = edit.reach != REACH_NOTIFIED &&
	               language_of_file(file->path) == 0 &&
	               (file->file.st_ino == 0 ||
	                tracker->state.probed_by != PROBED_BY_NOTHING);

	/* Something else may have read the file, as git and linters do. */
	bool talks = !edit.elsewhere && !context->reloads_on_request &&
	             reaction_is_talkative(&tracker->state, output_ms, at_ms);

	edit.is_data |= edit.reach != REACH_NOTIFIED &&
	                ((inside == NULL && !shared) ||
	                 (talks && tracker->state.latency_ms == 0));
	edit.needs_work = talks && language_of_file(file->path) == 0;
	edit.is_data |= edit.needs_work && edit.size == 0;

	bool served = inside != NULL || (edit.reach == REACH_NOTIFIED &&
	                                 (shared || server == SERVER_VITE));

	edit.requested = served && !file->derived &&
	                 prober_port(tracker->owner.prober) != 0 &&
	                 plan_fetches(tracker, context, file);
	edit.on_request = tracker->state.probed_by == PROBED_BY_ANSWER &&
	                  (edit.reach == REACH_NOTIFIED ||
	                   (context->reloads_on_request && inside != NULL));
	if (tracker->state.expect_until_ms == 0)
		recent_clear(&tracker->unloaded);
	recent_add(&tracker->unloaded, file->path);
	reaction_edited(&tracker->state, edit, output_ms);
}

static bool
dir_has(const char *dir, const char *name)
{
	auto_free char *path = xasprintf("%s/%s", dir, name);

	return access(path, F_OK) == 0;
}

void
edit_effects_take(struct tracker *tracker, const struct file_edit *edits,
                  size_t count, int64_t at_ms, int64_t output_ms)
{
	unsigned runs = tracker->activity.languages;
	struct edit_context context = {
		.dir = tracker->dir,
		.reloads_on_request =
			(runs & LANGUAGE_PHP) ||
			((runs & LANGUAGE_RUBY) &&
	                 dir_has(tracker->dir, "config/application.rb")),
		.has_routes = dir_has(tracker->dir, "src/routes") ||
	                      dir_has(tracker->dir, "app/routes"),
		.at_ms = at_ms,
		.output_ms = output_ms};

	tracker->uses_inotify |= activity_read_watches(
		&tracker->activity, WATCHES_INOTIFY, &context.watches);
	for (size_t i = 0; i < count; i++)
		take_edit(tracker, &context, &edits[i]);
	buf_free(&context.watches);
}
