#include "atlas/config/config.h"
#include "config/fields.h"
#include "config/values.h"

static json_t *record_schema(const struct record *record);

/* A plain scalar such as 7 or true is read as text. */
static json_t *
text_schema(void)
{
	return json_pack("{s[sss]}", "type", "string", "number", "boolean");
}

static json_t *
number_schema(uint32_t min, uint32_t max)
{
	return json_pack("{ss sI sI}", "type", "integer", "minimum",
	                 (json_int_t)min, "maximum", (json_int_t)max);
}

static json_t *
word_schema(const char *const *words)
{
	json_t *choices = json_array();

	for (; *words != NULL; words++)
		if (**words != '\0')
			json_array_append_new(choices, json_string(*words));
	return json_pack("{so}", "enum", choices);
}

/* These take over the references that they are given. */
static json_t *
list_of(json_t *item)
{
	return json_pack("{ss so}", "type", "array", "items", item);
}

static json_t *
map_of(json_t *value)
{
	return json_pack("{ss so}", "type", "object", "additionalProperties",
	                 value);
}

static json_t *
either(json_t *one, json_t *other)
{
	return json_pack("{s[oo]}", "anyOf", one, other);
}

static json_t *
or_null(json_t *schema)
{
	return either(schema, json_pack("{ss}", "type", "null"));
}

static json_t *
rule_schema(void)
{
	json_t *listed = map_of(or_null(list_of(text_schema())));

	json_object_update_new(listed, json_pack("{so si si}", "propertyNames",
	                                         word_schema(verdict_words),
	                                         "minProperties", 1,
	                                         "maxProperties", 1));
	return either(word_schema(verdict_words), listed);
}

static json_t *
type_schema(const struct field *field)
{
	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_REGEX:
		return text_schema();
	case FIELD_BOOL:
	case FIELD_CHOICE:
		return json_pack("{ss}", "type", "boolean");
	case FIELD_PORT:
		return number_schema(1, UINT16_MAX);
	case FIELD_SERVICE_PORT:
		return either(number_schema(1, UINT16_MAX),
		              json_pack("{ss}", "const", "auto"));
	case FIELD_NUMBER:
		return number_schema(field->min,
		                     field->max > 0 ? field->max : UINT32_MAX);
	case FIELD_SIZE:
		return json_pack("{s[ss] ss si}", "type", "string", "number",
		                 "pattern", VALUE_SIZE_PATTERN, "minimum", 1);
	case FIELD_WORD:
		return word_schema(field->words);
	case FIELD_TEXTS:
		return list_of(text_schema());
	case FIELD_TEXT_OR_TEXTS:
		return either(text_schema(), list_of(text_schema()));
	case FIELD_VARIABLES:
		return map_of(or_null(text_schema()));
	case FIELD_DEPENDENCIES:
		return either(list_of(text_schema()),
		              map_of(word_schema(condition_words)));
	case FIELD_RULE:
		return rule_schema();
	case FIELD_RECORD:
		return field->record->switchable
		               ? either(type_schema(field->record->fields),
		                        record_schema(field->record))
		               : record_schema(field->record);
	case FIELD_SERVICES:
		return or_null(map_of(or_null(record_schema(field->record))));
	case FIELD_ACTIONS:
		return list_of(record_schema(field->record));
	case FIELD_PROFILES:
		return map_of(or_null(list_of(text_schema())));
	case FIELD_HINT:
	case FIELD_IGNORED:
		break;
	}
	return NULL;
}

static json_t *
default_value(const struct field *field)
{
	if (field->fallback == NULL)
		return NULL;
	if (field->type == FIELD_BOOL || field->type == FIELD_NUMBER)
		return json_loads(field->fallback, JSON_DECODE_ANY, NULL);
	return json_string(field->fallback);
}

static json_t *
field_schema(const struct field *field)
{
	json_t *type = type_schema(field);

	if (type == NULL)
		return json_pack("{ss}", "description", "Accepted and ignored");

	json_t *schema = json_pack("{ss so*}", "description", field->help,
	                           "default", default_value(field));
	json_object_update_new(schema, field->required ? type : or_null(type));
	return schema;
}

static json_t *
record_schema(const struct record *record)
{
	json_t *properties = json_object(), *required = json_array();
	json_t *extensions =
		record->extensible
			? json_pack("{sb}", "^" FIELD_EXTENSION, true)
			: NULL;

	for (const struct field *field = record->fields; field->name != NULL;
	     field++) {
		json_object_set_new(properties, field->name,
		                    field_schema(field));
		if (field->required)
			json_array_append_new(required,
			                      json_string(field->name));
	}
	return json_pack("{ss so so so* sb}", "type", "object", "required",
	                 required, "properties", properties,
	                 "patternProperties", extensions,
	                 "additionalProperties", false);
}

json_t *
config_schema(void)
{
	json_t *schema = json_pack("{ss ss}", "$schema",
	                           "http://json-schema.org/draft-07/schema#",
	                           "title", "atlas.yaml");

	json_object_update_new(schema, record_schema(&config_record));
	return schema;
}
