#include "atlas/config/compose_model.h"
#include "atlas/base/alloc.h"
#include "config/document.h"

void
compose_model_free(struct compose_model *model)
{
	free(model->resources);
	arena_free(&model->arena);
	*model = (struct compose_model){0};
}

static const struct node *
member(const struct node *map, const char *key)
{
	static const struct node absent = {.kind = NODE_NULL};
	const struct entry *entry = node_find(map, key);

	return entry != NULL ? entry->value : &absent;
}

static const char *
text_in(const struct node *map, const char *key, const char *absent)
{
	const struct node *node = member(map, key);

	return node->kind == NODE_TEXT ? node->text : absent;
}

static const char *
short_syntax(struct compose_model *model, const struct node *port)
{
	const char *ip = text_in(port, "host_ip", "");
	const char *published = text_in(port, "published", "");
	bool bare_v6 = strchr(ip, ':') != NULL && ip[0] != '[';

	if (port->kind == NODE_TEXT)
		return port->text;
	return arena_printf(
		&model->arena, "%s%s%s%s%s%s%s/%s", bare_v6 ? "[" : "", ip,
		bare_v6 ? "]" : "", ip[0] != '\0' ? ":" : "", published,
		ip[0] != '\0' || published[0] != '\0' ? ":" : "",
		text_in(port, "target", ""), text_in(port, "protocol", "tcp"));
}

/* [[ADDRESS:]PUBLISHED:]TARGET[/PROTOCOL], where a port may be a range. */
static struct compose_port
parse_port(struct compose_model *model, const char *text)
{
	struct compose_port unpublished = {.before = "", .after = text};
	const char *target = strrchr(text, ':');

	if (target == NULL)
		return unpublished;

	const char *colon = memrchr(text, ':', (size_t)(target - text));
	const char *start = colon != NULL ? colon + 1 : text;
	struct span high = span_between(start, target), low;
	uint64_t first, last;

	if (!span_split(&high, '-', &low) || !span_to_u64(low, &first) ||
	    !span_to_u64(high.len > 0 ? high : low, &last) || first == 0 ||
	    first > last || last > UINT16_MAX)
		return unpublished;
	return (struct compose_port){
		arena_text(&model->arena, span_between(text, start)),
		(uint16_t)first, (uint16_t)last, target};
}

static void
add_service(struct compose_model *model, const struct entry *entry)
{
	const struct node *ports = member(entry->value, "ports");
	struct compose_service *service =
		&model->services[model->service_count++];

	*service = (struct compose_service){
		.name = entry->key,
		.container_name = text_in(entry->value, "container_name", NULL),
		.ports = arena_alloc(&model->arena, ports->count,
	                             sizeof(*service->ports)),
		.port_count = ports->count,
	};
	for (size_t i = 0; i < ports->count; i++)
		service->ports[i] = parse_port(
			model, short_syntax(model, ports->entries[i].value));
}

static void
add_resources(struct compose_model *model, const struct node *root,
              const char *section)
{
	const struct node *map = member(root, section);

	for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i++) {
		const struct node *value = map->entries[i].value;
		const char *name = text_in(value, "name", NULL);

		if (name != NULL &&
		    (node_find(value, "external") == NULL ||
		     strcmp(text_in(value, "external", ""), "false") == 0))
			*array_push(model->resources, model->resource_count) =
				(struct compose_resource){
					section, map->entries[i].key, name};
	}
}

bool
compose_model_parse(struct compose_model *model, struct span yaml,
                    struct error *err)
{
	auto_report struct report report = {0};
	const struct node *root =
		document_parse(yaml, false, &model->arena, &report);

	if (root == NULL || member(root, "services")->kind != NODE_MAP)
		return error_set(err, "it is not YAML with a map of services");

	const struct node *services = member(root, "services");

	model->name = text_in(root, "name", NULL);
	model->services = arena_alloc(&model->arena, services->count,
	                              sizeof(*model->services));
	for (size_t i = 0; i < services->count; i++)
		add_service(model, &services->entries[i]);
	add_resources(model, root, "volumes");
	add_resources(model, root, "networks");
	return true;
}
