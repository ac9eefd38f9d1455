#include "config/import/javascript/delegation.h"
#include "atlas/base/ascii.h"
#include "atlas/base/shell.h"
#include "config/import/text_search.h"

#define WORDS_MAX 64
#define MANAGERS "npm pnpm yarn bun "
#define ORCHESTRATORS "turbo nx lerna "
#define PARALLEL_RUNNERS "concurrently conc run-p npm-run-all npm-run-all2 "

/* Options, by what their value is. Case matters in them. */
#define FILTER_OPTIONS " --filter -F --scope --workspace --include --projects "
#define EXCLUDE_OPTIONS " --exclude --ignore "
#define DIR_OPTIONS " --prefix --cwd --dir -C "
#define SCRIPT_OPTIONS " -t --target --targets "
#define ALL_OPTIONS " -r --recursive --parallel -ws --workspaces "
#define OTHER_VALUED_OPTIONS                                                   \
	" --concurrency --ui --env-mode --log-order --log-prefix --cache-dir " \
	"--output-logs "                                                       \
	"--output-style --elide-lines -j --jobs -n --names -c "                \
	"--prefix-colors -s --success "                                        \
	"-l --prefix-length --restart-tries --restart-after "                  \
	"--timestamp-format -m --max-processes "                               \
	"--hide --default-input-target --max-parallel "

struct word_cursor {
	const char *items[WORDS_MAX + 1]; /* NULL ends them */
	const char **at;
};

static bool
is_at(const struct word_cursor *words, size_t ahead, const char *list)
{
	for (size_t i = 0; i <= ahead; i++)
		if (words->at[i] == NULL)
			return false;
	return ascii_listed(span_of(words->at[ahead]), list);
}

/* False unless it is one simple command, with nothing to expand. */
static bool
split(struct draft *draft, const char *command, struct word_cursor *words)
{
	size_t count = 0;

	*words = (struct word_cursor){.at = words->items};
	for (struct span token, rest = span_trim(span_of(command));
	     shell_next_token(&rest, &token);) {
		auto_buf struct buf word = {0};

		if (count == WORDS_MAX || shell_is_operator(token))
			return false;
		shell_unquote(&word, token);
		words->items[count++] = draft_text(draft, buf_span(&word));
	}
	return count > 0 && strpbrk(command, "$`") == NULL;
}

/* Passes over "npx", "pnpm exec" and the like, where a tool follows. */
static void
skip_launcher(struct word_cursor *words, const char *tools)
{
	size_t count = is_at(words, 0, "npx bunx pnpx " MANAGERS);

	count += count > 0 && is_at(words, count, "exec x run ");
	if (is_at(words, count, tools))
		words->at += count;
}

static void
take_dotenv(struct word_cursor *words, json_t *files)
{
	const char **at = words->at + 1;

	while (*at != NULL && strcmp(*at, "-e") == 0 && at[1] != NULL)
		at += 2;
	if (*at == NULL || ((*at)[0] == '-' && strcmp(*at, "--") != 0))
		return;
	for (const char **file = words->at + 2; file < at; file += 2)
		json_array_insert_new(files, 0, json_from_text(*file));
	if (json_array_size(files) == 0)
		json_array_append_new(files, json_string(".env"));
	words->at = at + ((*at)[0] == '-');
}

static void
take_wrappers(struct word_cursor *words, struct delegation *delegation)
{
	words->at += is_at(words, 0, "cross-env env ");
	for (; *words->at != NULL && text_has(*words->at, "\\A[A-Za-z_]\\w*=");
	     words->at++)
		json_object_setn_new(
			delegation->env, *words->at, strcspn(*words->at, "="),
			draft_literal(strchr(*words->at, '=') + 1));
	skip_launcher(words, "dotenv ");
	if (is_at(words, 0, "dotenv "))
		take_dotenv(words, delegation->env_files);
}

static void
add_list(struct draft *draft, json_t *list, const char *prefix,
         const char *value)
{
	struct span item, rest = span_of(value);

	while (span_split(&rest, strchr(value, '{') != NULL ? '\n' : ',',
	                  &item))
		json_array_append_new(list, json_from_text(draft_printf(
						    draft, "%s%.*s", prefix,
						    SPAN_ARGS(item))));
}

/* Takes the option at the cursor. False if it is none that we know. */
static bool
take_option(struct draft *draft, struct word_cursor *words, const char *tool,
            struct delegation *delegation)
{
	const char *equals = strchr(*words->at, '=');
	const char *name =
		draft_text(draft, ascii_before(span_of(*words->at), "="));
	bool filters =
		span_listed(span_of(name), FILTER_OPTIONS) ||
		span_listed(span_of(draft_printf(draft, "%s%s", tool, name)),
	                    " npm-w nx-p ");
	bool scripts = strcmp(tool, "nx") == 0 &&
	               span_listed(span_of(name), SCRIPT_OPTIONS);
	const char *value = equals != NULL ? equals + 1 : words->at[1];

	if (span_listed(span_of(name), ALL_OPTIONS) || value == NULL ||
	    !(filters || scripts ||
	      span_listed(span_of(name),
	                  EXCLUDE_OPTIONS DIR_OPTIONS OTHER_VALUED_OPTIONS))) {
		delegation->all |= span_listed(span_of(name), ALL_OPTIONS);
		return span_listed(span_of(name),
		                   ALL_OPTIONS "--if-present --silent ");
	}
	words->at += equals == NULL;
	if (filters)
		add_list(draft, delegation->filters, "", value);
	else if (scripts)
		add_list(draft, delegation->scripts, "", value);
	else if (span_listed(span_of(name), EXCLUDE_OPTIONS))
		add_list(draft, delegation->filters, "!", value);
	else if (span_listed(span_of(name), DIR_OPTIONS))
		delegation->dir = value;
	return true;
}

/* turbo writes PACKAGE#SCRIPT, and nx PROJECT:SCRIPT or SCRIPT PROJECT. */
static void
take_operand(struct draft *draft, const char *word, const char *tool,
             struct delegation *delegation)
{
	bool by_nx = strcmp(tool, "nx") == 0;
	const char *mark = strchr(word, by_nx ? ':' : '#');

	if (by_nx && json_array_size(delegation->scripts) > 0) {
		add_list(draft, delegation->filters, "", word);
		return;
	}
	if (mark != NULL && (by_nx || delegation->by_turbo)) {
		json_array_append_new(
			delegation->filters,
			json_from_bytes(span_between(word, mark)));
		word = mark + 1;
	}
	json_array_append_new(delegation->scripts, json_from_text(word));
}

bool
delegation_parse(struct draft *draft, const char *command,
                 struct delegation *delegation)
{
	struct word_cursor words;

	*delegation = (struct delegation){
		.scripts = draft_keep(draft, json_array()),
		.filters = draft_keep(draft, json_array()),
		.env = draft_keep(draft, json_object()),
		.env_files = draft_keep(draft, json_array())};
	if (!split(draft, command, &words))
		return false;
	take_wrappers(&words, delegation);
	skip_launcher(&words, ORCHESTRATORS);
	if (!is_at(&words, 0, MANAGERS ORCHESTRATORS))
		return false;

	bool orchestrated = is_at(&words, 0, ORCHESTRATORS);
	const char *tool = *words.at++;

	delegation->all = orchestrated;
	delegation->by_turbo = strcmp(tool, "turbo") == 0;
	for (; *words.at != NULL; words.at++) {
		bool begun = json_array_size(delegation->scripts) > 0;

		if (strcmp(*words.at, "--") == 0)
			return false;
		if ((*words.at)[0] == '-') {
			if (!take_option(draft, &words, tool, delegation) &&
			    begun && !orchestrated)
				return false;
		} else if (!begun && is_at(&words, 0, "workspace ") &&
		           words.at[1] != NULL) {
			add_list(draft, delegation->filters, "", *++words.at);
		} else if (!begun && is_at(&words, 0, "workspaces foreach ")) {
			delegation->all = true;
		} else if (begun && !orchestrated) {
			return false;
		} else if (begun ||
		           !(is_at(&words, 0, "run run-script run-many ") ||
		             (delegation->by_turbo &&
		              is_at(&words, 0, "watch ") &&
		              words.at[1] != NULL))) {
			take_operand(draft, *words.at, tool, delegation);
		}
	}
	delegation->all |= json_array_size(delegation->filters) > 0;
	return json_array_size(delegation->scripts) > 0;
}

struct text_list
delegation_parallel(struct draft *draft, const char *command)
{
	struct text_list commands = {
		arena_alloc(&draft->arena, WORDS_MAX, sizeof(char *)), 0};
	struct word_cursor words;

	if (!split(draft, command, &words))
		return commands;
	skip_launcher(&words, PARALLEL_RUNNERS);
	if (!is_at(&words, 0, PARALLEL_RUNNERS))
		return commands;

	bool of_scripts = !is_at(&words, 0, "concurrently conc ");

	if (is_at(&words, 0, "npm-run-all npm-run-all2 ") &&
	    !is_at(&words, 1, "-p --parallel "))
		return commands;
	while (*++words.at != NULL) {
		const char *word = *words.at;

		if (of_scripts && is_at(&words, 0, "-s --serial --sequential "))
			return (struct text_list){0};
		if (word[0] != '-')
			commands.items[commands.count++] =
				of_scripts ? draft_printf(draft, "npm:%s", word)
					   : word;
		else if (!of_scripts && words.at[1] != NULL &&
		         span_listed(span_of(word),
		                     OTHER_VALUED_OPTIONS "-p --prefix "))
			words.at++;
	}
	return commands;
}
