/*
 * Choosing env_files. What atlas puts in the environment wins over the files
 * that an app reads by itself. So the list must give just what the app would
 * come to, and where that is not known there is no list.
 */
#include "config/import/importers.h"

#define DEVELOPMENT_FILES \
	".env.local .env.development .env.development.local .env.dev"
#define EXAMPLES ".env.example .env.sample .env.local.example .env.dist"

#define LOCAL_LAST ".env .env.development .env.local .env.development.local"
#define MODE_LAST ".env .env.local .env.development .env.development.local"

/* In each, later files win. The first that fits is taken. */
static const struct env_convention {
	const char *clue_file; /* NULL for the command of every service */
	const char *clue;
	const char *files;
} conventions[] = {
	{"artisan", ".", NULL}, /* it restarts its server when .env changes */
	{"Gemfile", "\\bdotenv", LOCAL_LAST},
	{".flaskenv", ".", ".flaskenv .env"},
	{"package.json", "\"dotenv-flow\"", MODE_LAST},
	{NULL, "\\b(?:next|react-scripts|craco)\\b", LOCAL_LAST},
	{NULL, "\\b(?:vite|astro|vue-cli-service|react-router dev)\\b",
         MODE_LAST},
	{NULL, "\\bbun [^\\n]{0,80}\\.[jt]sx?\\b", LOCAL_LAST},
};

static bool
parts_have_their_own(struct draft *draft)
{
	for (size_t i = 0; i < draft->service_count; i++)
		if (draft->services[i]->dir[0] != '\0' &&
		    draft_first(draft, draft->services[i]->dir,
		                ".env " DEVELOPMENT_FILES) != NULL)
			return true;
	return false;
}

/* Vite does not speak for a server beside it. */
static bool
applies(struct draft *draft, const struct env_convention *convention)
{
	if (convention->clue_file != NULL)
		return text_has(draft_peek(draft, "", convention->clue_file),
		                convention->clue);
	for (size_t i = 0; i < draft->service_count; i++) {
		const struct draft_service *service = draft->services[i];

		if (!service->lazy && service->command != NULL &&
		    (service->dir[0] != '\0' ||
		     !text_has(service->runs, convention->clue)))
			return false;
	}
	return draft_started(draft) > 0;
}

/* Names with spaces between, or NULL. */
static const char *
choose_files(struct draft *draft)
{
	if (parts_have_their_own(draft))
		return draft->list_reads_env ? ".env" : NULL;
	for (size_t i = 0; i < ARRAY_LEN(conventions); i++)
		if (applies(draft, &conventions[i]))
			return conventions[i].files;
	return draft->list_reads_env ||
	                       draft_first(draft, "", DEVELOPMENT_FILES) == NULL
	               ? ".env"
	               : NULL;
}

void
import_env_files(struct draft *draft)
{
	const char *present = draft_first(draft, "",
	                                  ".env .flaskenv " DEVELOPMENT_FILES),
		   *example = draft_first(draft, "", EXAMPLES),
		   *files = choose_files(draft);

	if (present == NULL && example != NULL)
		draft_remark(
			draft, REMARK_FOUND,
			"%s but no .env; the project probably wants a copy",
			example);
	if (json_object_get(draft->top, "env_files") != NULL ||
	    draft->service_count == 0 ||
	    (present == NULL && example == NULL && !draft->list_reads_env))
		return;
	if (files == NULL) {
		if (present != NULL)
			draft_remark(draft, REMARK_SKIPPED,
			             "%s: the programs read their env files "
			             "themselves",
			             present);
		return;
	}

	json_t *list = json_array();

	for (struct span name, rest = span_of(files);
	     span_split(&rest, ' ', &name);)
		json_array_append_new(list, json_from_bytes(name));
	json_object_set_new(draft->top, "env_files", list);
}
