/* Cargo packages and workspaces: the binaries that are servers. */
#include "config/import/importers.h"

#define FRAMEWORKS                                                          \
	"^(?:\\[dependencies\\.)?(?:axum|actix-web|rocket|warp|poem|salvo|" \
	"tonic|tide|ntex|dropshot|loco-rs)[ .=\\]]"
#define TABLE(name) "^\\[" name "\\][^\\n]*+((?:\\n(?!\\[)[^\\n]*+)*+)"
#define STRING(key) "^" key "\\s*=\\s*[\"']([\\w-]+)[\"']"
#define SERVER_NAME \
	"(?:^|[_-])(?:server|api|web|app|http|backend|gateway)(?:$|[_-])"
#define TOOL_NAME                                                              \
	"(?:^|[_/"                                                             \
	"-])(?:migrat\\w*|cli|xtask|examples?|tools?|tests?|bench\\w*)(?:$|[_" \
	"/-])"

static const char *
table_of(struct draft *draft, const char *manifest, const char *pattern)
{
	return draft_text(draft, text_find(manifest, pattern));
}

/* Its binaries by name, as keys. */
static json_t *
binaries_of(struct draft *draft, const char *dir, const char *manifest,
            const char *package)
{
	json_t *names = draft_keep(draft, json_object());
	struct text_list files =
		draft_files(draft, draft_path(draft, dir, "src/bin"), ".rs");
	struct span rest = span_of(manifest), table;

	while (text_next(&rest, TABLE("\\[bin\\]"), &table))
		json_object_set_new(names,
		                    table_of(draft, draft_text(draft, table),
		                             STRING("name")),
		                    json_true());
	if (draft_exists(draft, dir, "src/main.rs") &&
	    !text_has(manifest, "^path\\s*=\\s*\"(?:\\./)?src/main\\.rs"))
		json_object_set_new(names, package, json_true());
	for (size_t i = 0; i < files.count; i++)
		if (strstr(manifest, basename(files.items[i])) == NULL)
			json_object_set_new(names,
			                    table_of(draft, files.items[i],
			                             "([\\w-]+)\\.rs\\z"),
			                    json_true());
	json_object_del(names, "");
	return names;
}

/* What follows "cargo run" to choose among binaries; NULL if we cannot. */
static const char *
choose_binary(struct draft *draft, json_t *binaries, const char *table,
              const char *package)
{
	const char *name;
	json_t *unused;

	if (json_object_size(binaries) == 1 || text_has(table, "^default-run"))
		return "";
	json_object_foreach(binaries, name, unused)
		if (text_has(name, SERVER_NAME) && !text_has(name, TOOL_NAME))
			return draft_printf(draft, " --bin=%s", name);
	return json_object_get(binaries, package) != NULL
	               ? draft_printf(draft, " --bin=%s", package)
	               : NULL;
}

/* top is the workspace's directory, or the package's own. */
static void
add_package(struct draft *draft, const char *top, const char *dir,
            bool in_workspace)
{
	const char *manifest = draft_read(draft, dir, "Cargo.toml");
	const char *table = table_of(draft, manifest, TABLE("package"));
	const char *package = table_of(draft, table, STRING("name"));

	if (package[0] == '\0' || package[0] == '-' ||
	    (strcmp(top, dir) != 0 && text_has(dir, TOOL_NAME)))
		return;

	json_t *binaries = binaries_of(draft, dir, manifest, package);
	const char *binary = choose_binary(draft, binaries, table, package);
	bool listens =
		text_has(table_of(draft, manifest, TABLE("dependencies")),
	                 FRAMEWORKS) ||
		text_has(draft_peek(draft, dir, "src/main.rs"),
	                 "TcpListener::bind");
	bool serves = listens || text_has(package, SERVER_NAME);
	const char *command = draft_printf(
		draft, "cargo run%s%s%s%s", in_workspace ? " -p " : "",
		in_workspace ? package : "", binary != NULL ? binary : "",
		text_has(manifest, "^loco-rs") ? " -- start" : "");

	if (json_object_size(binaries) == 0)
		return;
	if (binary == NULL && serves)
		draft->doubt = "a Cargo package has several binaries, and no "
			       "default-run";

	struct draft_service *service = draft_add(
		draft,
		(struct draft_service){
			.name = in_workspace ? package
	                                     : draft_part_name(dir, "app"),
			.command = command,
			.dir = top,
			.listens = listens,
			.lazy = !serves || binary == NULL});

	if (text_has(manifest, "^\\[package\\.metadata\\.leptos\\]"))
		service->command = "cargo leptos watch";
	else
		draft_set(service, "watch",
		          in_workspace ? json_pack("[s, s]", "**/src/**/*.rs",
		                                   "**/Cargo.toml")
		                       : json_pack("[s, s]", "src/**/*.rs",
		                                   "Cargo.toml"));
	if (service->lazy)
		draft_remark(draft, REMARK_GUESSED,
		             "%s %s, and starts only when asked", service->name,
		             serves ? "needs a --bin" : "is no server");
}

bool
import_cargo(struct draft *draft, const char *dir)
{
	const char *manifest = draft_read(draft, dir, "Cargo.toml");

	if (manifest == NULL)
		return false;
	tasks_add(draft, dir, "test", "cargo test \"$@\"");
	tasks_add(draft, dir, "lint", "cargo clippy");
	if (draft_exists(draft, dir, "migrations") &&
	    text_has(manifest, "\\bsqlx\\b"))
		tasks_add(draft, dir, "migrate", "sqlx migrate run");
	else if (draft_exists(draft, dir, "diesel.toml"))
		tasks_add(draft, dir, "migrate", "diesel migration run");
	if (draft->process_list != NULL)
		return true;

	json_t *patterns = draft_keep(draft, json_array());
	struct span rest = text_find(
			    table_of(draft, manifest, TABLE("workspace")),
			    "^members\\s*=\\s*\\[([^\\]]*)"),
		    pattern;

	while (text_next(&rest, "[\"']([^\"'\\n]+)[\"']", &pattern))
		json_array_append_new(patterns, json_from_bytes(pattern));

	struct text_list members =
		draft_members(draft, dir, patterns, "Cargo.toml");

	draft_remark(draft, REMARK_FOUND, "Cargo in %s",
	             draft_path(draft, dir, "Cargo.toml"));
	add_package(draft, dir, dir, members.count > 0);
	for (size_t i = 0; i < members.count; i++)
		add_package(draft, dir, members.items[i], true);
	return true;
}
