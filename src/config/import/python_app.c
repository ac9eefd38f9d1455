/* FastAPI and other ASGI applications, and Flask. */
#include "config/import/importers.h"
#include "config/import/python_env.h"

#define MODULES                                                           \
	"main.py app.py api.py server.py asgi.py wsgi.py application.py " \
	"run.py __init__.py"
#define ASGI "FastAPI|Starlette|Litestar"
#define ASSIGNED(what) \
	"^(\\w+)[ \\t]*(?::[ \\w.]*)?=[ \\t]*(?:\\w+\\.)?(?:" what ")\\("
#define FACTORY "(?:create|get|make|build|init)_(?:app|application)"
#define PACKAGES_MAX 50

struct python_app {
	const char *file; /* relative to the project's directory */
	const char *object;
	bool factory;
	bool flask;
};

static bool
examine_module(struct draft *draft, const char *dir, const char *file,
               bool factories, struct python_app *app)
{
	const char *source = draft_peek(draft, dir, file);
	struct span object = text_find(
		source, factories ? "^def (" FACTORY ")\\((?:\\)|[^),=]{1,80}=)"
				  : ASSIGNED(ASGI "|Flask|" FACTORY));

	if (object.len == 0 || !text_has(file, "\\A[\\w/]+\\.py\\z"))
		return false;

	bool flask = text_has(source, "^(?:from|import) flask\\b"),
	     asgi = text_has(source, "\\b(?:" ASGI ")\\b");

	if (!flask && !asgi) {
		asgi = python_env_has(draft, dir, "(?:" ASGI ")");
		flask = python_env_has(draft, dir, "flask");
	}
	*app = (struct python_app){file, draft_text(draft, object), factories,
	                           !asgi};
	return asgi || flask;
}

static bool
examine_package(struct draft *draft, const char *dir, const char *package,
                bool factories, struct python_app *app)
{
	const char *inside = package + strlen(dir) +
	                     (dir[0] != '\0' && package[strlen(dir)] == '/');

	if (text_has(inside,
	             "(?:^|/)(?:tests?|examples?|docs?|docs_src|scripts)(?:$|/"
	             ")") ||
	    (inside[0] != '\0' &&
	     draft_first(draft, package, "pyproject.toml requirements.txt") !=
	             NULL))
		return false;
	for (struct span name, rest = SPAN(MODULES);
	     span_split(&rest, ' ', &name);)
		if ((inside[0] != '\0' || !span_starts(name, "_")) &&
		    examine_module(
			    draft, dir,
			    draft_path(draft, inside, draft_text(draft, name)),
			    factories, app))
			return true;
	return false;
}

/* In the directory, in its packages, and in those below src and app. */
static bool
find_app(struct draft *draft, const char *dir, bool factories,
         struct python_app *app)
{
	static const char *const parents[] = {"", "src", "app"};

	if (examine_package(draft, dir, dir, factories, app))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(parents); i++) {
		struct text_list packages = draft_directories(
			draft, draft_path(draft, dir, parents[i]));

		for (size_t j = 0; j < packages.count && j < PACKAGES_MAX; j++)
			if (examine_package(draft, dir, packages.items[j],
			                    factories, app))
				return true;
	}
	return false;
}

static const char *
module_name(struct draft *draft, const char *file)
{
	char *name = draft_printf(
		draft, "%.*s",
		SPAN_ARGS(text_find(file, "\\A(.*?)(?:/__init__)?\\.py\\z")));

	for (char *at = name; (at = strchr(at, '/')) != NULL;)
		*at = '.';
	return name;
}

/* A module is named from the directory that its own imports start in. */
static const char *
uvicorn_command(struct draft *draft, const char *dir, struct python_app app)
{
	const char *top = draft_text(draft, text_find(app.file, "\\A(\\w+)/"));
	bool from_top =
		top[0] != '\0' &&
		!draft_exists(draft, draft_path(draft, dir, top),
	                      "__init__.py") &&
		!text_has(draft_peek(draft, dir, app.file),
	                  draft_printf(draft,
	                               "^(?:from|import) (?:%.200s\\b|\\.)",
	                               top));

	return draft_printf(
		draft, "%s %s:%s%s%s%s --reload --port $PORT",
		python_env_command(draft, dir, "uvicorn"),
		module_name(draft, app.file + (from_top ? strlen(top) + 1 : 0)),
		app.object, app.factory ? " --factory" : "",
		from_top ? " --app-dir " : "", from_top ? top : "");
}

static void
add_flask(struct draft *draft, const char *dir, const char *module)
{
	const char *settings = draft_path(draft, dir, ".flaskenv");
	const char *given = draft_dotenv(draft, settings, "FLASK_RUN_PORT");
	uint16_t port = given != NULL ? text_port(span_of(given)) : 0;

	draft_add(draft,
	          (struct draft_service){
			  .name = draft_part_name(dir, "web"),
			  .command = draft_printf(
				  draft, "%s %s%s%srun --debug --port $PORT",
				  python_env_command(draft, dir, "flask"),
				  module != NULL ? "--app " : "",
				  module != NULL ? module : "",
				  module != NULL ? " " : ""),
			  .dir = dir,
			  .server = "flask",
			  .port = port != 0 ? port : 5000,
			  .follows_port = true});
}

bool
import_python_app(struct draft *draft, const char *dir)
{
	struct python_app app = {.file = ".flaskenv", .flask = true};
	bool declared = draft_dotenv(draft, draft_path(draft, dir, app.file),
	                             "FLASK_APP") != NULL;

	if (draft_first(draft, dir,
	                "pyproject.toml requirements.txt requirements Pipfile "
	                "setup.py main.py app.py") == NULL ||
	    (!declared && !find_app(draft, dir, false, &app) &&
	     !find_app(draft, dir, true, &app)))
		return false;
	python_env_add_actions(draft, dir);
	if (app.flask && python_env_has(draft, dir, "flask-migrate") &&
	    declared)
		tasks_add(
			draft, dir, "migrate",
			draft_printf(draft, "%s db upgrade",
		                     python_env_command(draft, dir, "flask")));
	if (draft->process_list != NULL)
		return true;
	draft_remark(draft, REMARK_FOUND, "%s application in %s",
	             app.flask ? "a Flask" : "an ASGI",
	             draft_path(draft, dir, app.file));
	if (app.flask)
		add_flask(draft, dir,
		          declared ? NULL : module_name(draft, app.file));
	else
		draft_add(draft,
		          (struct draft_service){
				  .name = draft_part_name(dir, "api"),
				  .command = uvicorn_command(draft, dir, app),
				  .dir = dir,
				  .server = "uvicorn",
				  .port = 8000,
				  .follows_port = true});
	return true;
}
