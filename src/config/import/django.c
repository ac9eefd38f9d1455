/* Django projects. */
#include "config/import/importers.h"
#include "config/import/python_env.h"

#define USUAL_PORT 8000

static void
add_worker(struct draft *draft, const char *dir)
{
	struct text_list packages = draft_directories(draft, dir);

	for (size_t i = 0; i < packages.count; i++) {
		const char *name = basename(packages.items[i]);

		if (!text_has(name, "\\A\\w+\\z") ||
		    !draft_exists(draft, packages.items[i], "celery.py"))
			continue;
		draft_add(draft,
		          (struct draft_service){
				  .name = "worker",
				  .command = draft_printf(
					  draft, "%s -A %s worker -l info",
					  python_env_command(draft, dir,
		                                             "celery"),
					  name),
				  .dir = dir,
				  .lazy = true});
		draft_remark(draft, REMARK_GUESSED,
		             "the Celery worker is optional, and starts only "
		             "when asked");
		return;
	}
}

bool
import_django(struct draft *draft, const char *dir)
{
	const char *source = draft_peek(draft, dir, "manage.py");

	if (!text_has(source, "(?i)django"))
		return false;

	const char *manage =
		draft_printf(draft, "%s manage.py",
	                     python_env_command(draft, dir, "python"));
	uint16_t port = text_port(
		text_find(source, "\\bdefault_port\\s*=\\s*['\"]?(\\d+)"));

	python_env_add_actions(draft, dir);
	tasks_add(draft, dir, "test",
	          draft_printf(draft, "%s test --noinput \"$@\"", manage));
	tasks_add(draft, dir, "migrate",
	          draft_printf(draft, "%s migrate", manage));
	tasks_add(draft, dir, "makemigrations",
	          draft_printf(draft, "%s makemigrations --noinput", manage));
	if (draft->process_list != NULL)
		return true;
	draft_remark(draft, REMARK_FOUND, "Django in %s",
	             draft_path(draft, dir, "manage.py"));
	draft_add(draft, (struct draft_service){
				 .name = draft_part_name(dir, "web"),
				 .command = draft_printf(
					 draft, "%s runserver $PORT", manage),
				 .dir = dir,
				 .server = "django",
				 .port = port != 0 ? port : USUAL_PORT,
				 .follows_port = true});
	add_worker(draft, dir);
	return true;
}
