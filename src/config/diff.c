#include "atlas/config/diff.h"
#include "config/fields.h"

static bool same_record(const struct record *record, const void *a,
                        const void *b);

static bool
same_text(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static bool
same_texts(const struct text_list *a, const struct text_list *b)
{
	bool same = a->count == b->count;

	for (size_t i = 0; same && i < a->count; i++)
		same = same_text(a->items[i], b->items[i]);
	return same;
}

/* Maps are the same in any order. */
static json_t *
map_of_variables(const struct variable_list *list)
{
	json_t *map = json_object();

	for (size_t i = 0; i < list->count; i++)
		json_object_set_new_nocheck(
			map, list->items[i].name,
			json_string_nocheck(list->items[i].value));
	return map;
}

static json_t *
map_of_dependencies(const struct dependency_list *list)
{
	json_t *map = json_object();

	for (size_t i = 0; i < list->count; i++)
		json_object_set_new_nocheck(
			map, list->items[i].name,
			json_integer(list->items[i].condition));
	return map;
}

static bool
same_map(json_t *a, json_t *b)
{
	json_auto_t *first = a, *second = b;

	return json_equal(first, second);
}

static bool
same_rule(const struct agent_rule *a, const struct agent_rule *b)
{
	return a->verdict == b->verdict && a->listed == b->listed &&
	       same_texts(&a->members, &b->members);
}

static bool
same_field(const struct field *field, const void *first, const void *second)
{
	const void *a = (const char *)first + field->offset;
	const void *b = (const char *)second + field->offset;

	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_REGEX:
		return same_text(*(const char *const *)a,
		                 *(const char *const *)b);
	case FIELD_BOOL:
		return memcmp(a, b, sizeof(bool)) == 0;
	case FIELD_PORT:
	case FIELD_SERVICE_PORT:
		return memcmp(a, b, sizeof(uint16_t)) == 0;
	case FIELD_NUMBER:
	case FIELD_WORD:
	case FIELD_CHOICE:
		return memcmp(a, b, sizeof(uint32_t)) == 0;
	case FIELD_SIZE:
		return memcmp(a, b, sizeof(uint64_t)) == 0;
	case FIELD_TEXTS:
	case FIELD_TEXT_OR_TEXTS:
		return same_texts(a, b);
	case FIELD_VARIABLES:
		return same_map(map_of_variables(a), map_of_variables(b));
	case FIELD_DEPENDENCIES:
		return same_map(map_of_dependencies(a), map_of_dependencies(b));
	case FIELD_RULE:
		return same_rule(a, b);
	case FIELD_RECORD:
		return same_record(field->record, *(const void *const *)a,
		                   *(const void *const *)b);
	case FIELD_SERVICES:
	case FIELD_ACTIONS:
	case FIELD_PROFILES:
	case FIELD_HINT:
	case FIELD_IGNORED:
		break;
	}
	return true;
}

static struct config_diff
diff_record(const struct record *record, const void *a, const void *b)
{
	struct config_diff diff = {.keys = json_array()};

	for (const struct field *field = record->fields; field->name != NULL;
	     field++) {
		if (same_field(field, a, b))
			continue;
		json_array_append_new(diff.keys, json_string(field->name));
		diff.restart |= !field->live;
		diff.guarded |= field->guarded;
	}
	return diff;
}

static bool
same_record(const struct record *record, const void *a, const void *b)
{
	if (a == NULL || b == NULL)
		return a == b;

	auto_config_diff struct config_diff diff = diff_record(record, a, b);

	return json_array_size(diff.keys) == 0;
}

void
config_diff_free(struct config_diff *diff)
{
	json_decref(diff->keys);
}

struct config_diff
config_diff_service(const struct service_config *a,
                    const struct service_config *b)
{
	static const struct service_config none;

	return diff_record(&service_record, a != NULL ? a : &none,
	                   b != NULL ? b : &none);
}

struct config_diff
config_diff_action(const struct action_config *a, const struct action_config *b)
{
	static const struct action_config none;

	return diff_record(&action_record, a != NULL ? a : &none,
	                   b != NULL ? b : &none);
}

struct config_diff
config_diff_top(const struct config *a, const struct config *b)
{
	return diff_record(&config_record, a, b);
}

json_t *
config_keep_guarded(struct config *config, const struct config *approved)
{
	json_t *kept = json_object();

	for (const struct field *field = config_record.fields;
	     field->name != NULL; field++) {
		if (!field->guarded || same_field(field, config, approved))
			continue;
		memcpy((char *)config + field->offset,
		       (const char *)approved + field->offset, sizeof(void *));
		json_object_set_new(kept, field->name, json_array());
	}
	return kept;
}
