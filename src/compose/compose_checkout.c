#include "compose/compose_checkout.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/io.h"
#include "atlas/base/subprocess.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "atlas/project/worktree.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>

struct separation {
	const json_t *order;
	const struct compose_model *model;
	const char *suffix; /* for this worktree's names; NULL in any other
	                       checkout */
	struct buf override;
};

static const struct compose_service *
publisher(const struct compose_model *model, int64_t port)
{
	for (size_t i = 0; port != 0 && i < model->service_count; i++)
		for (size_t j = 0; j < model->services[i].port_count; j++)
			if (model->services[i].ports[j].first <= port &&
			    port <= model->services[i].ports[j].last)
				return &model->services[i];
	return NULL;
}

/* The port that the files give a service: as written, or already shifted. */
static int64_t
published_port(const struct compose_model *model, const json_t *service)
{
	int64_t written = json_get_int(service, "written", 0);
	int64_t port = json_get_int(service, "port", 0);

	if (publisher(model, written) != NULL)
		return written;
	if (publisher(model, port) != NULL)
		return port;
	for (size_t i = 0; written == 0 && i < model->service_count; i++)
		if (strcmp(model->services[i].name,
		           json_get_text(service, "name")) == 0 &&
		    model->services[i].port_count > 0)
			return model->services[i].ports[0].first;
	return 0;
}

bool
compose_checkout_serves(const struct compose_model *model,
                        const struct compose_service *container,
                        const json_t *service)
{
	const struct compose_service *found =
		publisher(model, published_port(model, service));

	return found != NULL ? found == container
	                     : strcmp(container->name,
	                              json_get_text(service, "name")) == 0;
}

/* In a project of its own, every published port would meet the other's. */
static int64_t
distance_to_move(const struct separation *s, const struct compose_port *port)
{
	int64_t offset = json_get_int(s->order, "offset", 0);
	json_t *service;
	size_t index;

	if (port->first == 0)
		return 0;
	json_array_foreach(json_object_get(s->order, "services"), index,
	                   service) {
		int64_t published = published_port(s->model, service);

		if (port->first <= published && published <= port->last)
			return json_get_int(service, "port", 0) - published;
	}
	if (s->suffix == NULL || offset == 0)
		return 0;
	printf("atlas: port %u is published as %jd. No service in " NAME_CONFIG
	       " has it, so variables that name it still reach the other "
	       "checkout.\n",
	       port->first, (intmax_t)(port->first + offset));
	return offset;
}

/* JSON strings are YAML too. */
PRINTF_LIKE(2)
static void
put_string(struct buf *out, const char *format, ...)
{
	auto_buf struct buf text = {0};

	buf_add_formatted(&text, format);
	json_write_string(out, buf_span(&text));
}

static void
override_service(struct separation *s, const struct compose_service *service)
{
	auto_buf struct buf ports = {0};
	bool moved = false,
	     renamed = s->suffix != NULL && service->container_name != NULL;

	for (size_t i = 0; i < service->port_count; i++) {
		const struct compose_port *port = &service->ports[i];
		intmax_t distance = distance_to_move(s, port);

		moved |= distance != 0;
		buf_puts(&ports, "\n      - ");
		if (port->first == 0)
			put_string(&ports, "%s", port->after);
		else if (port->first == port->last)
			put_string(&ports, "%s%jd%s", port->before,
			           port->first + distance, port->after);
		else
			put_string(&ports, "%s%jd-%jd%s", port->before,
			           port->first + distance,
			           port->last + distance, port->after);
	}
	if (!moved && !renamed)
		return;
	buf_puts(&s->override, s->override.len == 0 ? "services:\n  " : "  ");
	put_string(&s->override, "%s", service->name);
	buf_puts(&s->override, ":");
	if (moved)
		buf_printf(&s->override, "\n    ports: !override%s",
		           buf_string(&ports));
	if (renamed) {
		buf_puts(&s->override, "\n    container_name: ");
		put_string(&s->override, "%s-%s", service->container_name,
		           s->suffix);
	}
	buf_puts(&s->override, "\n");
}

/* Two databases on one volume would corrupt it. */
static void
override_resources(struct separation *s)
{
	const char *section = NULL;

	for (size_t i = 0; s->suffix != NULL && i < s->model->resource_count;
	     i++) {
		const struct compose_resource *resource =
			&s->model->resources[i];
		auto_free char *by_project = xasprintf(
			"%s_%s", s->model->name != NULL ? s->model->name : "",
			resource->key);

		if (strcmp(resource->name, by_project) == 0)
			continue;
		if (resource->section != section)
			buf_printf(&s->override, "%s:\n",
			           section = resource->section);
		buf_puts(&s->override, "  ");
		put_string(&s->override, "%s", resource->key);
		buf_puts(&s->override, ":\n    name: ");
		put_string(&s->override, "%s-%s", resource->name, s->suffix);
		buf_puts(&s->override, "\n");
	}
}

/* As Compose makes a project's name from a directory's. */
static char *
normal_name(const char *path)
{
	struct buf name = {0};

	for (const char *at = strrchr(path, '/') + 1; *at != '\0'; at++)
		if (ascii_is(*at, name.len > 0 ? ASCII_IDENT | ASCII_DASH
		                               : ASCII_ALNUM))
			buf_putc(&name, ascii_lower(*at));
	return buf_take(&name);
}

/* The directory of the first file is the project's. */
static char *
project_dir(const json_t *order)
{
	auto_free char *file = xstrdup(json_string_value(
		json_array_get(json_object_get(order, "files"), 0)));

	return realpath(dirname(file), NULL);
}

static char *
project_name(const struct compose_model *model, const json_t *order)
{
	auto_free char *dir = project_dir(order);

	return model->name != NULL ? xstrdup(model->name)
	                           : normal_name(dir != NULL ? dir : "/");
}

/* The project's name in the main checkout, or NULL if it has none there. */
static char *
main_project_name(const struct container_engine *engine,
                  const struct project *project,
                  const struct worktree *worktree, const json_t *order)
{
	auto_free char *there =
		xasprintf("%s/..%s", worktree->common_dir,
	                  project->root + strlen(worktree->top));
	json_auto_t *words =
		json_pack("[sss]", "env", "-u", "COMPOSE_PROJECT_NAME");
	auto_compose_model struct compose_model model = {0};
	auto_error struct error err = {0};
	auto_buf struct buf yaml = {0};
	char *name = NULL;

	json_array_extend(words, engine->compose);
	if (chdir(there) == 0 &&
	    subprocess_ask(words, WORDS("config"), CONTAINER_ANSWER_S, &yaml,
	                   &err) &&
	    compose_model_parse(&model, buf_span(&yaml), &err))
		name = project_name(&model, order);
	if (fchdir(project->fd) < 0)
		fatal("cannot return to %s", project->root);
	return name;
}

/*
 * A name that is already the worktree's own stays, and so do its volumes. Git
 * numbers the ids of worktrees whose directories have the same name.
 */
static bool
is_own_name(const char *name, const char *main_name,
            const struct worktree *worktree, const char *id)
{
	auto_free char *by_dir = normal_name(worktree->top);

	if (main_name != NULL && strcmp(name, main_name) == 0)
		return false;
	if (strcmp(name, by_dir) != 0)
		return main_name != NULL;
	return !span_starts(span_of(id), by_dir) ||
	       id[strlen(by_dir)] == '\0' ||
	       !ascii_all(span_of(id + strlen(by_dir)), ASCII_DIGIT);
}

static void
name_project(struct container_engine *engine, const struct project *project,
             const struct worktree *worktree, const struct separation *s)
{
	auto_free char *name = project_name(s->model, s->order);
	auto_free char *main_name =
		main_project_name(engine, project, worktree, s->order);
	auto_free char *own = xasprintf("%s-%s", name, s->suffix);

	if (is_own_name(name, main_name, worktree, s->suffix)) {
		words_add(engine->compose, WORDS("-p", name));
		return;
	}
	printf("atlas: this worktree's Compose project is %s. The containers "
	       "and "
	       "volumes of %s are left as they are.\n",
	       own, name);
	words_add(engine->compose, WORDS("-p", own));
}

/* Moving the ports of another checkout's containers would break its stack. */
static bool
check_unshared(const struct container_engine *engine, const json_t *order,
               struct error *err)
{
	json_auto_t *containers = container_engine_inspect(engine, err);
	auto_free char *here = project_dir(order);
	json_t *container;
	size_t index;

	json_array_foreach(containers, index, container) {
		auto_free char *there = realpath(
			container_label(container, "project.working_dir"),
			NULL);

		if (here != NULL && there != NULL && strcmp(here, there) != 0)
			return error_set(
				err,
				"the Compose project %s is that of %s; set "
				"COMPOSE_PROJECT_NAME for this checkout",
				container_label(container, "project"), there);
	}
	return true;
}

static bool
shifts_ports(const json_t *order)
{
	json_t *service;
	size_t index;

	json_array_foreach(json_object_get(order, "services"), index, service)
		if (json_get_int(service, "written", 0) == 0 &&
		    json_get_int(service, "port", 0) != 0)
			return true;
	return json_get_int(order, "offset", 0) != 0;
}

bool
compose_checkout_separate(struct container_engine *engine,
                          const struct project *project, const json_t *order,
                          const struct compose_model *model, struct error *err)
{
	if (!shifts_ports(order))
		return true;

	auto_worktree struct worktree worktree = worktree_find(project->root);
	auto_free char *id = worktree.common_dir != NULL
	                             ? normal_name(worktree.git_dir)
	                             : NULL;
	struct separation s = {.order = order, .model = model, .suffix = id};

	if (id != NULL)
		name_project(engine, project, &worktree, &s);
	for (size_t i = 0; i < model->service_count; i++)
		override_service(&s, &model->services[i]);
	override_resources(&s);

	auto_buf struct buf override = s.override;

	if (override.len == 0)
		return true;
	if (id == NULL && !check_unshared(engine, order, err))
		return false;
	words_add(engine->compose,
	          WORDS("-f", NAME_LOGS "/" NAME_COMPOSE_OVERRIDE));
	return files_save_in_logs(project, NAME_COMPOSE_OVERRIDE,
	                          buf_span(&override), err);
}
