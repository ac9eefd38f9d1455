#include "config/import/javascript/workspace.h"
#include "atlas/base/alloc.h"
#include "atlas/base/glob.h"
#include "config/import/importers.h"
#include "config/import/javascript/delegation.h"

#include <fnmatch.h>

#define DEPTH_MAX 6
#define STEPS_MAX 4000
#define FILTERS_MAX 64

static bool resolve_script(struct workspace *workspace,
                           struct script_target target, int depth);

struct workspace
workspace_read(struct draft *draft, const struct package *root)
{
	const json_t *patterns = json_object_get(
		draft_read_yaml(draft, root->dir, "pnpm-workspace.yaml"),
		"packages");
	struct workspace workspace = {.draft = draft, .root = root};

	if (patterns == NULL)
		patterns = json_object_get(root->manifest, "workspaces");
	if (json_is_object(patterns))
		patterns = json_object_get(patterns, "packages");

	struct text_list dirs =
		draft_members(draft, root->dir, patterns, "package.json");

	for (size_t i = 0; i < dirs.count; i++) {
		const struct package *member =
			package_read(draft, dirs.items[i]);

		if (member == NULL)
			continue;
		/* NOLINTNEXTLINE(bugprone-sizeof-expression): of pointers. */
		*array_push(workspace.members, workspace.member_count) = member;
	}
	return workspace;
}

void
workspace_free(struct workspace *workspace)
{
	free(workspace->members);
	free(workspace->targets);
}

/* By name, with or without its scope, or by directory. */
static bool
is_named(struct workspace *workspace, const struct package *member,
         const char *pattern)
{
	struct draft *draft = workspace->draft;
	const char *path = draft_path(draft, workspace->root->dir, pattern);
	struct globs names = {0};

	if (pattern[0] == '.')
		return fnmatch(path, member->dir, 0) == 0;
	globs_add(&names, pattern);

	bool named = fnmatch(pattern, member->name, 0) == 0 ||
	             globs_match(&names, member->name) ||
	             strcmp(pattern, basename(member->name)) == 0 ||
	             strcmp(path, member->dir) == 0;

	globs_free(&names);
	return named;
}

static bool
depends_on(const struct package *package, const struct package *other)
{
	return json_object_get(
		       json_object_get(package->manifest, "dependencies"),
		       other->name) != NULL ||
	       json_object_get(
		       json_object_get(package->manifest, "devDependencies"),
		       other->name) != NULL;
}

static void
choose_with_dependencies(const struct workspace *workspace, bool *chosen,
                         size_t index)
{
	chosen[index] = true;
	for (size_t i = 0; i < workspace->member_count; i++)
		if (!chosen[i] && depends_on(workspace->members[index],
		                             workspace->members[i]))
			choose_with_dependencies(workspace, chosen, i);
}

/* "NAME..." takes in what that member depends on. */
static void
apply_filter(struct workspace *workspace, const char *filter, bool *chosen)
{
	bool excludes = filter[0] == '!';
	const char *pattern = draft_text(
		workspace->draft,
		text_find(filter, "\\A!?(?:\\.\\.\\.)?(.*?)(?:\\.\\.\\.)?\\z"));

	for (size_t i = 0; i < workspace->member_count; i++) {
		if (!is_named(workspace, workspace->members[i], pattern))
			continue;
		if (!excludes && span_ends(span_of(filter), "..."))
			choose_with_dependencies(workspace, chosen, i);
		else
			chosen[i] = !excludes;
	}
}

static bool *
choose_members(struct workspace *workspace, const json_t *filters)
{
	bool *chosen = arena_alloc(&workspace->draft->arena,
	                           workspace->member_count, sizeof(*chosen));
	bool includes = false;
	const json_t *filter;
	size_t index;

	json_array_foreach(filters, index, filter)
		if (json_string_value(filter)[0] != '!' &&
		    index < FILTERS_MAX) {
			includes = true;
			apply_filter(workspace, json_string_value(filter),
			             chosen);
		}
	if (!includes)
		memset(chosen, true, workspace->member_count);
	json_array_foreach(filters, index, filter)
		if (json_string_value(filter)[0] == '!' && index < FILTERS_MAX)
			apply_filter(workspace, json_string_value(filter),
			             chosen);
	return chosen;
}

/* In a pattern, as npm-run-all and concurrently take them. */
static bool
resolve_scripts(struct workspace *workspace, struct script_target target,
                const char *pattern, int depth)
{
	const char *caller = target.script;
	bool found = false;
	json_t *body;

	json_object_foreach(target.package->scripts, target.script, body)
		if (fnmatch(pattern, target.script, 0) == 0 &&
		    (caller == NULL || strcmp(caller, target.script) != 0))
			found |= resolve_script(workspace, target, depth + 1);
	return found;
}

static bool
resolve_delegation(struct workspace *workspace, struct script_target from,
                   const struct delegation *to, int depth)
{
	struct draft *draft = workspace->draft;
	struct script_target target = {from.package, NULL, to->env,
	                               to->by_turbo};
	const bool *chosen =
		to->all ? choose_members(workspace, to->filters) : NULL;
	const json_t *script;
	bool found = false;
	size_t index;

	json_object_update_missing(target.env, from.env);
	if (json_array_size(to->env_files) > 0) {
		if (from.package->dir[0] != '\0')
			return false;
		workspace->env_files = to->env_files;
	}
	if (to->dir != NULL)
		target.package = package_read(
			draft, draft_path(draft, from.package->dir, to->dir));
	json_array_foreach(to->scripts, index, script) {
		target.script = json_string_value(script);
		if (chosen == NULL && target.package != NULL)
			found |= resolve_script(workspace, target, depth + 1);
		for (size_t i = 0;
		     chosen != NULL && i < workspace->member_count; i++) {
			target.package = workspace->members[i];
			if (chosen[i] && target.package != from.package)
				found |= resolve_script(workspace, target,
				                        depth + 1);
		}
	}
	return found;
}

/* True if all that the command runs has been added to the targets. */
static bool
resolve_command(struct workspace *workspace, struct script_target from,
                const char *command, int depth)
{
	struct draft *draft = workspace->draft;
	struct span rest = span_of(command), found;
	struct delegation delegation;

	if (depth > DEPTH_MAX || workspace->steps++ > STEPS_MAX)
		return false;
	if (text_next(&rest, "\\Acd +([\\w./@-]+) *&& *", &found)) {
		from.package = package_read(
			draft, draft_path(draft, from.package->dir,
		                          draft_text(draft, found)));
		from.script = NULL;
		return from.package != NULL &&
		       resolve_command(workspace, from, rest.data, depth + 1);
	}
	if (text_next(&rest, "\\A(?:npm|pnpm|yarn|bun):([^\\s(]+)\\z", &found))
		return resolve_scripts(workspace, from,
		                       draft_text(draft, found), depth);

	struct text_list parts = delegation_parallel(draft, command);

	for (size_t i = 0; i < parts.count; i++)
		if (!resolve_command(workspace, from, parts.items[i],
		                     depth + 1))
			return false;
	return parts.count > 0 ||
	       (delegation_parse(draft, command, &delegation) &&
	        resolve_delegation(workspace, from, &delegation, depth));
}

static bool
is_target(const struct workspace *workspace, struct script_target target)
{
	for (size_t i = 0; i < workspace->target_count; i++)
		if (strcmp(workspace->targets[i].package->dir,
		           target.package->dir) == 0 &&
		    strcmp(workspace->targets[i].script, target.script) == 0)
			return true;
	return false;
}

/*
 * Of the first script, a hook and the steps before the last "&&" become the
 * prelude. Returns the rest.
 */
static const char *
take_prelude(struct workspace *workspace, struct script_target target,
             const char *hook)
{
	struct draft *draft = workspace->draft;
	const char *body =
		json_get_text(target.package->scripts, target.script);
	struct span rest = span_of(body), steps;
	auto_buf struct buf prelude = {0};

	if (hook != NULL)
		buf_puts(&prelude,
		         package_script_command(draft, target.package, hook));
	if (!text_has(body, "\\b(?:cd|export|source) |(?:\\A|& *)\\. ") &&
	    text_next(&rest, "\\A([^\"'|;()\\n]{1,1000}?) *&& *(?![^\"']*&&)",
	              &steps))
		buf_join(&prelude, " && ", draft_text(draft, steps));
	if (prelude.len > 0)
		workspace->prelude = draft_text(draft, buf_span(&prelude));
	return rest.data;
}

/* False if there is no such script. */
static bool
resolve_script(struct workspace *workspace, struct script_target target,
               int depth)
{
	const char *body =
		json_get_string(target.package->scripts, target.script);
	size_t first = workspace->target_count;

	if (body == NULL || is_target(workspace, target) || first > STEPS_MAX)
		return body != NULL;

	const char *hook =
		draft_printf(workspace->draft, "pre%s", target.script);
	bool hooked = json_get_string(target.package->scripts, hook) != NULL;
	json_t *env_files = workspace->env_files;

	if (depth == 0)
		body = take_prelude(workspace, target, hooked ? hook : NULL);
	/* A mere alias stays, as that is the name that people know. */
	if ((depth == 0 || !hooked) &&
	    resolve_command(workspace, target, body, depth) &&
	    (workspace->target_count != first + 1 ||
	     strcmp(workspace->targets[first].package->dir,
	            target.package->dir) != 0))
		return true;
	if (depth == 0)
		workspace->prelude = NULL;
	workspace->env_files = env_files;
	workspace->target_count = first;
	*array_push(workspace->targets, workspace->target_count) = target;
	return true;
}

void
workspace_resolve(struct workspace *workspace, const struct package *package,
                  const char *script)
{
	resolve_script(
		workspace,
		(struct script_target){.package = package, .script = script},
		package == workspace->root && workspace->target_count == 0 ? 0
									   : 1);
}
