#include "config/import/python_env.h"
#include "config/import/importers.h"

#define VIRTUAL_ENVS ".venv/pyvenv.cfg venv/pyvenv.cfg env/pyvenv.cfg"
#define REQUIREMENTS                                         \
	"pyproject.toml Pipfile setup.cfg requirements.txt " \
	"requirements-dev.txt "                              \
	"requirements/dev.txt requirements/development.txt " \
	"requirements/local.txt "                            \
	"requirements/base.txt"
#define PYTHON_PROGRAM                                                         \
	"\\b(?:python3?|manage\\.py|gunicorn|uvicorn|flask|fastapi|celery|rq|" \
	"daphne)\\b"

static const struct {
	const char *file;
	const char *clue;
	const char *tool;
} python_tools[] = {
	{"uv.lock", NULL, "uv"},
	{"poetry.lock", NULL, "poetry"},
	{"pdm.lock", NULL, "pdm"},
	{"Pipfile", NULL, "pipenv"},
	{"pyproject.toml", "^\\[tool\\.poetry[].]", "poetry"},
	{"pyproject.toml", "^\\[tool\\.uv[].]", "uv"},
};

/* The path from dir to the bin of its virtual environment or the root's. */
static const char *
virtual_env_bin(struct draft *draft, const char *dir)
{
	const char *own = draft_first(draft, dir, VIRTUAL_ENVS);
	const char *found =
		own != NULL ? own : draft_first(draft, "", VIRTUAL_ENVS);
	auto_buf struct buf path = {0};

	if (found == NULL || (own == NULL && text_has(dir, "\\A(?:/|\\.\\.)")))
		return NULL;
	for (struct span step, rest = span_of(own != NULL ? "" : dir);
	     span_split(&rest, '/', &step);)
		buf_puts(&path, "../");
	return draft_printf(draft, "%s%.*sbin", buf_string(&path),
	                    (int)(basename(found) - found), found);
}

static const char *
tool_in(struct draft *draft, const char *dir)
{
	for (size_t i = 0; i < ARRAY_LEN(python_tools); i++)
		if (python_tools[i].clue != NULL
		            ? text_has(draft_peek(draft, dir,
		                                  python_tools[i].file),
		                       python_tools[i].clue)
		            : draft_exists(draft, dir, python_tools[i].file))
			return python_tools[i].tool;
	return NULL;
}

/* An environment that is there works without its tool, and writes nothing. */
const char *
python_env_command(struct draft *draft, const char *dir, const char *program)
{
	const char *bin = virtual_env_bin(draft, dir);
	const char *own = tool_in(draft, dir);
	const char *tool = own != NULL ? own : tool_in(draft, "");
	bool by_uv = tool != NULL && strcmp(tool, "uv") == 0;

	if (bin != NULL &&
	    (!by_uv ||
	     !text_has(draft_peek(draft, dir,
	                          draft_printf(draft, "%s/../pyvenv.cfg", bin)),
	               "^uv =")))
		return draft_printf(draft, "%s/%s", bin, program);
	if (tool != NULL)
		return draft_printf(draft, "%s run %s", tool, program);
	return strcmp(program, "python") == 0 ? "python3" : program;
}

bool
python_env_has(struct draft *draft, const char *dir, const char *package)
{
	const char *pattern = draft_printf(
		draft, "(?i)(?:^|[\"']|\\[tool[.:])%s(?![\\w-])", package);

	for (struct span name, rest = SPAN(REQUIREMENTS);
	     span_split(&rest, ' ', &name);)
		if (text_has(draft_peek(draft, dir, draft_text(draft, name)),
		             pattern) ||
		    text_has(draft_peek(draft, "", draft_text(draft, name)),
		             pattern))
			return true;
	return false;
}

static void
add_action(struct draft *draft, const char *dir, const char *label,
           const char *program, const char *arguments)
{
	tasks_add(draft, dir, label,
	          draft_printf(draft, "%s %s",
	                       python_env_command(draft, dir, program),
	                       arguments));
}

void
python_env_add_actions(struct draft *draft, const char *dir)
{
	if (python_env_has(draft, dir, "pytest(?:-django)?") ||
	    draft_first(draft, dir, "pytest.ini conftest.py") != NULL)
		add_action(draft, dir, "test", "pytest", "\"$@\"");
	if (python_env_has(draft, dir, "ruff"))
		add_action(draft, dir, "lint", "ruff", "check");
	else if (python_env_has(draft, dir, "flake8"))
		add_action(draft, dir, "lint", "flake8", ".");
	if (draft_exists(draft, dir, "alembic.ini"))
		add_action(draft, dir, "migrate", "alembic", "upgrade head");
}

void
python_env_activate(struct draft *draft)
{
	for (size_t i = 0; i < draft->service_count; i++) {
		struct draft_service *service = draft->services[i];

		if (!text_has(service->runs, PYTHON_PROGRAM) ||
		    text_has(service->runs,
		             "activate|env/bin/|\\b(?:uv|poetry|pdm|pipenv) "
		             "run") ||
		    json_object_get(json_object_get(service->more, "env"),
		                    "PATH") != NULL)
			continue;

		const char *bin = virtual_env_bin(draft, service->dir);

		if (bin == NULL)
			continue;
		draft_set_in(service, "env", "PATH",
		             json_sprintf("%s:${PATH}", bin));
		draft_remark(draft, REMARK_GUESSED,
		             "%s runs the programs in %s", service->name, bin);
	}
}
