/* Procfiles, as foreman, honcho and overmind run them. */
#include "config/import/importers.h"
#include "config/import/javascript/package.h"

#define FOR_DEVELOPMENT "runserver|--reload|--watch|--debug|\\bdev\\b|nodemon"
#define FOR_PRODUCTION                                                        \
	"gunicorn|uwsgi|daphne|uvicorn|hypercorn|waitress|heroku|\\bpuma\\b|" \
	"unicorn|"                                                            \
	"production|\\b(?:npm|yarn|pnpm|bun) (?:run "                         \
	")?start|\\b(?:dist|build|target)/|"                                  \
	"(?<=[ :])(?:\\./)?bin/(?!rails)"

bool
procfile_is_for_deployment(struct draft *draft, const char *file)
{
	const char *web = draft_text(
		draft, text_find(draft_peek(draft, "", file),
	                         "(?:^|\\r)web[ \\t]*:([^\\r\\n]*)"));

	return strcmp(file, "Procfile") == 0 && text_has(web, FOR_PRODUCTION) &&
	       !text_has(web, FOR_DEVELOPMENT);
}

/* A line ends in LF, CRLF or CR. */
static bool
next_line(struct span *rest, struct span *line)
{
	size_t len = strcspn(rest->data, "\r\n");

	if (rest->len == 0)
		return false;
	*line = span_trim((struct span){rest->data, len});
	*rest = span_skip(*rest, len);
	*rest = span_skip(*rest, span_starts(*rest, "\r\n") ? 2 : 1);
	return true;
}

static void
add_process(struct draft *draft, const char *name, const char *command,
            bool superseded)
{
	if (superseded && strcmp(name, "web") == 0)
		return;

	struct draft_service *service =
		servers_add_listed(draft, name, command, "");

	service->lazy = superseded;
	package_examine_command(draft, service);
}

void
import_procfile(struct draft *draft, const char *file)
{
	const char *text = draft_read(draft, "", file);
	bool superseded = draft_started(draft) > 0;
	size_t before = draft->service_count, number = 0;
	struct span line, name;

	draft->list_reads_env = !superseded;
	for (struct span rest = span_of(text != NULL ? text : "");
	     draft->failure.text == NULL && next_line(&rest, &line);) {
		number++;
		if (line.len == 0 || span_starts(line, "#"))
			continue;
		span_split(&line, ':', &name);
		name = span_trim(name);
		line = span_trim(line);
		if (name.len == 0 || line.len == 0)
			draft_fail(
				draft, file,
				draft_printf(draft,
			                     "line %zu is not 'NAME: COMMAND'",
			                     number));
		else
			add_process(draft, draft_text(draft, name),
			            draft_text(draft, line), superseded);
	}
	if (superseded) {
		draft_remark(draft, REMARK_GUESSED,
		             "%s is for deployment, so its web process is left "
		             "out%s",
		             file,
		             draft->service_count > before
		                     ? ", and the others start only when asked"
		                     : "");
	} else if (draft->service_count > before) {
		draft->process_list = file;
		draft->doubt = NULL;
		draft_remark(draft, REMARK_FOUND, "%s", file);
	}
}
