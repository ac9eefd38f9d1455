/*
 * A Compose file as infra. Many also build and run the project itself, which
 * must not then run twice: of those, only the backing services are taken.
 */
#include "atlas/base/ascii.h"
#include "atlas/config/compose_files.h"
#include "atlas/config/import.h"
#include "config/import/importers.h"

#define STORES                                                           \
	"postgres|postgis|pgvector|timescale|mysql|mariadb|mongo|redis|" \
	"valkey|dragonfly|keydb|"                                        \
	"rabbitmq|clickhouse|cockroach|mssql|cassandra|neo4j|memcached"
#define HELPERS                                                               \
	"elasticsearch|opensearch|meilisearch|typesense|qdrant|minio|rustfs|" \
	"localstack|azurite|"                                                 \
	"kafka|redpanda|zookeeper|nats|mailpit|mailhog|mailcatcher|maildev|"  \
	"inbucket|smtp4dev|"                                                  \
	"keycloak|dynamodb|temporal|pgbouncer"
#define VIEWERS                                                      \
	"admin|express|commander|insight|exporter|backup|[-_]ui\\b|" \
	"dashboards|http"
#define APP_NAME                                                               \
	"(?:^|[_-])(?:app|web|api|server|backend|frontend|worker|nginx|proxy)" \
	"$"
#define PORT_MAPPING "\\A(?:[\\d.]+:|\\[[\\w:]*\\]:)?(\\d+):\\d+(?:/tcp)?\\z"

const char *const import_compose_files[] = {
	"compose.dev.yaml",
	"compose.dev.yml",
	"docker-compose.dev.yml",
	"docker-compose.dev.yaml",
	"docker-compose-dev.yml",
	"docker-compose.development.yml",
	"docker-compose.local.yml",
	"compose.yaml",
	"compose.yml",
	"docker-compose.yml",
	"docker-compose.yaml",
	"docker/compose.yaml",
	"docker/compose.yml",
	"docker/docker-compose.yml",
	NULL,
};

/* Replaces ${NAME} and ${NAME:-default} as Compose would, by .env. */
static const char *
interpolate(struct draft *draft, const char *text)
{
	auto_buf struct buf out = {0};
	struct span rest = span_of(text), reference;

	for (const char *from = text;; from = rest.data) {
		if (!text_next(&rest, "\\$\\{[^}]{1,200}\\}|\\$\\w+",
		               &reference) ||
		    out.len > UINT8_MAX)
			return draft_printf(draft, "%s%s", buf_string(&out),
			                    from);

		const char *whole = draft_text(draft, reference);
		const char *value = draft_dotenv(
			draft, ".env",
			draft_text(draft, text_find(whole, "\\w+")));

		buf_add(&out, span_between(from, reference.data));
		buf_add(&out, value != NULL && value[0] != '\0'
		                      ? span_of(value)
		                      : text_find(whole, "-(.*)\\}"));
	}
}

/* The first TCP port that it publishes under a fixed number, or 0. */
static uint16_t
published_port(struct draft *draft, const json_t *service)
{
	const json_t *item;
	size_t index;

	json_array_foreach(json_object_get(service, "ports"), index, item) {
		uint16_t port = text_port(
			json_is_string(item)
				? text_find(
					  interpolate(draft,
		                                      json_string_value(item)),
					  PORT_MAPPING)
				: span_of(interpolate(
					  draft,
					  json_get_text(item, "published"))));

		if (port != 0 &&
		    strcmp(json_get_text(item, "protocol"), "udp") != 0)
			return port;
	}
	return 0;
}

/* What it runs: its image, or else its name. */
static bool
is_one_of(const char *name, const json_t *service, const char *pattern)
{
	const char *image = json_get_string(service, "image");

	if (image != NULL && !text_has(image, "\\$"))
		name = image;
	return text_has(name, pattern) && !text_has(name, VIEWERS);
}

static bool
is_store(const char *name, const json_t *service)
{
	return is_one_of(name, service, STORES "|\\A(?:db|database)\\z");
}

/* "up" also starts what a service depends on, so all of that must qualify. */
static bool
is_backing(const json_t *services, const char *name, int depth)
{
	const json_t *service = json_object_get(services, name);
	json_t *needs = json_object_get(service, "depends_on"), *item;
	bool backing =
		depth < 4 &&
		json_object_size(needs) + json_array_size(needs) < 8 &&
		(is_store(name, service) || is_one_of(name, service, HELPERS));
	const char *other;
	size_t index;

	json_object_foreach(needs, other, item)
		backing = backing && is_backing(services, other, depth + 1);
	json_array_foreach(needs, index, item)
		backing = backing && json_is_string(item) &&
		          is_backing(services, json_string_value(item),
		                     depth + 1);
	return backing;
}

/* The services of a file and its override; NULL if it cannot stand alone. */
static json_t *
read_services(struct draft *draft, const char *path)
{
	const struct infra_config infra = {.compose_files = {&path, 1}};
	auto_compose_files struct compose_files files =
		compose_files_find(draft->project->fd, &infra);
	json_t *services = draft_keep(draft, json_object()), *service;
	const char *name;

	for (size_t i = 0; i < files.given.count; i++)
		json_object_update_recursive(
			services,
			json_object_get(
				draft_read_yaml(
					draft, "",
					draft_path(draft, "",
		                                   files.given.items[i])),
				"services"));
	json_object_foreach(services, name, service)
		if (json_object_get(service, "image") == NULL &&
		    json_object_get(service, "build") == NULL &&
		    json_object_get(service, "extends") == NULL)
			return NULL;
	return services;
}

static void
wait_for_stores(struct draft *draft)
{
	for (size_t i = 0; i < draft->service_count; i++) {
		struct draft_service *service = draft->services[i];
		bool builds_pages = text_has(
			service->server,
			"^(?:vite|webpack|angular|react|storybook|site)$");

		for (size_t j = 0; j < draft->service_count; j++)
			if (draft->services[j]->is_store &&
			    service->command != NULL && !builds_pages &&
			    !text_has(service->runs,
			              "\\b(?:tsc|tsup|tailwindcss|esbuild|sass|"
			              "turbo)\\b"))
				draft_set_in(service, "depends_on",
				             draft->services[j]->name,
				             json_string("healthy"));
	}
}

static void
remark_on_host(struct draft *draft, const char *name)
{
	const char *env = draft_peek(draft, "", ".env");

	if (ascii_all(span_of(name), ASCII_IDENT | ASCII_DASH) &&
	    strlen(name) < UINT8_MAX &&
	    text_has(env,
	             draft_printf(draft,
	                          "(?:HOST|SERVER)=[\"']?%s\\b(?![.-])|@%s[:/]",
	                          name, name)))
		draft_remark(
			draft, REMARK_FOUND,
			"the host name %s in .env, which only containers know; "
			"change it to 127.0.0.1",
			name);
}

/* A file for development may hold nothing but what the project needs around it.
 */
static bool
is_all_backing(const char *path, json_t *services)
{
	bool backing = text_has(path, "dev|local");
	const char *name;
	json_t *service;

	json_object_foreach(services, name, service) {
		auto_free char *volumes =
			json_dumps(json_object_get(service, "volumes"), 0);

		backing &= json_object_get(service, "build") == NULL &&
		           json_object_get(service, "extends") == NULL &&
		           json_object_get(service, "working_dir") == NULL &&
		           !text_has(name, APP_NAME) &&
		           !text_has(volumes, "\"\\./?[:\"]");
	}
	return backing;
}

/* With whole, Compose runs the project, as nothing else does. */
static bool
take_file(struct draft *draft, const char *path, bool whole)
{
	json_t *services = read_services(draft, path), *service;
	json_auto_t *taken = json_array();
	auto_buf struct buf left = {0};
	bool all = whole || is_all_backing(path, services);
	const char *name;

	/* The project may well run without it. */
	if (draft->failure.text != NULL) {
		draft_remark(draft, REMARK_SKIPPED, "%s", draft->failure.text);
		error_clear(&draft->failure);
		return false;
	}
	json_object_foreach(services, name, service) {
		uint16_t port = published_port(draft, service);

		if (json_object_get(service, "profiles") != NULL ||
		    name[0] == '-')
			continue;
		if (!all && (port == 0 || !is_backing(services, name, 0))) {
			buf_join(&left, ", ", name);
			continue;
		}
		json_array_append_new(taken, json_string(name));
		if (port != 0)
			draft_add(draft,
			          (struct draft_service){
					  .name = name,
					  .port = port,
					  .is_store = is_store(name, service)});
		if (!whole)
			remark_on_host(draft, name);
	}
	if (json_array_size(taken) == 0) {
		draft_remark(draft, REMARK_SKIPPED,
		             services == NULL
		                     ? "%s: it only adds to another file"
		                     : "%s: it publishes the port of no "
		                       "database or the like",
		             path);
		return false;
	}
	json_object_set_new(draft->top, "infra",
	                    json_pack("{s:s, s:O*}", "compose_file", path,
	                              "services", left.len > 0 ? taken : NULL));
	draft_remark(draft, REMARK_FOUND, "%s, for infra", path);
	if (left.len > 0)
		draft_remark(
			draft, REMARK_SKIPPED,
			"%s in %s: the project itself runs outside containers, "
			"and "
			"needs only databases and the like that publish a port",
			buf_string(&left), path);
	return true;
}

void
import_compose(struct draft *draft)
{
	bool by_service =
		draft_runs(draft, "\\b(?:docker|podman)[ -]compose\\b");

	for (const char *const *path = import_compose_files; *path != NULL;
	     path++) {
		if (draft->failure.text != NULL ||
		    !draft_exists(draft, "", *path))
			continue;
		if (by_service) {
			draft_remark(draft, REMARK_SKIPPED,
			             "%s: a service runs Compose itself",
			             *path);
		} else if (take_file(draft, *path,
		                     draft_started(draft) == 0 &&
		                             draft->doubt == NULL)) {
			wait_for_stores(draft);
			return;
		}
	}
}
