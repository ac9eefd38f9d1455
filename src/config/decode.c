#include "atlas/base/buf.h"
#include "atlas/config/ready_log.h"
#include "atlas/project/names.h"
#include "config/config_report.h"
#include "config/fields.h"
#include "config/stages.h"
#include "config/values.h"

#include <inttypes.h>

struct decoder {
	struct config *config;
	struct report *report;
	size_t wide_ranges; /* in the regular expressions so far */
};

/* A node, and the way by which it was reached. */
struct value {
	const struct node *node;
	struct place *place;
};

#define new_array(d, array, count) \
	((array) = arena_alloc(&(d)->config->arena, (count), sizeof(*(array))))

static void decode_record(struct decoder *d, const struct record *record,
                          struct value value, void *object);

static struct value
child(struct decoder *d, struct value parent, size_t index)
{
	const struct entry *entry = &parent.node->entries[index];
	struct place *place = report_step(d->report, parent.place,
	                                  entry->position, entry->key);

	place->index = index;
	return (struct value){entry->value, place};
}

/* Null passes for an empty list or map. */
static bool
expect(struct decoder *d, struct value value, enum node_kind kind)
{
	static const char *const names[] = {
		[NODE_NULL] = "empty",
		[NODE_TEXT] = "text",
		[NODE_LIST] = "a list",
		[NODE_MAP] = "a map",
	};
	enum node_kind found = value.node->kind;

	if (found == kind || (found == NODE_NULL && kind != NODE_TEXT))
		return true;
	report_error(d->report, value.place, "must be %s, not %s", names[kind],
	             names[found]);
	return false;
}

/* What a scalar says; nothing that parses, for a list or map. */
static const char *
text_of(struct value value)
{
	return value.node->text != NULL ? value.node->text : "";
}

static void
decode_text(struct decoder *d, const struct field *field, struct value value,
            const char **member)
{
	auto_error struct error err = {0};
	const char *text = text_of(value);

	if (!expect(d, value, NODE_TEXT))
		return;
	if (text[0] == '\0' && !field->keeps_empty) {
		if (field->required)
			report_error(d->report, value.place,
			             "must not be empty");
		return;
	}
	if (field->check != NULL && !field->check(text, &err))
		report_error(d->report, value.place, "%s", err.text);
	*member = text;
}

static void
decode_regex(struct decoder *d, const struct field *field, struct value value,
             const char **member)
{
	auto_error struct error err = {0};
	size_t ranges = ready_log_wide_ranges(text_of(value));

	decode_text(d, field, value, member);
	if (*member == NULL)
		return;
	if (d->wide_ranges + ranges > READY_LOG_MAX_WIDE_RANGES) {
		report_error(d->report, value.place,
		             "more than %d ranges beyond ASCII, over all "
		             "services; use a class such as \\p{L}",
		             READY_LOG_MAX_WIDE_RANGES);
		return;
	}
	d->wide_ranges += ranges;

	auto_ready_log struct ready_log *pattern =
		ready_log_compile(*member, &err);
	if (pattern == NULL)
		report_error(d->report, value.place, "%s", err.text);
}

static uint32_t
decode_number(struct decoder *d, struct value value, uint32_t min, uint32_t max)
{
	uint64_t number;

	if (span_to_u64(span_of(text_of(value)), &number) && number >= min &&
	    number <= max)
		return (uint32_t)number;
	report_error(d->report, value.place,
	             "must be a whole number from %" PRIu32 " to %" PRIu32, min,
	             max);
	return 0;
}

static unsigned
decode_word(struct decoder *d, const char *const *words, struct value value)
{
	struct guess guess = {.unknown = text_of(value)};
	auto_buf struct buf choices = {0};
	unsigned first = words[0][0] == '\0';

	for (unsigned i = first; words[i] != NULL; i++)
		if (strcmp(words[i], guess.unknown) == 0)
			return i;
	for (unsigned i = first; words[i] != NULL; i++) {
		buf_join(&choices, words[i + 1] != NULL ? ", " : " or ",
		         words[i]);
		guess_consider(&guess, words[i]);
	}
	report_error(d->report, value.place, "must be %s%s",
	             buf_string(&choices), guess_hint(d->report, &guess));
	return 0;
}

static void
decode_texts(struct decoder *d, struct value value, struct text_list *list)
{
	static const struct field item_field = {.required = true};

	if (!expect(d, value, NODE_LIST))
		return;
	new_array(d, list->items, value.node->count);
	for (size_t i = 0; i < value.node->count; i++) {
		struct value item = child(d, value, i);
		const char **text = &list->items[list->count];

		decode_text(d, &item_field, item, text);
		report_remember(d->report, text, item.place);
		list->count += *text != NULL;
	}
}

static void
decode_text_or_texts(struct decoder *d, const struct field *field,
                     struct value value, struct text_list *list)
{
	if (value.node->kind == NODE_LIST && value.node->count > 0) {
		decode_texts(d, value, list);
		return;
	}
	new_array(d, list->items, list->count = 1);
	decode_text(d, field, value, list->items);
}

/* Values are taken as written, so 1.10, 0755 and null stay what they are. */
static void
decode_variables(struct decoder *d, struct value value,
                 struct variable_list *list)
{
	if (!expect(d, value, NODE_MAP))
		return;
	new_array(d, list->items, value.node->count);
	for (size_t i = 0; i < value.node->count; i++) {
		struct value item = child(d, value, i);
		const char *name = item.place->key;

		item.place->key = report_name(name);
		if (name[0] == '\0' || strchr(name, '=') != NULL)
			report_error(
				d->report, item.place,
				"not a variable's name; write NAME: value");
		else if (item.node->text != NULL || expect(d, item, NODE_TEXT))
			list->items[list->count++] =
				(struct variable){name, item.node->text};
	}
}

static void
decode_dependencies(struct decoder *d, struct value value,
                    struct dependency_list *list)
{
	if (value.node->kind == NODE_TEXT)
		report_error(d->report, value.place,
		             "must be a list or a map, not text");
	new_array(d, list->items, value.node->count);
	for (size_t i = 0; i < value.node->count; i++) {
		struct value item = child(d, value, i);
		struct dependency *dependency = &list->items[list->count];

		if (value.node->kind == NODE_MAP) {
			dependency->name = item.place->key;
			item.place->key = report_name(dependency->name);
			dependency->condition =
				decode_word(d, condition_words, item);
		} else if (expect(d, item, NODE_TEXT)) {
			dependency->name = item.node->text;
		}
		report_remember(d->report, dependency, item.place);
		list->count += dependency->name != NULL;
	}
}

static void
decode_rule(struct decoder *d, struct value value, struct agent_rule *rule)
{
	if (value.node->kind == NODE_TEXT) {
		rule->verdict = decode_word(d, verdict_words, value);
		return;
	}
	for (unsigned i = VERDICT_ALLOW; i <= VERDICT_DENY; i++)
		if (node_find(value.node, verdict_words[i]) != NULL)
			rule->verdict = i;
	rule->listed = rule->verdict != VERDICT_UNSET && value.node->count == 1;
	if (rule->listed)
		decode_texts(d, child(d, value, 0), &rule->members);
	else
		report_error(d->report, value.place,
		             "must be allow, deny, {allow: [...]} or "
		             "{deny: [...]}");
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->key,
	              ((const struct entry *)b)->key);
}

static void
decode_services(struct decoder *d, const struct record *record,
                struct value value)
{
	struct config *config = d->config;
	struct node sorted = *value.node;

	if (!expect(d, value, NODE_MAP) || sorted.count == 0)
		return;
	sorted.entries = arena_alloc(&d->report->arena, sorted.count,
	                             sizeof(*sorted.entries));
	memcpy(sorted.entries, value.node->entries,
	       sorted.count * sizeof(*sorted.entries));
	qsort(sorted.entries, sorted.count, sizeof(*sorted.entries),
	      compare_entries);
	value.node = &sorted;

	new_array(d, config->services, sorted.count);
	new_array(d, config->by_name.items, sorted.count);
	config->service_count = config->by_name.count = sorted.count;
	for (size_t i = 0; i < sorted.count; i++) {
		struct service_config *service = &config->services[i];
		struct value item = child(d, value, i);

		config->by_name.items[i] = i;
		service->name = item.place->key;
		report_remember(d->report, &service->name, item.place);
		if (item.node->kind == NODE_NULL ||
		    !names_valid_stem(service->name))
			item.place->key = report_name(service->name);
		if (!names_valid_stem(service->name))
			report_error(
				d->report, item.place,
				"a service's name must be able to name its "
				"log file: short, and without slashes");
		decode_record(d, record, item, service);
	}
}

static void
decode_actions(struct decoder *d, const struct record *record,
               struct value value)
{
	struct config *config = d->config;

	if (!expect(d, value, NODE_LIST))
		return;
	config->action_count = value.node->count;
	new_array(d, config->actions, config->action_count);
	for (size_t i = 0; i < config->action_count; i++)
		decode_record(d, record, child(d, value, i),
		              &config->actions[i]);
}

static void
decode_profiles(struct decoder *d, struct value value)
{
	struct config *config = d->config;

	if (!expect(d, value, NODE_MAP))
		return;
	config->profile_count = value.node->count;
	new_array(d, config->profiles, config->profile_count);
	for (size_t i = 0; i < value.node->count; i++) {
		struct value item = child(d, value, i);

		config->profiles[i].name = item.place->key;
		item.place->key = report_name(item.place->key);
		decode_texts(d, item, &config->profiles[i].services);
	}
}

static bool
is_switch(const struct record *record, struct value value)
{
	return record->switchable && value.node->kind == NODE_TEXT;
}

/* Returns the value. */
static bool
decode_bool(struct decoder *d, struct value value, bool *member)
{
	if (!value_bool(text_of(value), member))
		report_error(d->report, value.place, "must be true or false");
	return *member;
}

static void
decode_field(struct decoder *d, const struct field *field, struct value value,
             void *object)
{
	void *member = (char *)object + field->offset;
	uint32_t number;

	switch (field->type) {
	case FIELD_TEXT:
		decode_text(d, field, value, member);
		break;
	case FIELD_REGEX:
		decode_regex(d, field, value, member);
		break;
	case FIELD_BOOL:
		decode_bool(d, value, member);
		break;
	case FIELD_CHOICE:
		*(enum choice *)member = decode_bool(d, value, &(bool){false})
		                                 ? CHOICE_TRUE
		                                 : CHOICE_FALSE;
		break;
	case FIELD_SERVICE_PORT:
		if (strcmp(text_of(value), "auto") == 0) {
			((struct service_config *)object)->auto_port = true;
			break;
		}
		__attribute__((fallthrough));
	case FIELD_PORT:
		*(uint16_t *)member =
			(uint16_t)decode_number(d, value, 1, UINT16_MAX);
		break;
	case FIELD_NUMBER:
		number =
			decode_number(d, value, field->min,
		                      field->max > 0 ? field->max : UINT32_MAX);
		*(uint32_t *)member = number > 0 ? number : field->zero_means;
		break;
	case FIELD_SIZE:
		if (!value_size(text_of(value), member))
			report_error(d->report, value.place,
			             "must be a size such as 512M or 1.5G");
		else if (*(uint64_t *)member < field->min)
			report_error(d->report, value.place,
			             "must be at least %uM", field->min >> 20);
		break;
	case FIELD_WORD:
		*(unsigned *)member = decode_word(d, field->words, value);
		break;
	case FIELD_TEXTS:
		decode_texts(d, value, member);
		break;
	case FIELD_TEXT_OR_TEXTS:
		decode_text_or_texts(d, field, value, member);
		break;
	case FIELD_VARIABLES:
		decode_variables(d, value, member);
		break;
	case FIELD_DEPENDENCIES:
		decode_dependencies(d, value, member);
		break;
	case FIELD_RULE:
		decode_rule(d, value, member);
		break;
	case FIELD_RECORD:
		if (!is_switch(field->record, value) &&
		    !expect(d, value, NODE_MAP))
			break;
		object = arena_alloc(&d->config->arena, 1, field->record->size);
		memcpy(member, &object, sizeof(object));
		decode_record(d, field->record, value, object);
		break;
	case FIELD_SERVICES:
		decode_services(d, field->record, value);
		break;
	case FIELD_ACTIONS:
		decode_actions(d, field->record, value);
		break;
	case FIELD_PROFILES:
		decode_profiles(d, value);
		break;
	case FIELD_HINT:
		*(const char **)member = value.node->text;
		break;
	case FIELD_IGNORED:
		break;
	}
}

/* Gives a field that was not written its default, if it may have one. */
static void
decode_absent(struct decoder *d, const struct field *field, struct value parent,
              void *object)
{
	struct node fallback = {.kind = field->implied ? NODE_MAP : NODE_TEXT,
	                        .text = field->fallback};

	if (field->fallback != NULL || field->implied)
		decode_field(d, field, (struct value){&fallback, parent.place},
		             object);
	if (field->required && parent.node->kind != NODE_TEXT &&
	    parent.node->kind != NODE_LIST &&
	    node_find(parent.node, field->name) == NULL)
		report_error(d->report, parent.place, "missing field '%s'",
		             field->name);
}

static void
decode_record(struct decoder *d, const struct record *record,
              struct value value, void *object)
{
	const struct field *field;

	for (field = record->fields; field->name != NULL; field++)
		decode_absent(d, field, value, object);
	if (is_switch(record, value)) {
		decode_field(d, record->fields, value, object);
		return;
	}
	if (!expect(d, value, NODE_MAP))
		return;
	for (size_t i = 0; i < value.node->count; i++) {
		struct value item = child(d, value, i);

		field = field_find(record, item.place, d->report);
		if (field == NULL || field->type == FIELD_IGNORED ||
		    (item.node->kind == NODE_NULL && !field->required))
			continue;
		report_remember(d->report, (char *)object + field->offset,
		                item.place);
		decode_field(d, field, item, object);
	}
}

void
config_decode(struct config *config, const struct node *root,
              struct report *report)
{
	struct decoder d = {.config = config, .report = report};
	struct value value = {root,
	                      report_step(report, NULL, root->position, NULL)};

	decode_record(&d, &config_record, value, config);
}
