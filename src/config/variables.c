#include "atlas/config/variables.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/config/ports.h"
#include "atlas/project/names.h"
#include "config/config_report.h"

#define MAX_NESTING 16 /* of ${A:-${B:-...}} */

struct definition {
	struct dotenv_entry entry;  /* with no file for one in env */
	struct definition *beneath; /* the one that this overrides */
	char *value;                /* once it is expanded */
	bool expanding;
};

struct expander {
	const struct config *config;
	const struct service_config *service;
	const json_t *inherited;
	struct definition *definitions;
	size_t count;
	json_t *last; /* from a name to the index of its last definition */
	size_t depth, bytes;
	const json_t *elsewhere; /* names that some service sets */
	json_t *warnings;
	struct error *err;
	bool failed;
};

/* ${NAME}, or one with a default: ${NAME:-text} or ${NAME-text}. */
struct reference {
	struct span name;
	struct span fallback; /* data is NULL if there is none */
	bool empty_is_unset;
	size_t len;
};

static const char *value_of(struct expander *x, struct definition *definition);

void
variables_set(json_t *environment, const char *name, const char *value)
{
	json_object_set_new_nocheck(environment, name,
	                            json_string_nocheck(value));
}

json_t *
variables_inherited(void)
{
	json_t *environment = json_object();

	for (char **entry = environ; *entry != NULL; entry++) {
		size_t len = strcspn(*entry, "=");
		auto_free char *name = xstrndup(*entry, len);

		if ((*entry)[len] == '=')
			variables_set(environment, name, *entry + len + 1);
	}
	return environment;
}

static char *
locate(const struct expander *x, const struct definition *definition)
{
	const struct dotenv_entry *entry = &definition->entry;

	if (entry->file != NULL || x->service == NULL)
		return xasprintf("%s:%zu: %s", entry->file, entry->line,
		                 report_name(entry->name));
	return xasprintf(NAME_CONFIG ": services.%s.env.%s", x->service->name,
	                 report_name(entry->name));
}

PRINTF_LIKE(3)
static void
warn(struct expander *x, const struct definition *at, const char *format, ...)
{
	if (x->warnings == NULL || json_object_size(x->warnings) >= REPORT_MAX)
		return;

	auto_free char *place = locate(x, at);
	auto_buf struct buf text = {0};

	buf_printf(&text, "%s: ", place);
	buf_add_formatted(&text, format);
	json_object_set_new_nocheck(x->warnings, buf_string(&text),
	                            json_true());
}

static const char *
fail(struct expander *x, const struct definition *at, const char *why)
{
	if (!x->failed) {
		auto_free char *place = locate(x, at);

		error_format(x->err, 0, "%s: %s", place, why);
	}
	x->failed = true;
	return "";
}

static struct definition *
last_definition(const struct expander *x, const char *name)
{
	const json_t *index = json_object_get(x->last, name);

	return index != NULL ? &x->definitions[json_integer_value(index)]
	                     : NULL;
}

/*
 * A name stands for its final value. But in its own definition it stands for
 * the value so far, and so it does between two assignments in one file.
 */
static const char *
look_up(struct expander *x, const struct definition *user, struct span name)
{
	auto_free char *key = xstrndup(name.data, name.len);
	struct definition *found = last_definition(x, key);

	if (strcmp(key, user->entry.name) == 0)
		found = user->beneath;
	else if (found > user && found->entry.file == user->entry.file)
		for (struct definition *earlier = found;
		     found > user && earlier != NULL &&
		     earlier->entry.file == user->entry.file &&
		     x->bytes++ < VARIABLES_MAX_BYTES;
		     earlier = earlier->beneath)
			found = earlier < user ? earlier : found;
	if (found != NULL)
		return value_of(x, found);
	return json_string_value(json_object_get(x->inherited, key));
}

static struct span
take_name(struct span text)
{
	return ascii_take(text, ascii_is(ascii_at(text, 0), ASCII_DIGIT)
	                                ? 0
	                                : ASCII_IDENT);
}

static bool
parse_reference(struct span text, struct reference *reference)
{
	*reference = (struct reference){.name = take_name(span_skip(text, 2))};

	size_t at = 2 + reference->name.len;

	if (!span_starts(text, "${") || reference->name.len == 0)
		return false;
	reference->len = at + 1;
	if (ascii_at(text, at) == '}')
		return true;
	reference->empty_is_unset = ascii_at(text, at) == ':';
	at += reference->empty_is_unset;
	if (ascii_at(text, at++) != '-')
		return false;
	for (size_t end = at, open = 1; end < text.len && open < MAX_NESTING;
	     end++) {
		open += text.data[end] == '{';
		open -= text.data[end] == '}';
		if (open == 0) {
			reference->fallback =
				(struct span){text.data + at, end - at};
			reference->len = end + 1;
			return true;
		}
	}
	return false;
}

/*
 * Any value in env that is just a port moves. A dotenv file holds many more
 * numbers, so there the name must say PORT, and its HOST must be this one.
 */
static bool
holds_local_port(struct expander *x, const struct definition *definition)
{
	const char *name = definition->entry.name, *port = strstr(name, "PORT");

	if (definition->entry.file == NULL)
		return true;
	if (port == NULL || (port > name && port[-1] != '_' && port[4] != '\0'))
		return false;

	auto_free char *host_name = xasprintf("%.*sHOST%s", (int)(port - name),
	                                      name, port + strlen("PORT"));
	const struct definition *host = last_definition(x, host_name);

	return host == NULL || host->entry.value[0] == '\0' ||
	       host->entry.value[0] == '$' ||
	       port_text_ends_in_loopback(span_of(host->entry.value));
}

static void
add_number(struct expander *x, const struct definition *definition,
           struct span text, struct span digits, struct buf *out)
{
	uint16_t port = port_text_moved(x->config, digits);
	bool whole = out->len == 0 && digits.len == text.len;

	if (port != 0 && (whole ? holds_local_port(x, definition)
	                        : port_text_is_local(buf_span(out))))
		buf_printf(out, "%u", port);
	else
		buf_add(out, digits);
}

static void expand(struct expander *x, const struct definition *definition,
                   struct span text, struct buf *out);

/* A file may well refer to what only some services have, such as PORT. */
static void
warn_of_unset(struct expander *x, const struct definition *at, struct span name)
{
	auto_free char *key = xstrndup(name.data, name.len);

	if (at->entry.file == NULL ||
	    json_object_get(x->elsewhere, key) == NULL)
		warn(x, at, "${%s} is not set, so it is empty", key);
}

/* For text that starts with a dollar sign. Returns how much of it was used. */
static size_t
add_reference(struct expander *x, const struct definition *definition,
              struct span text, struct buf *out)
{
	struct reference reference;
	uint16_t port;
	size_t len = port_text_reference(x->config, text, &port);

	if (len > 0 && port != 0) {
		buf_printf(out, "%u", port);
		return len;
	}
	if (len > 0)
		warn(x, definition, PORT_TEXT_UNKNOWN, (int)len, text.data);
	if (parse_reference(text, &reference)) {
		const char *value = look_up(x, definition, reference.name);

		if (value != NULL && (*value || !reference.empty_is_unset))
			buf_puts(out, value);
		else if (reference.fallback.data != NULL)
			expand(x, definition, reference.fallback, out);
		else
			warn_of_unset(x, definition, reference.name);
		return reference.len;
	}

	struct span name = take_name(span_skip(text, 1));
	const char *value = name.len > 0 ? look_up(x, definition, name) : NULL;

	buf_puts(out, value != NULL ? value : "$");
	return value != NULL ? 1 + name.len : 1;
}

static void
expand(struct expander *x, const struct definition *definition,
       struct span text, struct buf *out)
{
	bool literal = definition->entry.literal;

	while (text.len > 0 && !x->failed) {
		struct span digits = ascii_take(text, ASCII_DIGIT);
		size_t used = 1, before = out->len;

		if (digits.len > 0) {
			add_number(x, definition, text, digits, out);
			used = digits.len;
		} else if (!literal && text.data[0] == '$') {
			used = add_reference(x, definition, text, out);
		} else if (!literal && span_starts(text, "\\$") &&
		           (ascii_at(text, 2) == '{' ||
		            take_name(span_skip(text, 2)).len > 0)) {
			buf_putc(out, '$');
			used = 2;
		} else {
			buf_putc(out, text.data[0]);
		}
		text = span_skip(text, used);
		x->bytes += out->len - before;
		if (x->bytes > VARIABLES_MAX_BYTES)
			fail(x, definition,
			     "the variables come to more than 16 MiB");
	}
}

static const char *
value_of(struct expander *x, struct definition *definition)
{
	struct buf value = {0};

	if (definition->value != NULL)
		return definition->value;
	if (definition->expanding)
		return fail(x, definition,
		            "a cycle of references leads back to it");
	if (x->depth == VARIABLES_MAX_DEPTH)
		return fail(x, definition, "references go more than 64 deep");
	definition->expanding = true;
	x->depth++;
	expand(x, definition, span_of(definition->entry.value), &value);
	x->depth--;
	return definition->value = buf_take(&value);
}

static struct definition *
define(struct expander *x, struct dotenv_entry entry)
{
	struct definition *definition = &x->definitions[x->count];

	*definition = (struct definition){
		.entry = entry, .beneath = last_definition(x, entry.name)};
	json_object_set_new_nocheck(x->last, entry.name,
	                            json_integer((json_int_t)x->count++));
	return definition;
}

/* A file that builds on the shell's value, as in PATH=bin:$PATH, hides none. */
static void
warn_of_override(struct expander *x, const struct definition *definition)
{
	const struct dotenv_entry *entry = &definition->entry;
	const char *old =
		json_string_value(json_object_get(x->inherited, entry->name));

	if (entry->file != NULL && old != NULL &&
	    strcmp(old, definition->value) != 0 &&
	    (strchr(entry->value, '$') == NULL ||
	     strstr(definition->value, old) == NULL))
		warn(x, definition,
		     "your shell sets it too, and the file's value wins");
}

/* Returns the variables that are to be laid over x.inherited. */
static json_t *
evaluate(struct expander *x, const struct dotenv *files)
{
	struct variable_list env = x->service != NULL
	                                   ? x->service->env
	                                   : (struct variable_list){0};
	auto_free struct definition *definitions =
		xcalloc(files->count + env.count + 1, sizeof(*definitions));
	json_auto_t *last = json_object();
	json_t *values = json_object();

	x->definitions = definitions;
	x->last = last;
	for (size_t i = 0; i < files->count; i++)
		define(x, files->entries[i]);
	for (size_t i = 0; i < env.count; i++)
		define(x, (struct dotenv_entry){.name = env.items[i].name,
		                                .value = env.items[i].value});
	if (x->service != NULL && x->service->port != 0)
		define(x, (struct dotenv_entry){.name = "PORT", .value = ""})
			->value = xasprintf("%u", x->service->port);
	for (struct definition *d = definitions; d < definitions + x->count;
	     d++)
		if (last_definition(x, d->entry.name) == d) {
			variables_set(values, d->entry.name, value_of(x, d));
			warn_of_override(x, d);
		}
	for (size_t i = 0; i < x->count; i++)
		free(definitions[i].value);
	x->definitions = NULL;
	x->last = NULL;
	return values;
}

bool
variables_apply(json_t *environment, const struct config *config,
                const struct service_config *service,
                const struct dotenv *files, struct error *err)
{
	struct expander x = {.config = config,
	                     .service = service,
	                     .inherited = environment,
	                     .err = err};

	json_object_update_new(environment, evaluate(&x, files));
	return !x.failed;
}

static json_t *
names_set_by_services(const struct config *config)
{
	json_t *names = json_object();

	for (size_t i = 0; i < config->service_count; i++) {
		const struct service_config *service = &config->services[i];

		if (service->port != 0 && service->command != NULL)
			variables_set(names, "PORT", "");
		for (size_t j = 0; j < service->env.count; j++)
			variables_set(names, service->env.items[j].name, "");
	}
	return names;
}

/* An app reads such a file by itself, and so reaches the other checkout. */
static void
warn_of_unshifted(struct expander *x, const struct project *project,
                  const struct dotenv *files)
{
	auto_dotenv struct dotenv usual = {0};
	json_auto_t *given = json_object();

	for (size_t i = 0; i < files->count; i++)
		variables_set(given, files->entries[i].name, "");
	dotenv_load_usual(&usual, project, x->config);
	for (size_t i = 0; i < usual.count; i++) {
		struct definition definition = {.entry = usual.entries[i]};
		auto_buf struct buf shifted = {0};

		definition.entry.literal = true;
		expand(x, &definition, span_of(definition.entry.value),
		       &shifted);
		if (!span_is(buf_span(&shifted), definition.entry.value) &&
		    json_object_get(given, definition.entry.name) == NULL &&
		    json_object_get(x->elsewhere, definition.entry.name) ==
		            NULL)
			warn(x, &definition,
			     "ATLAS_PORT_OFFSET does not move its port, since "
			     "the "
			     "file is not in env_files");
	}
}

bool
variables_check(const struct project *project, const struct config *config,
                const struct dotenv *files, json_t *warnings, struct error *err)
{
	json_auto_t *inherited = variables_inherited();
	json_auto_t *elsewhere = names_set_by_services(config);
	const struct expander fresh = {.config = config,
	                               .inherited = inherited,
	                               .elsewhere = elsewhere,
	                               .warnings = warnings,
	                               .err = err};
	struct expander x = fresh;

	json_decref(evaluate(&x, files));
	for (size_t i = 0; !x.failed && i < config->service_count; i++) {
		x = fresh;
		x.service = &config->services[i];
		if (x.service->enabled && x.service->env.count > 0)
			json_decref(evaluate(&x, files));
	}
	if (x.failed)
		return false;
	x = fresh;
	if (warnings != NULL && config->port_offset != 0)
		warn_of_unshifted(&x, project, files);
	return true;
}
