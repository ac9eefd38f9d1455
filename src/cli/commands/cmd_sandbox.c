/* atlas sandbox and atlas allow. */
#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "atlas/confine/approval.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "atlas/status/changes.h"
#include "cli/commands.h"
#include "cli/print.h"

#include <stdio.h>

struct loaded_project {
	struct config *config;
	struct dotenv files;
	struct confine_subject subject;
};

#define auto_loaded CLEANUP(loaded_free)

static void
loaded_free(struct loaded_project *loaded)
{
	config_free(&loaded->config);
	dotenv_free(&loaded->files);
}

static bool
load(struct loaded_project *loaded, const struct project *project,
     struct error *err)
{
	loaded->config =
		project != NULL ? config_load_afresh(project, NULL, err) : NULL;
	loaded->subject = (struct confine_subject){.project = project,
	                                           .config = loaded->config,
	                                           .env_files = &loaded->files};
	return loaded->config != NULL &&
	       dotenv_load(&loaded->files, project, loaded->config->env_files,
	                   err);
}

static void
print_request(const struct approval_request *request)
{
	print_text(INK_STRONG, NAME_CONFIG
	           " asks for more than the sandbox allows by default:\n\n");
	print_span(INK_PLAIN, buf_span(&request->text));
	print_text(INK_PLAIN, "\nThe files that these commands run get the "
	                      "same rights, and agents and "
	                      "other\nservices can edit those files.\n");
}

static bool
has_other_guarded_key(json_t *keys)
{
	json_t *key;
	size_t index;

	json_array_foreach(keys, index, key) {
		struct span name = {json_string_value(key),
		                    json_string_length(key)};

		if (span_is(name, "confirm") || span_is(name, "session") ||
		    span_is(name, "remote"))
			return true;
	}
	return false;
}

/* Whether the person has just been shown all that matters of a change. */
static bool
was_shown(struct confine_subject subject, struct config_change change)
{
	const struct config *config = subject.config;

	if (span_starts(span_of(change.name), NAME_ACTION_PREFIX))
		subject.action = config_action(
			config, change.name + strlen(NAME_ACTION_PREFIX));
	else
		subject.service = config_service(config, change.name);
	if (subject.service == NULL && subject.action == NULL) {
		subject.env_files = NULL;
		if (strcmp(change.name, "sandbox") != 0)
			return false;
	}
	return confine_mode_of(&subject) != SANDBOX_DEFAULT &&
	       !has_other_guarded_key(change.keys) &&
	       (subject.service == NULL || subject.service->remote == NULL);
}

/* A reload applies every change, so it is asked for only if that is just this.
 */
static void
tell_runner(const struct confine_subject *subject)
{
	auto_error struct error err = {0};
	json_auto_t *dry_run = json_pack("{s:b}", "dry_run", true);
	json_auto_t *plan =
		wire_call(subject->project, "reload", dry_run, NULL, &err);
	json_t *changes = json_object_get(plan, "changes"), *row;
	auto_buf struct buf text = {0};
	size_t index;

	if (json_array_size(changes) == 0)
		return;
	json_array_foreach(changes, index, row)
		if (!was_shown(*subject, config_change_decode(row))) {
			puts("More than this has changed. '" PROGRAM
			     " reload -n' shows it, and '" PROGRAM
			     " reload' applies it all.");
			return;
		}

	json_auto_t *done =
		wire_call(subject->project, "reload", NULL, NULL, &err);

	if (done != NULL)
		config_changes_write(done, false, &text);
	print_text(INK_PLAIN, "%s\n",
	           done != NULL ? buf_string(&text) : err.text);
}

static bool
approve(const struct confine_subject *subject,
        const struct approval_request *request, struct error *err)
{
	if (!approval_record(subject->project, request, err))
		return false;
	puts(request != NULL ? "Approved." : "Approvals withdrawn.");
	if (request != NULL && json_object_size(request->appeared) > 0)
		puts("Compose gets the new file at the next start of " PROGRAM
		     " dev.");
	if (subject->config != NULL)
		tell_runner(subject);
	return true;
}

void
allow_offer(const struct project *project)
{
	auto_error struct error err = {0};
	auto_loaded struct loaded_project loaded = {0};

	if (!load(&loaded, project, &err))
		return;

	auto_approval_request struct approval_request request =
		approval_request_of(&loaded.subject);

	if (request.pending == 0)
		return;
	if (!print_can_ask()) {
		print_aside("warning: " NAME_CONFIG
		            " asks for wider rights, which wait for a person "
		            "to run '" PROGRAM " allow'");
		return;
	}
	print_request(&request);
	if (print_ask("Allow this?") &&
	    !approve(&loaded.subject, &request, &err))
		print_aside("warning: %s", err.text);
}

static int
allow(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);
	auto_loaded struct loaded_project loaded = {0};
	bool valid = load(&loaded, project, err);

	if (project != NULL && flag_given(invocation, "revoke"))
		return approve(&loaded.subject, NULL, err) ? EXIT_SUCCESS
		                                           : EXIT_FAILURE;
	if (!valid)
		return EXIT_FAILURE;

	auto_approval_request struct approval_request request =
		approval_request_of(&loaded.subject);

	if (request.pending == 0) {
		puts(request.count == 0
		             ? "Nothing asks for more than the default sandbox."
		             : "All that is asked for has been approved.");
		return EXIT_SUCCESS;
	}
	print_request(&request);
	if (!flag_given(invocation, "yes") &&
	    !(print_can_ask() && print_ask("Allow this?"))) {
		error_set(err, "nothing was approved%s",
		          print_can_ask() ? ""
		                          : ": a person has to run this in a "
		                            "terminal; a script can add --yes");
		return EXIT_FAILURE;
	}
	return approve(&loaded.subject, &request, err) ? EXIT_SUCCESS
	                                               : EXIT_FAILURE;
}

const struct command cmd_allow = {
	.name = "allow",
	.summary = "Approve the rights that atlas.yaml asks for beyond the "
		   "sandbox.",
	.flags =
		(const struct flag[]){
			FLAG_DIR,
			{.name = "yes",
                         .letter = 'y',
                         .help = "do not ask; for scripts"},
			{.name = "revoke",
                         .help = "withdraw the project's approvals"},
			{0}},
	.run = allow,
};

static bool
choose(struct confine_subject *subject, const char *name, struct error *err)
{
	subject->service = config_service(subject->config, name);
	if (subject->service == NULL)
		subject->action = config_action(
			subject->config,
			name + (span_starts(span_of(name), NAME_ACTION_PREFIX)
		                        ? strlen(NAME_ACTION_PREFIX)
		                        : 0));
	return subject->service != NULL || subject->action != NULL ||
	       strcmp(name, STEM_SETUP) == 0 ||
	       error_set(err, "there is no service or action '%s'", name);
}

static void
print_mode(const struct confine_subject *subject, bool with_rules)
{
	static const char *const modes[] = {
		[SANDBOX_DEFAULT] = "the default",
		[SANDBOX_UNAPPROVED] = "the default; it asks for more, which "
				       "waits for '" PROGRAM " allow'",
		[SANDBOX_WIDER] = "wider than the default, as approved",
		[SANDBOX_OFF] = "not confined, as approved",
	};
	auto_confinement struct confinement *confinement =
		confinement_new(subject, NULL);
	auto_free char *name = confine_subject_name(subject);
	auto_buf struct buf rules = {0};

	if (with_rules || confinement_mode(confinement) != SANDBOX_DEFAULT)
		print_text(INK_STRONG, "%s: %s\n", name,
		           modes[confinement_mode(confinement)]);
	if (with_rules && confinement_mode(confinement) != SANDBOX_OFF)
		confinement_describe(confinement, &rules);
	print_span(INK_PLAIN, buf_span(&rules));
}

/* The rules of a service with no key of its own, and then who has others. */
static void
print_overview(struct confine_subject subject)
{
	static const struct service_config plain = {.name = ""};
	const struct config *config = subject.config;
	struct config bare = *config;
	struct sandbox_config narrower = {.enabled = true};
	auto_buf struct buf rules = {0};

	if (config->sandbox != NULL)
		narrower.hide = config->sandbox->hide;
	bare.sandbox = &narrower;

	auto_confinement struct confinement *confinement = confinement_new(
		&(struct confine_subject){.project = subject.project,
	                                  .config = &bare,
	                                  .service = &plain},
		NULL);

	confinement_describe(confinement, &rules);
	print_text(INK_STRONG, "by default:\n");
	print_span(INK_PLAIN, buf_span(&rules));
	for (size_t i = 0; i < config->service_count + config->action_count;
	     i++) {
		bool service = i < config->service_count;

		subject.service = service ? &config->services[i] : NULL;
		subject.action =
			service ? NULL
				: &config->actions[i - config->service_count];
		if (config->sandbox != NULL ||
		    (service ? subject.service->sandbox
		             : subject.action->sandbox) != NULL)
			print_mode(&subject, false);
	}
}

static int
show(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);
	auto_loaded struct loaded_project loaded = {0};
	auto_buf struct buf gaps = {0};
	bool named = invocation->operand_count > 0;

	if (!load(&loaded, project, err) ||
	    (named && !choose(&loaded.subject, invocation->operands[0], err)))
		return EXIT_FAILURE;

	const struct confine_layers *layers = confine_layers(project);

	confine_layers_gaps(layers, &gaps);
	print_text(INK_PLAIN, "layers: %s\n", layers->name);
	if (gaps.len > 0)
		print_text(INK_WARN, "open: %s\n", buf_string(&gaps));
	if (named)
		print_mode(&loaded.subject, true);
	else
		print_overview(loaded.subject);
	return EXIT_SUCCESS;
}

const struct command cmd_sandbox = {
	.name = "sandbox",
	.operands = "[SERVICE]",
	.max_operands = 1,
	.summary = "Show what services may read, write and reach.\n"
		   "With a service, an action or 'setup', it shows the rules "
		   "for that.",
	.flags = (const struct flag[]){FLAG_DIR, {0}},
	.run = show,
};
