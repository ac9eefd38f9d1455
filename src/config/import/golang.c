/* Go modules: the main packages that are servers. */
#include "config/import/importers.h"

#define FILES_MAX 40 /* read in one package */
#define LISTENS                                                          \
	"ListenAndServe|\\bnet\\.Listen\\(|\\b(?:gin\\.(?:Default|New)|" \
	"echo\\.New|fiber\\.New|"                                        \
	"grpc\\.NewServer)\\(|\\bhttp\\.Server\\{"
#define FRAMEWORKS                                                         \
	"(?:gin-gonic/gin|labstack/echo|gofiber/fiber|go-chi/chi|gorilla/" \
	"mux|httprouter|"                                                  \
	"connectrpc\\.com|go-zero|beego|huma)\\S* v\\S+\\s*$"
#define SERVER_NAME                                                            \
	"(?:^|[_-])(?:server|api|web|app|http|serve|backend|gateway)(?:$|[_-]" \
	")"
#define TOOL_NAME                                                             \
	"(?:^|[_-])(?:migrat\\w*|seed\\w*|cli|admin|gen\\w*|tools?|scripts?|" \
	"\\w*ctl|client)(?:$|[_-])"
#define SUBCOMMAND "\\b(?:Use|Name):\\s*\"(serve|server|web)\\b"

struct go_program {
	const char *package; /* its directory */
	const char *subcommand;
	bool is_main;
	bool listens;
	bool has_subcommands;
};

static struct go_program
examine_package(struct draft *draft, const char *package)
{
	struct text_list files = draft_files(draft, package, ".go");
	struct go_program program = {.package = package};

	for (size_t i = 0; i < files.count && i < FILES_MAX; i++) {
		const char *source =
			span_ends(span_of(files.items[i]), "_test.go")
				? NULL
				: draft_peek(draft, "", files.items[i]);
		struct span subcommand = text_find(source, SUBCOMMAND);

		if (text_has(source, "^//go:build (?:ignore|mage|tools)"))
			continue;
		program.is_main |= text_has(source, "^func main\\(");
		program.listens |= text_has(source, LISTENS);
		program.has_subcommands |= text_has(
			source, "spf13/cobra|urfave/cli|\\.Execute\\(\\)");
		if (subcommand.len > 0)
			program.subcommand = draft_text(draft, subcommand);
	}
	return program;
}

static const char *
run_command(struct draft *draft, const char *dir, struct go_program program)
{
	const char *inside = program.package + strlen(dir);

	inside += inside[0] == '/';
	return draft_printf(
		draft, "go run %s%s%s",
		inside[0] != '\0'
			? draft_quote(draft,
	                              draft_printf(draft, "./%s", inside))
			: ".",
		program.subcommand != NULL ? " " : "",
		program.subcommand != NULL ? program.subcommand : "");
}

static void
add_program(struct draft *draft, const char *dir, struct go_program program,
            bool alone)
{
	const char *name =
		strcmp(program.package, dir) == 0 ||
				text_has(program.package, "(?:^|/)cmd\\z")
			? draft_part_name(dir, "app")
			: basename(program.package);
	bool named = strcmp(program.package, dir) != 0 &&
	             text_has(name, SERVER_NAME);
	bool framework = text_has(draft_peek(draft, dir, "go.mod"), FRAMEWORKS);

	if (program.has_subcommands && program.subcommand == NULL)
		program.subcommand =
			examine_package(draft, draft_path(draft, dir, "cmd"))
				.subcommand;
	if (!program.has_subcommands)
		program.subcommand = NULL;

	bool serves = program.has_subcommands ? program.subcommand != NULL
	                                      : program.listens || named ||
	                                                (alone && framework);

	if (!alone && text_has(name, TOOL_NAME) &&
	    !(program.listens && named)) {
		draft_remark(draft, REMARK_SKIPPED, "%s: it seems to be a tool",
		             program.package);
		return;
	}

	struct draft_service *service = draft_add(
		draft,
		(struct draft_service){
			.name = name,
			.command = run_command(draft, dir, program),
			.dir = dir,
			.listens = serves && (program.listens || framework),
			.lazy = !serves});

	draft_set(service, "watch", json_pack("[s, s]", "**/*.go", "go.mod"));
	if (!serves)
		draft_remark(draft, REMARK_GUESSED,
		             "%s is no server, and starts only when asked",
		             service->name);
}

bool
import_go(struct draft *draft, const char *dir)
{
	if (!draft_exists(draft, dir, "go.mod"))
		return false;
	tasks_add(draft, dir, "test", "go test \"${@:-./...}\"");
	tasks_add(draft, dir, "lint",
	          draft_first(draft, dir, ".golangci.yml .golangci.yaml") !=
	                          NULL
	                  ? "golangci-lint run"
	                  : "go vet ./...");
	if (draft->process_list != NULL)
		return true;

	const char *cmd = draft_path(draft, dir, "cmd");
	const char *usual[] = {dir, cmd, draft_path(draft, dir, "app"),
	                       draft_path(draft, dir, "server")};
	struct text_list commands = draft_directories(draft, cmd);
	size_t total = ARRAY_LEN(usual) + commands.count, count = 0;
	struct go_program *programs =
		arena_alloc(&draft->arena, total, sizeof(*programs));

	for (size_t i = 0; i < total; i++) {
		programs[count] = examine_package(
			draft, i < ARRAY_LEN(usual)
				       ? usual[i]
				       : commands.items[i - ARRAY_LEN(usual)]);
		count += programs[count].is_main;
	}
	draft_remark(draft, REMARK_FOUND, "Go in %s",
	             draft_path(draft, dir, "go.mod"));
	for (size_t i = 0; i < count; i++)
		add_program(draft, dir, programs[i], count == 1);
	return true;
}
