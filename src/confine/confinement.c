#include "confine/confinement.h"
#include "atlas/base/alloc.h"
#include "atlas/confine/approval.h"
#include "atlas/project/names.h"
#include "confine/places.h"

struct sandbox_keys
sandbox_keys_of(const struct confine_subject *subject)
{
	const struct sandbox_config *top = subject->config->sandbox;
	const struct sandbox_config *own =
		subject->service != NULL  ? subject->service->sandbox
		: subject->action != NULL ? subject->action->sandbox
					  : NULL;
	struct sandbox_keys keys = {0};

	if (own != NULL)
		keys.levels[0] = *own;
	if (top != NULL)
		keys.levels[1] = *top;
	keys.widen = keys.off =
		own != NULL ? !own->enabled : top != NULL && !top->enabled;
	for (size_t i = 0; i < ARRAY_LEN(keys.levels); i++) {
		const struct sandbox_config *level = &keys.levels[i];

		keys.require |= level->require;
		keys.widen |= level->read.count + level->write.count +
		                      level->sockets.count >
		              0;
	}
	return keys;
}

char *
sandbox_key_path(const char *root, const char *written)
{
	auto_free char *path = place_expand(written);

	return path != NULL ? path_resolve(root, path) : NULL;
}

char *
confine_subject_name(const struct confine_subject *subject)
{
	if (subject->service != NULL)
		return xasprintf("service '%s'", subject->service->name);
	if (subject->action != NULL)
		return xasprintf("action '%s'", subject->action->label);
	return xstrdup("the setup step");
}

void
confinement_advise(const struct confinement *confinement, const char *value,
                   struct buf *out)
{
	if (confinement->mode == SANDBOX_UNAPPROVED)
		buf_printf(out,
		           "The wider rights that " NAME_CONFIG
		           " asks for wait for a person to run `" PROGRAM
		           " allow`; this takes `sandbox: %s`",
		           value);
	else
		buf_printf(out,
		           "To allow it, add `sandbox: %s` %s%s%s " NAME_CONFIG
		           "; a person must then run `" PROGRAM " allow`",
		           value, confinement->is_setup ? "at the top" : "to ",
		           confinement->is_setup ? "" : confinement->name,
		           confinement->is_setup ? " of" : " in");
}

const char *
path_rule_fault(const struct path_rule *rule, enum confine_use use)
{
	static const enum path_grant needed[] = {[USE_READ] = GRANT_READ,
	                                         [USE_CONNECT] = GRANT_CONNECT,
	                                         [USE_WRITE] = GRANT_WRITE};
	enum path_grant grant = path_rule_on_host(rule);

	if (grant >= needed[use])
		return NULL;
	return use == USE_CONNECT      ? "does not let it reach"
	       : grant == GRANT_HIDDEN ? "hides"
	                               : "does not let it write to";
}

void
confinement_explain(const struct confinement *confinement, enum confine_use use,
                    const char *path, const char *wanted, struct buf *out)
{
	static const char *const keys[] = {[USE_READ] = "read",
	                                   [USE_CONNECT] = "sockets",
	                                   [USE_WRITE] = "write"};
	const struct path_rule *rule =
		path_rules_find(&confinement->rules, path);
	auto_buf struct buf value = {0};

	buf_printf(out, "the sandbox %s ", path_rule_fault(rule, use));
	place_write(out, confinement->root, path);
	if (rule->topic == TOPIC_CONFIGURED && rule->grant == GRANT_HIDDEN) {
		buf_puts(out, ", as `hide` in " NAME_CONFIG " asks");
	} else if (rule->topic == TOPIC_ATLAS &&
	           !path_within(path, confinement->root)) {
		buf_puts(out, ", which is atlas's own");
	} else {
		buf_printf(&value, "{%s: [", keys[use]);
		place_write(&value, confinement->root, wanted);
		buf_puts(&value, "]}");
		buf_puts(out, ". ");
		confinement_advise(confinement, buf_string(&value), out);
	}
}

/* The rules leave out what did not exist when they were made. */
static bool
is_hidden_by_now(const struct confinement *confinement, const char *path,
                 struct buf *why)
{
	struct confinement now = *confinement;

	now.rules = (struct path_rules){0};
	confinement_build(&now, NULL, NULL);

	bool hidden = path_rules_find(&now.rules, path)->grant == GRANT_HIDDEN;

	if (hidden)
		confinement_explain(&now, USE_READ, path, path, why);
	path_rules_free(&now.rules);
	return hidden;
}

bool
confinement_permits(const struct confinement *confinement, enum confine_use use,
                    const char *path, struct error *err)
{
	if (confinement->mode == SANDBOX_OFF)
		return true;

	auto_free char *real = path_resolve(confinement->root, path);
	const struct path_rule *rule =
		path_rules_find(&confinement->rules, real);
	auto_buf struct buf why = {0};

	for (size_t i = 0; i < confinement->rules.count; i++)
		if (confinement->rules.items[i].form == FORM_PRIVATE &&
		    path_within(real, confinement->rules.items[i].detail))
			return true;
	/* An ordinary file of the real /tmp is shown to whoever names it. */
	if (path_rule_fault(rule, use) != NULL &&
	    (use != USE_READ || strcmp(rule->path, "/tmp") != 0))
		confinement_explain(confinement, use, real, real, &why);
	else if (rule->topic == TOPIC_PROJECT ||
	         rule->topic == TOPIC_CONFIGURED ||
	         !is_hidden_by_now(confinement, real, &why))
		return true;
	return error_of_kind(err, ERROR_DENIED, "%s", buf_string(&why));
}

char *
confinement_host_path(const struct confinement *confinement, const char *path)
{
	auto_free char *real = path_resolve(confinement->root, path);
	const struct path_rule *rule =
		path_rules_find(&confinement->rules, real);
	const char *rest = real + strlen(rule->path);

	return rule->form == FORM_PRIVATE
	               ? path_resolve(rule->detail, rest + (*rest == '/'))
	               : steal(&real);
}

/* To hide a file and yet load it is a sound wish, so hide does not count. */
static bool
check_env_files(const struct confinement *confinement,
                const struct dotenv *files, struct buf *out)
{
	for (size_t i = 0; files != NULL && i < files->source_count; i++) {
		const char *path = files->sources[i];
		const struct path_rule *rule =
			path_rules_find(&confinement->rules, path);
		auto_error struct error err = {0};

		if (path_within(path, "/proc"))
			error_set(&err, "%s tells of atlas itself", path);
		else if (rule->topic != TOPIC_CONFIGURED)
			confinement_permits(confinement, USE_READ, path, &err);
		if (err.text != NULL) {
			buf_printf(out, "env_files: %s", err.text);
			return false;
		}
	}
	return true;
}

static void
object(struct confinement *confinement, const struct confine_subject *subject,
       const char *command)
{
	auto_buf struct buf why = {0};

	if (sandbox_keys_of(subject).require &&
	    confinement->layers->layers != LAYERS_BOTH) {
		buf_puts(&why,
		         "`sandbox: {require: true}` needs both layers, but ");
		confine_layers_missing(confinement->layers, &why);
	} else if (confinement->layers->layers != LAYERS_NONE &&
	           check_env_files(confinement, subject->env_files, &why) &&
	           command != NULL) {
		confinement_lacks(confinement, subject, command, &why);
	}
	if (why.len > 0)
		confinement->objection =
			arena_text(&confinement->rules.arena, buf_span(&why));
}

enum sandbox_mode
confine_mode_of(const struct confine_subject *subject)
{
	struct sandbox_keys keys = sandbox_keys_of(subject);

	if (!keys.widen)
		return SANDBOX_DEFAULT;
	if (!approval_holds(subject))
		return SANDBOX_UNAPPROVED;
	return keys.off ? SANDBOX_OFF : SANDBOX_WIDER;
}

struct confinement *
confinement_new(const struct confine_subject *subject, const char *command)
{
	struct confinement *confinement = xcalloc(1, sizeof(*confinement));
	struct arena **arena = &confinement->rules.arena;
	const char *root = subject->project->root;
	const char *given =
		subject->service != NULL ? subject->service->dir : NULL;
	auto_free char *dir = path_resolve(root, given != NULL ? given : ".");
	auto_free char *name = confine_subject_name(subject);

	confinement->layers = confine_layers(subject->project);
	confinement->root = arena_text(arena, span_of(root));
	confinement->dir = arena_text(arena, span_of(dir));
	confinement->name = arena_text(arena, span_of(name));
	confinement->is_setup =
		subject->service == NULL && subject->action == NULL;
	confinement->mode = confine_mode_of(subject);
	if (confinement->mode == SANDBOX_OFF) {
		path_rules_set(
			&confinement->rules,
			(struct path_rule){.path = "/", .grant = GRANT_WRITE});
		return confinement;
	}
	confinement_build(confinement, subject, command);
	object(confinement, subject, command);
	return confinement;
}

void
confinement_free(struct confinement **confinement)
{
	if (*confinement != NULL)
		path_rules_free(&(*confinement)->rules);
	free(steal(confinement));
}

enum sandbox_mode
confinement_mode(const struct confinement *confinement)
{
	return confinement->mode;
}

const char *
confinement_mode_name(const struct confinement *confinement)
{
	static const char *const names[] = {[SANDBOX_UNAPPROVED] = "unapproved",
	                                    [SANDBOX_WIDER] = "wider",
	                                    [SANDBOX_OFF] = "off"};

	return names[confinement->mode];
}

const char *
confinement_objection(const struct confinement *confinement)
{
	return confinement->objection;
}

/* Names, by topic, those rules of one grant that concern something. */
static void
describe_grant(const struct confinement *confinement, enum path_grant grant,
               const char *title, struct buf *out)
{
	static const char *const topics[] = {
		[TOPIC_SYSTEM] = "",
		[TOPIC_PROJECT] = "the project",
		[TOPIC_TEMPORARY] = "temporary files",
		[TOPIC_CACHE] = "a cache",
		[TOPIC_DEVICE] = "",
		[TOPIC_SERVER] = "a local server",
		[TOPIC_RUNS_OUTSIDE] = "it runs outside later",
		[TOPIC_CREDENTIALS] = "credentials",
		[TOPIC_REGISTRY] = "may hold a token; the setup step sees it",
		[TOPIC_SOCKET] = "sockets that run things",
		[TOPIC_ATLAS] = "atlas's own",
		[TOPIC_CONFIGURED] = "as configured",
	};
	const struct path_rules *rules = &confinement->rules;

	for (const struct path_rule *rule = rules->items;
	     rule < rules->items + rules->count; rule++) {
		const struct path_rule *above = path_rules_above(rules, rule);
		size_t start = out->len;

		if (rule->grant != grant || rule->form == FORM_LINK ||
		    rule->form == FORM_TEXT ||
		    (rule->topic == TOPIC_DEVICE && grant != GRANT_HIDDEN) ||
		    (rule->topic != TOPIC_CONFIGURED &&
		     access(rule->path, F_OK) < 0))
			continue;
		buf_printf(out, "  %-10s", title);
		place_write(out, confinement->root, rule->path);
		buf_printf(out, "%*s",
		           out->len - start < 42
		                   ? (int)(44 - (out->len - start))
		                   : 2,
		           "");
		buf_puts(out, above == NULL ? "everything else"
		              : rule->topic == TOPIC_DEVICE
		                      ? "but for terminals, /dev/null, GPUs "
		                        "and the like"
		                      : topics[rule->topic]);
		if (rule->form == FORM_PRIVATE)
			buf_printf(out, "; the stack's own, kept in %s",
			           rule->detail);
		if (confinement->layers->bubblewrap == NULL && above != NULL &&
		    above->topic == TOPIC_PROJECT && grant < GRANT_WRITE)
			buf_puts(out, "; NOT ENFORCED without bubblewrap");
		while (out->data[out->len - 1] == ' ')
			out->len--;
		buf_putc(out, '\n');
		title = "";
	}
}

void
confinement_describe(const struct confinement *confinement, struct buf *out)
{
	describe_grant(confinement, GRANT_WRITE, "write", out);
	describe_grant(confinement, GRANT_READ, "read", out);
	describe_grant(confinement, GRANT_HIDDEN, "hidden", out);
	describe_grant(confinement, GRANT_CONNECT, "sockets", out);
	buf_puts(out, "  network   open\n");
}
