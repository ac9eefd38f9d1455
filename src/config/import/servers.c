/*
 * A service with a port that it does not listen on is never ready, while one
 * with none loses little: the runner learns it. So in doubt there is no port.
 */
#include "config/import/servers.h"
#include "atlas/base/alloc.h"
#include "config/import/draft_files.h"
#include "config/import/text_search.h"

#define EXAMINED_MAX 8192
#define BARE "(?=\\s*$|\\s+-|\\s*[&|;\"'])"
#define ADDRESS "(?:[\\w.]*:|\\[[\\w:]*\\]:)?"
#define NUMBER "[\"']?" ADDRESS "(\\d+(?![\\w.:{$])|\\$[^\\s\"']+)"

#define PORT_OPTION "\\s(?:--port|-p)[= ]+" NUMBER
#define BIND_OPTION "\\s(?:--bind|-b|-S|--http|--listen)[= ]+(?=\\S*:)" NUMBER
#define PORT_OPERAND "\\s" NUMBER
#define USES_PORT "\\$\\{?PORT\\b"
#define ENTRY_POINT                    \
	"(?<![^\\s\"'=])([\\w.][\\w./" \
	"-]{0,200}\\.(?:[cm]?[jt]sx?|py))(?![\\w.])"
#define SOURCE_LISTENS                                                     \
	"\\b(?:app|server|fastify|http)\\.listen\\(\\s*[^)\\s]|\\)\\s*\\." \
	"listen\\(\\s*(?i:[\\w.]*port\\b|\\d)|"                            \
	"\\bnew "                                                          \
	"(?:Hono|Elysia)\\(|\\b(?:Bun|Deno)\\.serve\\(|\\buvicorn\\.run\\("
#define SOURCE_READS_PORT "\\benv\\.PORT\\b|['\"]PORT['\"]"
#define SERVER_NAME                                                        \
	"(?:^|-)(?:web|api|app|server|backend|frontend|ui|site|dev|start|" \
	"serve)$"

/* dash, the sh of Debian, has none of these. */
#define NEEDS_BASH                                                      \
	"(?:^|[;&|(]|\\b(?:then|do))\\s*(?:source|pushd|shopt|declare|" \
	"function|set -\\w*o pipefail)\\b|"                             \
	"\\[\\[|&>|[<>]\\(|<<<|\\|&|\\$'|\\$\\{\\w+(?:/"                \
	"|:\\d|\\^|,|\\[)|\\{\\w+(?:,|\\.\\.)\\w+[,}]"
#define FINITE_NAME                                                            \
	"(?i)(?:^|[_-])(?:release|migrat\\w*|seeds?|install|setup|init)(?:$|[" \
	"_-])"

/*
 * port is given only where it is fixed. Most JavaScript servers read theirs
 * from a program, and move on to the next if it is taken.
 */
static const struct known_server {
	const char *name;
	const char *pattern;
	uint16_t port;
	bool heeds_port; /* the variable */
	bool has_operand;
} known_servers[] = {
	{"django", "(?:manage\\.py|django-admin|django) runserver(?:_plus)?",
         8000, .has_operand = true},
	{"uvicorn", "uvicorn(?= )", .port = 8000},
	{"fastapi", "fastapi (?:dev|run)", .port = 8000},
	{"flask", "flask (?:-\\S+ (?:\\S+ )?){0,4}run", .port = 0},
	{"gunicorn", "gunicorn", .heeds_port = true},
	{"python",
         "(?:hypercorn|daphne|granian|waitress-serve|streamlit run|mkdocs "
         "serve)",
         .port = 0},
	{"python", "http\\.server", 8000, .has_operand = true},
	{"rails", "rails (?:server|s)", 3000, .heeds_port = true},
	{"ruby", "(?:puma|rackup|jekyll serve)", .port = 0},
	{"laravel", "artisan (?:serve|octane:start)", .port = 0},
	{"php", "php(?= -S )", .port = 0},
	{"vite", "vite(?: dev| serve| preview|" BARE ")", .port = 0},
	{"next", "next(?: dev| start|" BARE ")", .heeds_port = true},
	{"nuxt", "nux[ti] dev", .heeds_port = true},
	{"astro", "astro dev", .port = 0},
	{"angular", "ng serve", .port = 0},
	{"remix", "(?:remix (?:vite:)?|react-router )dev", .port = 0},
	{"react", "(?:react-scripts|craco|react-app-rewired) start",
         .heeds_port = true},
	{"webpack",
         "(?:webpack[ -]dev-server|webpack serve|vue-cli-service serve)",
         .port = 0},
	{"storybook", "(?:storybook dev|start-storybook)", .port = 0},
	{"site",
         "(?:gatsby develop|docusaurus start|hugo "
         "server?|(?:vitepress|mintlify|email) dev|http-server)",
         .port = 0},
	{"server",
         "(?:(?:wrangler|rsbuild|vinxi) dev|prisma studio|phx\\.server|trunk "
         "serve)",
         .port = 0},
	{"redis", "(?:redis|valkey)-server", .port = 0},
};

/* Returns how many it finds. The first comes with its arguments. */
static size_t
find_servers(struct draft *draft, const char *text,
             const struct known_server **first, const char **arguments)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(known_servers); i++) {
		auto_free char *pattern =
			xasprintf("(?<![\\w.:@-])(?<!-k |install |add "
		                  ")%s(?![\\w.:/-])([^&|;\\n]*)",
		                  known_servers[i].pattern);

		for (struct span found, rest = span_of(text);
		     count < 2 && text_next(&rest, pattern, &found);)
			if (count++ == 0) {
				*first = &known_servers[i];
				*arguments = draft_text(draft, found);
			}
	}
	return count;
}

/* The text of the program that a command names. */
static const char *
entry_source(struct draft *draft, const char *dir, const char *text)
{
	struct span name = text_find(text, ENTRY_POINT);

	if (text_has(text, "\\bnest start\\b"))
		name = SPAN("src/main.ts");
	return name.len > 0 ? draft_peek(draft, dir, draft_text(draft, name))
	                    : NULL;
}

/* What PORT is for a service, unless atlas sets it; or 0. */
static uint16_t
port_variable(struct draft *draft, const struct draft_service *service,
              const char *text)
{
	const char *value =
		json_get_string(json_object_get(service->more, "env"), "PORT");
	uint16_t port = text_port(text_find(text, "\\bPORT=[\"']?(\\d+)\\b"));

	if (value == NULL && draft->list_reads_env)
		value = draft_dotenv(draft, ".env", "PORT");
	if (port == 0 && value != NULL)
		port = text_port(span_of(value));
	return port != 0 ? port
	                 : text_port(text_find(text, "\\$\\{PORT:?-(\\d+)\\}"));
}

static struct span
port_argument(const struct known_server *server, const char *arguments)
{
	struct span given = text_find(arguments, PORT_OPTION);

	if (given.len == 0 && server->has_operand)
		given = text_find(arguments, PORT_OPERAND);
	return given.len > 0 ? given : text_find(arguments, BIND_OPTION);
}

static void
follow_variable(struct draft *draft, struct draft_service *service,
                const char *text, bool needs_one)
{
	bool assigned = text_has(text, "\\bPORT=");

	service->port = port_variable(draft, service, text);
	service->follows_port = !assigned;
	service->auto_port = service->port == 0 && needs_one && !assigned;
}

static void
examine_known(struct draft *draft, struct draft_service *service,
              const char *text, const struct known_server *server,
              const char *arguments)
{
	struct span given = port_argument(server, arguments);
	/* An option or a variable that we cannot read may name another. */
	bool usual = given.len == 0 &&
	             !text_has(text, "--port|PORT=|\\$|--env-file");

	service->server = server->name;
	service->listens =
		!text_has(arguments, "--uds|unix:|--fd|\\s-[cC] |--config");
	if (given.len > 0 && text_has(draft_text(draft, given), USES_PORT))
		follow_variable(draft, service, text, true);
	else if (given.len > 0)
		service->port = text_port(given);
	else if (server->heeds_port && service->listens)
		follow_variable(draft, service, text, false);
	if (service->port == 0 && usual && service->listens)
		service->port = server->port;
}

static void
examine_unknown(struct draft *draft, struct draft_service *service,
                const char *text)
{
	const char *source = entry_source(draft, service->dir, text);
	bool named = text_has(service->name, SERVER_NAME);
	bool alone = !text_has(text, "[&|;\\n\"']|docker|ssh|wait");
	bool web = strcmp(service->name, "web") == 0;

	service->listens = text_has(source, SOURCE_LISTENS);
	if (named && alone)
		service->port = text_port(
			text_find(text, "\\s--port[= ]+(\\d+)(?!\\S)"));
	if (service->port != 0)
		return;
	if (text_has(text, USES_PORT))
		follow_variable(draft, service, text, true);
	else if (service->listens && text_has(source, SOURCE_READS_PORT))
		follow_variable(draft, service, text,
		                web && draft->list_reads_env &&
		                        !text_has(source,
		                                  "PORT['\"\\])]*\\s*(?:\\|\\||"
		                                  "\\?\\?|,|or\\b)"));
	else if (web && alone)
		service->port = text_port(text_find(text, "\\bPORT=(\\d+)\\b"));
}

void
servers_examine(struct draft *draft, struct draft_service *service)
{
	const char *text =
		draft_printf(draft, "%.*s", EXAMINED_MAX, service->runs);
	const struct known_server *server = NULL;
	const char *arguments = NULL;
	size_t count = find_servers(draft, text, &server, &arguments);

	/* A container's listener is not among the service's processes. */
	if (text_has(text, "\\b(?:docker|podman|sail|ssh)\\b[^&|;\\n]{0,80}\\b("
	                   "?:run|exec|artisan)\\b"))
		return;
	if (count == 1) {
		examine_known(draft, service, text, server, arguments);
	} else if (count == 0) {
		examine_unknown(draft, service, text);
	} else {
		service->server = server->name;
		service->listens = true;
	}
}

struct draft_service *
servers_add_listed(struct draft *draft, const char *name, const char *command,
                   const char *dir)
{
	return draft_add(
		draft,
		(struct draft_service){
			.name = name,
			.command =
				text_has(command, NEEDS_BASH)
					? draft_printf(
						  draft, "exec bash -c %s",
						  draft_quote(draft, command))
					: command,
			.runs = command,
			.dir = dir,
			.oneshot = text_has(name, FINITE_NAME) &&
	                           !text_has(command,
	                                     "watch|serve|sleep|tail|while"),
		});
}

static void
give_way(struct draft *draft, struct draft_service *service,
         const struct draft_service *holder)
{
	uint16_t port = service->port;

	service->port = 0;
	if (service->lazy || service->command == NULL) {
		service->auto_port = service->follows_port;
	} else if (service->follows_port) {
		service->auto_port = true;
		draft_remark(draft, REMARK_GUESSED,
		             "%s gets a free port, as %s has %u", service->name,
		             holder->name, port);
	} else if (service->server != NULL) {
		service->lazy = true;
		draft_remark(draft, REMARK_GUESSED,
		             "%s is a variant of %s, as both want port %u; it "
		             "starts only when asked",
		             service->name, holder->name, port);
	} else {
		service->listens = false;
	}
}

void
servers_settle_ports(struct draft *draft)
{
	for (size_t i = 0; i < draft->service_count; i++)
		for (size_t j = 0; j < i && draft->services[i]->port != 0;
		     j++) {
			struct draft_service *later = draft->services[i],
					     *earlier = draft->services[j];

			if (earlier->port != later->port)
				continue;
			if (earlier->lazy && !later->lazy)
				give_way(draft, earlier, later);
			else
				give_way(draft, later, earlier);
		}
}
