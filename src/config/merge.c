/*
 * Where either tree has the wrong shape, the local one is passed on as it is,
 * and decoding says what is wrong with it.
 */
#include "atlas/project/names.h"
#include "config/fields.h"
#include "config/stages.h"

struct merge {
	struct report *report;
	const struct place *place;
	const struct node *base;
	const struct node *local;
};

static const struct node *merge_record(struct merge m,
                                       const struct record *record);

/* A copy of the base, with room for every local entry. */
static struct node *
copy_base(struct merge m)
{
	struct node *copy = arena_alloc(&m.report->arena, 1, sizeof(*copy));

	*copy = (struct node){.kind = m.local->kind,
	                      .position = m.base->position};
	copy->entries =
		arena_alloc(&m.report->arena, m.base->count + m.local->count,
	                    sizeof(*copy->entries));
	copy->count = m.base->kind == copy->kind ? m.base->count : 0;
	for (size_t i = 0; i < copy->count; i++)
		copy->entries[i] = m.base->entries[i];
	return copy;
}

static void
put(struct node *map, struct entry entry)
{
	struct entry *old = node_find(map, entry.key);

	*(old != NULL ? old : &map->entries[map->count++]) = entry;
}

/* The merge of one local entry with the base's of the same key. */
static struct merge
descend(struct merge m, const struct entry *entry, const struct place *place)
{
	static const struct node absent = {.kind = NODE_NULL};
	const struct entry *old = node_find(m.base, entry->key);

	return (struct merge){m.report, place,
	                      old != NULL ? old->value : &absent, entry->value};
}

static const struct node *
skip(struct merge m)
{
	report_warning(m.report, m.place, "skipped: it is not in " NAME_CONFIG);
	return m.base;
}

/* Anything less may be left over from a service that has been removed. */
static bool
is_new_service(const struct node *local)
{
	return local->kind == NODE_MAP &&
	       (node_find(local, "command") != NULL ||
	        node_find(local, "remote") != NULL);
}

static const struct node *
merge_services(struct merge m, const struct record *record)
{
	struct node *merged = copy_base(m);

	for (size_t i = 0; i < m.local->count; i++) {
		const struct entry *entry = &m.local->entries[i];
		struct entry *old = node_find(merged, entry->key);
		struct place *place = report_step(
			m.report, m.place, entry->position,
			old != NULL ? entry->key : report_name(entry->key));

		if (old != NULL)
			old->value =
				merge_record(descend(m, entry, place), record);
		else if (is_new_service(entry->value))
			put(merged, *entry);
		else
			report_warning(m.report, place,
			               "skipped: it is not in " NAME_CONFIG
			               ", and has no command");
	}
	return merged;
}

static const struct node *
merge_by_key(struct merge m)
{
	struct node *merged = copy_base(m);

	for (size_t i = 0; i < m.local->count; i++)
		put(merged, m.local->entries[i]);
	return merged;
}

/* An action is replaced once, so that a key used twice is still found out. */
static bool
replaces(const struct entry *local, const struct entry *old)
{
	const struct entry *a = node_find(local->value, "key");
	const struct entry *b = node_find(old->value, "key");

	return !old->position.local && a != NULL && b != NULL &&
	       a->value->text != NULL && b->value->text != NULL &&
	       strcmp(a->value->text, b->value->text) == 0;
}

static const struct node *
merge_actions(struct merge m)
{
	struct node *merged = copy_base(m);

	for (size_t i = 0; i < m.local->count; i++) {
		const struct entry *entry = &m.local->entries[i];
		size_t at = 0;

		while (at < merged->count &&
		       !replaces(entry, &merged->entries[at]))
			at++;
		merged->entries[at] = *entry;
		merged->count += at == merged->count;
	}
	return merged;
}

static const struct node *
merge_field(struct merge m, const struct field *field)
{
	enum node_kind kind =
		field->type == FIELD_ACTIONS ? NODE_LIST : NODE_MAP;

	if (field->override == OVERRIDE_REPLACES || m.local->kind != kind)
		return m.local;
	if (field->type == FIELD_SERVICES)
		return merge_services(m, field->record);
	if (field->type == FIELD_ACTIONS)
		return merge_actions(m);
	if (field->type == FIELD_PROFILES || field->type == FIELD_VARIABLES)
		return merge_by_key(m);
	return m.base->kind == NODE_NULL && !field->implied
	               ? skip(m)
	               : merge_record(m, field->record);
}

static const struct node *
merge_record(struct merge m, const struct record *record)
{
	if (m.local->kind == NODE_NULL)
		return m.base;
	if (m.local->kind != NODE_MAP) {
		report_error(m.report, m.place, "must be a map");
		return m.base;
	}

	struct node *merged = copy_base(m);
	for (size_t i = 0; i < m.local->count; i++) {
		struct entry entry = m.local->entries[i];
		struct place *place = report_step(m.report, m.place,
		                                  entry.position, entry.key);
		const struct field *field = field_find(record, place, m.report);

		if (field == NULL || entry.value->kind == NODE_NULL)
			continue;
		if (field->override == OVERRIDE_REFUSED) {
			report_error(m.report, place,
			             "unknown field (only " NAME_CONFIG
			             " can set it)");
			continue;
		}
		entry.value = merge_field(descend(m, &entry, place), field);
		if (!entry.value->position.local)
			entry.position = entry.value->position;
		put(merged, entry);
	}
	return merged;
}

const struct node *
config_merge(const struct node *base, const struct node *local,
             struct report *report)
{
	struct merge m = {report,
	                  report_step(report, NULL, local->position, NULL),
	                  base, local};

	return base->kind == NODE_MAP ? merge_record(m, &config_record) : base;
}
