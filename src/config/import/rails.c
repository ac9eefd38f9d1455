/* Rails applications. Those with a Procfile.dev get only their actions here. */
#include "config/import/importers.h"

#define USUAL_PORT 3000
#define GEM(name) "^\\s*gem ['\"]" name "['\"]"

bool
import_rails(struct draft *draft, const char *dir)
{
	if (!draft_exists(draft, dir, "config/application.rb"))
		return false;

	const char *gems = draft_peek(draft, dir, "Gemfile");
	const char *rails = draft_exists(draft, dir, "bin/rails")
	                            ? "bin/rails"
	                            : "bundle exec rails";

	tasks_add(draft, dir, "test",
	          text_has(gems, GEM("rspec-rails"))
	                  ? "bundle exec rspec \"$@\""
	                  : draft_printf(draft, "%s test \"$@\"", rails));
	if (text_has(gems, GEM("standard(?:-rails)?")))
		tasks_add(draft, dir, "lint", "bundle exec standardrb");
	else if (text_has(gems, GEM("rubocop[\\w-]*")))
		tasks_add(draft, dir, "lint", "bundle exec rubocop");
	if (draft_exists(draft, dir, "db"))
		tasks_add(draft, dir, "db:migrate",
		          draft_printf(draft, "%s db:migrate", rails));
	if (draft->process_list != NULL)
		return true;

	uint16_t port =
		text_port(text_find(draft_peek(draft, dir, "config/puma.rb"),
	                            "^port\\b[^\\n\\d]{0,60}(\\d+)"));

	draft_remark(draft, REMARK_FOUND, "Rails in %s",
	             draft_path(draft, dir, "config/application.rb"));
	draft_add(draft, (struct draft_service){
				 .name = draft_part_name(dir, "web"),
				 .command = draft_printf(
					 draft, "%s server -p $PORT", rails),
				 .dir = dir,
				 .server = "rails",
				 .port = port != 0 ? port : USUAL_PORT,
				 .follows_port = true});
	if (text_has(gems, GEM("sidekiq"))) {
		draft_add(draft, (struct draft_service){
					 .name = "worker",
					 .command = "bundle exec sidekiq",
					 .dir = dir,
					 .lazy = true});
		draft_remark(draft, REMARK_GUESSED,
		             "Sidekiq is optional, and starts only when asked");
	}
	return true;
}
