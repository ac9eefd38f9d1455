/* Which scripts of a package or a workspace become services. */
#include "config/import/importers.h"
#include "config/import/javascript/workspace.h"

#define STARTED_MAX 12 /* members, where no script says which to run */
#define VARIANTS_MAX 12
#define SAMPLE_DIR                                                      \
	"(?:^|/"                                                        \
	")_*(?:examples?|playgrounds?|templates?|fixtures?|e2e|tests?|" \
	"bench\\w*)_*(?:$|/)"
#define PART_SCRIPT                                                          \
	"^(?:dev|start|watch)[:-](?:api|server|backend|client|frontend|web|" \
	"ui|app|workers?|jobs|queue|css)$"
#define VARIANT_SCRIPT "^dev[:-]|:dev$"

/* These end when they are done, unless they are told to watch. */
#define BUILDS_ONCE                                                            \
	"\\A(?:tsc|tsup|tsdown|unbuild|echo|true|exit|supabase start|docker[ " \
	"-]compose [^\\n]*up -d)\\b(?![^\\n]*(?:watch|"                        \
	"\\s-w\\b|&|\\n))"

static const char *
service_name(struct workspace *workspace, struct script_target target,
             bool alone)
{
	struct draft *draft = workspace->draft;
	const char *part = draft_part_name(target.package->dir, NULL);
	const char *word = draft_text(
		draft,
		text_find(target.script,
	                  "\\A(?:(?:dev|start)[:-])?(.+?)(?:[:-]dev)?\\z"));

	if (part == NULL)
		return target.script;
	if (draft_find(draft, part) != NULL &&
	    strchr(target.package->dir, '/') != NULL && alone)
		return target.package->dir;
	return alone ? part : draft_printf(draft, "%s-%s", part, word);
}

static struct draft_service
describe(struct workspace *workspace, struct script_target target, bool alone)
{
	struct draft *draft = workspace->draft;
	struct draft_service service = {
		.name = service_name(workspace, target, alone),
		.command = package_script_command(draft, target.package,
	                                          target.script),
		.runs = package_script_runs(draft, target.package,
	                                    target.script),
		.dir = target.package->dir,
		.more = draft_keep(draft,
	                           json_pack("{s:O*}", "env",
	                                     json_object_size(target.env) > 0
	                                             ? target.env
	                                             : NULL)),
	};

	servers_examine(draft, &service);
	service.oneshot = text_has(service.runs, BUILDS_ONCE);
	/* Not all that this program does takes Docker, but this does. */
	if (text_has(service.runs, "\\bsupabase start\\b"))
		service.runs = draft_printf(draft, "docker\n%s", service.runs);
	return service;
}

static struct draft_service *
add_described(struct draft *draft, struct draft_service service)
{
	struct draft_service *added = draft_add(draft, service);

	json_object_update(added->more, service.more);
	return added;
}

static size_t
count_targets_in(const struct workspace *workspace, const char *dir)
{
	size_t count = 0;

	for (size_t i = 0; i < workspace->target_count; i++)
		count += strcmp(workspace->targets[i].package->dir, dir) == 0;
	return count;
}

/* What turbo would run before a script: its dependsOn, as one command. */
static void
add_turbo_steps(struct workspace *workspace, const char *script,
                struct buf *out)
{
	struct draft *draft = workspace->draft;
	const char *needs = draft_text(
		draft,
		text_find(draft_read(draft, workspace->root->dir, "turbo.json"),
	                  text_has(script, "\\A[\\w:-]{1,60}\\z")
	                          ? draft_printf(draft,
	                                         "\"%s\"\\s*:\\s*\\{[^{}]{0,"
	                                         "2000}?\"dependsOn\"\\s*:\\s*"
	                                         "\\[([^]]{0,2000})",
	                                         script)
	                          : "(?!)"));

	for (struct span task, rest = span_of(needs);
	     text_next(&rest, "\"(\\^?[\\w@/][\\w:@/#-]*)\"", &task);) {
		bool upstream = span_starts(task, "^");
		const char *name = draft_text(draft, span_skip(task, upstream));

		if (strcmp(name, script) == 0)
			continue;
		buf_join(out, " && ",
		         draft_printf(draft, "turbo run %s",
		                      draft_quote(draft, name)));
		for (size_t i = 0;
		     i < workspace->target_count && strchr(name, '#') == NULL;
		     i++)
			if (workspace->targets[i].by_turbo)
				buf_printf(
					out, " %s",
					draft_quote(
						draft,
						draft_printf(
							draft, "--filter=%s%s",
							workspace->targets[i]
								.package->name,
							upstream ? "^..."
								 : "")));
	}
}

static const struct draft_service *
add_prelude(struct workspace *workspace)
{
	struct draft *draft = workspace->draft;
	auto_buf struct buf steps = {0};

	buf_puts(&steps, workspace->prelude != NULL ? workspace->prelude : "");
	for (size_t i = 0; i < workspace->target_count; i++)
		if (workspace->targets[i].by_turbo) {
			add_turbo_steps(workspace, workspace->targets[i].script,
			                &steps);
			break;
		}
	if (steps.len == 0)
		return NULL;

	struct draft_service *service = draft_add(
		draft, (struct draft_service){
			       .name = "prepare",
			       .command = draft_text(draft, buf_span(&steps)),
			       .dir = workspace->root->dir,
			       .oneshot = true});

	package_examine_command(draft, service);
	service->port = 0;
	service->auto_port = false;
	draft_set_in(service, "env", "PATH",
	             json_string("node_modules/.bin:${PATH}"));
	return service;
}

static bool
is_member(const struct workspace *workspace, const char *dir)
{
	for (size_t i = 0; i < workspace->member_count; i++)
		if (strcmp(workspace->members[i]->dir, dir) == 0)
			return true;
	return strcmp(workspace->root->dir, dir) == 0;
}

static void
add_targets(struct workspace *workspace, bool lazy)
{
	struct draft *draft = workspace->draft;
	const struct draft_service *prelude = add_prelude(workspace);
	bool beside_others = draft_started(draft) > 0 && prelude == NULL;

	for (size_t i = 0; i < workspace->target_count; i++) {
		struct script_target target = workspace->targets[i];
		const char *dir = target.package->dir;
		struct draft_service described =
			describe(workspace, target,
		                 count_targets_in(workspace, dir) == 1);

		if (beside_others && dir[0] == '\0' &&
		    workspace->target_count == 1)
			described.name = described.server != NULL
			                         ? described.server
			                         : "assets";
		described.lazy = lazy;

		struct draft_service *service = add_described(draft, described);

		if (prelude != NULL)
			draft_set_in(service, "depends_on", prelude->name,
			             json_string("completed_successfully"));
		if (!is_member(workspace, dir) &&
		    json_object_get(draft->packages, dir) == NULL)
			package_add_install(draft, dir);
		json_object_set_new(draft->packages, dir, json_true());
	}
	if (workspace->env_files != NULL)
		json_object_set(draft->top, "env_files", workspace->env_files);
}

/* Where no script of the root says what to run, each member's own does. */
static void
choose_every_member(struct workspace *workspace)
{
	for (size_t i = 0; i < workspace->member_count; i++) {
		const struct package *member = workspace->members[i];
		struct script_target target = {
			member, package_main_script(member), NULL, false};

		if (target.script != NULL &&
		    !text_has(member->dir, SAMPLE_DIR) &&
		    (strstr(target.script, "dev") != NULL ||
		     !text_has(member->dir, "(?:^|/)(?:packages|libs)/") ||
		     describe(workspace, target, true).listens))
			workspace_resolve(workspace, member, target.script);
	}
}

static void
add_other_members(struct workspace *workspace)
{
	auto_buf struct buf names = {0};

	for (size_t i = 0; i < workspace->member_count; i++) {
		const struct package *member = workspace->members[i];
		struct script_target target = {
			member, package_main_script(member), NULL, false};

		if (target.script == NULL ||
		    count_targets_in(workspace, member->dir) > 0)
			continue;

		struct draft_service service =
			describe(workspace, target, true);

		service.lazy = true;
		if (service.listens && !text_has(member->dir, SAMPLE_DIR))
			add_described(workspace->draft, service);
		else
			buf_join(&names, ", ", member->dir);
	}
	if (names.len > 0)
		draft_remark(workspace->draft, REMARK_SKIPPED,
		             "the scripts of %s", buf_string(&names));
}

/* Whether a service that starts unasked already runs the same program. */
static bool
is_variant(struct draft *draft, const struct draft_service *service)
{
	const char *program =
		draft_text(draft, text_find(service->runs,
	                                    "[\\w./-]{1,200}\\.[cm]?[jt]s\\b"));

	for (size_t i = 0; i < draft->service_count; i++) {
		const struct draft_service *other = draft->services[i];

		if (other->lazy || other->runs == NULL ||
		    strcmp(other->dir, service->dir) != 0)
			continue;
		if (strstr(other->runs, service->runs) != NULL ||
		    (program[0] != '\0' &&
		     strstr(other->runs, program) != NULL) ||
		    (service->server != NULL && other->server != NULL &&
		     strcmp(service->server, other->server) == 0))
			return true;
	}
	return false;
}

/*
 * "dev:api" is a part to run beside the others, unless the main script may run
 * it. "dev:https" is another way to run the same.
 */
static void
add_other_scripts(struct workspace *workspace, const char *main,
                  bool takes_parts)
{
	struct draft *draft = workspace->draft;
	struct script_target target = {.package = workspace->root};
	auto_buf struct buf variants = {0};
	size_t count = 0;
	json_t *body;

	json_object_foreach(workspace->root->scripts, target.script, body) {
		bool part = takes_parts &&
		            text_has(target.script, PART_SCRIPT) &&
		            (main == NULL ||
		             span_starts(span_of(target.script), "dev"));
		bool taken = main != NULL && strcmp(main, target.script) == 0;

		for (size_t i = 0; i < workspace->target_count; i++)
			taken |= workspace->targets[i].package ==
			                 workspace->root &&
			         strcmp(workspace->targets[i].script,
			                target.script) == 0;
		if (taken || !json_is_string(body) ||
		    !(part || text_has(target.script, VARIANT_SCRIPT)) ||
		    text_has(target.script,
		             "^(?:pre|post|build|test|db|prisma)|migrat") ||
		    count++ >= VARIANTS_MAX)
			continue;

		struct draft_service service =
			describe(workspace, target, false);

		service.lazy = !(part ||
		                 (main == NULL && draft_started(draft) == 0)) ||
		               is_variant(draft, &service);
		if (service.lazy)
			buf_join(&variants, ", ", target.script);
		else
			draft_remark(draft, REMARK_GUESSED,
			             "the script %s is a part to run",
			             target.script);
		if (!service.lazy || workspace->target_count <= 1)
			add_described(draft, service);
	}
	if (variants.len > 0)
		draft_remark(draft,
		             workspace->target_count <= 1 ? REMARK_GUESSED
		                                          : REMARK_SKIPPED,
		             "%s: other ways to run the same, which do not "
		             "start with it",
		             buf_string(&variants));
}

/* A script in the root may run what another importer has found. */
static void
drop_services_run_by(struct workspace *workspace)
{
	struct draft *draft = workspace->draft;

	for (size_t i = 0; i < workspace->target_count; i++) {
		struct script_target target = workspace->targets[i];

		if (!text_has(package_script_runs(draft, target.package,
		                                  target.script),
		              IMPORT_RUNS_BACKEND))
			continue;
		for (size_t j = 0; j < draft->service_count; j++)
			draft->services[j]->lazy |= text_has(
				draft->services[j]->runs, IMPORT_RUNS_BACKEND);
		draft->backend_is_run = true;
	}
}

static void
add_services(struct workspace *workspace)
{
	struct draft *draft = workspace->draft;
	const struct package *root = workspace->root;
	const char *main = package_main_script(root);
	const char *manifest = draft_path(draft, root->dir, "package.json");
	size_t before = draft->service_count;

	if (main != NULL)
		workspace_resolve(workspace, root, main);

	bool own = workspace->target_count == 1 &&
	           workspace->targets[0].package == root;

	if (workspace->member_count > 0 &&
	    (main == NULL || (own && strstr(main, "dev") == NULL))) {
		workspace->target_count = 0;
		choose_every_member(workspace);
		own = workspace->target_count == 0 && main != NULL;
		if (own)
			workspace_resolve(workspace, root, main);
		else if (workspace->target_count > STARTED_MAX)
			draft->doubt = "no script says which of the "
				       "workspace's many packages to run";
		else if (workspace->target_count > 0)
			draft_remark(
				draft, REMARK_GUESSED,
				"every package with a dev script is to run");
	}
	drop_services_run_by(workspace);
	add_targets(workspace, draft->doubt != NULL && !own &&
	                               workspace->target_count > STARTED_MAX);
	add_other_members(workspace);
	if (workspace->member_count == 0 || workspace->target_count == 0)
		add_other_scripts(
			workspace, main,
			main == NULL ||
				(own &&
		                 !text_has(
					 package_script_runs(draft, root, main),
					 "[&\\n]|concurrently|run-p|\\.(?:sh|["
					 "cm]?[jt]s)\\b|turbo|nx ")));
	if (draft->service_count > before)
		draft_remark(draft, REMARK_FOUND, "%s in %s",
		             workspace->member_count > 0 ? "a workspace"
		                                         : "scripts",
		             manifest);
}

static bool
lacks_script(const struct package *package, const char *name)
{
	return json_object_get(package->scripts, name) == NULL;
}

bool
import_package(struct draft *draft, const char *dir)
{
	const struct package *root = package_read(draft, dir);

	if (root == NULL)
		return false;

	auto_workspace struct workspace workspace = workspace_read(draft, root);
	size_t before = draft->service_count;

	if (json_is_false(json_object_get(draft->packages, dir)))
		return true;
	if (draft->process_list == NULL &&
	    json_object_get(draft->packages, dir) == NULL &&
	    (dir[0] == '\0' ||
	     !draft_runs(
		     draft,
		     draft_printf(draft,
	                          "(?:cd|prefix|cwd|dir|-C)[ "
	                          "=](?:\\./)?\\Q%.100s\\E\\b",
	                          strchr(dir, '\\') == NULL ? dir : "\n")))) {
		add_services(&workspace);
		if (dir[0] != '\0' && draft->service_count > before)
			package_add_install(draft, dir);
	}
	package_add_actions(draft, root, ".");
	for (size_t i = 0; i < workspace.member_count; i++) {
		const struct package *member = workspace.members[i];

		json_object_set_new(draft->packages, member->dir, json_false());
		if (!text_has(member->dir, SAMPLE_DIR))
			package_add_actions(
				draft, member,
				draft_printf(
					draft, "^(?:%s|%s|%s)$",
					lacks_script(root, "test") ? "test"
								   : "",
					lacks_script(root, "lint") ? "lint"
								   : "",
					text_has(
						draft_peek(draft, dir,
			                                   "package.json"),
						"\"(?:db:|migrat)[^\"]*\"\\s*:")
						? ""
						: "db:.*|.*migrat.*"));
	}
	return true;
}
