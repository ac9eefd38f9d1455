/* atlas-compose: see atlas/project/compose_order.h. */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/subprocess.h"
#include "atlas/project/compose_order.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "compose/compose_checkout.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#define UP_RETRY_MS 2000
#define HEALTH_POLL_MS 500
#define DOTENV_MAX_BYTES (1 << 20)

/* Compose cannot parse a .env with ${api.port}; it gets our values instead. */
static void
add_files(struct container_engine *engine, const json_t *files)
{
	const char *first = json_string_value(json_array_get(files, 0));
	auto_free char *dotenv =
		xasprintf("%.*s.env", (int)(basename(first) - first), first);
	auto_buf struct buf text = {0};
	json_t *file;
	size_t index;

	json_array_foreach(files, index, file)
		words_add(engine->compose,
		          WORDS("-f", json_string_value(file)));
	if (io_read_file(AT_FDCWD, dotenv, DOTENV_MAX_BYTES, &text) &&
	    strstr(buf_string(&text), ".port}") != NULL)
		words_add(engine->compose, WORDS("--env-file", "/dev/null"));
}

static const struct compose_service *
service_of(const struct compose_model *model, const json_t *container)
{
	if (strcmp(container_label(container, "oneoff"), "True") == 0)
		return NULL;
	for (size_t i = 0; i < model->service_count; i++)
		if (strcmp(model->services[i].name,
		           container_label(container, "service")) == 0)
			return &model->services[i];
	return NULL;
}

/* The engine's own limits on a health check bound this wait. */
static json_t *
await_health(const struct container_engine *engine,
             const struct compose_model *model, struct error *err)
{
	for (bool said = false;; said = true) {
		json_auto_t *containers = container_engine_inspect(engine, err);
		auto_buf struct buf starting = {0};
		json_t *container;
		size_t index;

		json_array_foreach(containers, index, container)
			if (service_of(model, container) != NULL &&
			    container_is_starting(container))
				buf_join(&starting, ", ",
				         container_label(container, "service"));
		if (starting.len == 0)
			return steal(&containers);
		if (!said)
			printf("atlas: waiting for the health checks of %s\n",
			       buf_string(&starting));
		poll(NULL, 0, HEALTH_POLL_MS);
	}
}

static json_t *
describe(const json_t *container, const struct compose_model *model,
         const json_t *order)
{
	const struct compose_service *of = service_of(model, container);
	const char *name = json_get_text(container, "Name");
	auto_free char *problem = container_problem(container);
	json_t *served = json_array(), *service;
	size_t index;

	json_array_foreach(json_object_get(order, "services"), index, service)
		if (compose_checkout_serves(model, of, service))
			json_array_append(served,
			                  json_object_get(service, "name"));
	return json_pack("{ss ss so ss?}", "name", of->name, "id",
	                 name + (name[0] == '/'), "services", served, "problem",
	                 problem);
}

static bool
start(const struct container_engine *engine, json_t *only, struct error *err)
{
	json_auto_t *words = json_copy(engine->compose);

	words_add(words, WORDS("up", "-d"));
	if (json_array_size(only) > 0)
		words_add(words, WORDS("--"));
	json_array_extend(words, only);
	if (subprocess_show(words, WORDS(NULL), err))
		return true;
	poll(NULL, 0, UP_RETRY_MS);
	return subprocess_show(words, WORDS(NULL), err) ||
	       error_set(err, "%s compose failed: %s", engine->program,
	                 err->text);
}

/* Containers are described even if "up" fails: their output may say why. */
static bool
up(struct container_engine *engine, const struct project *project,
   const json_t *order, json_t *described, struct error *err)
{
	auto_compose_model struct compose_model model = {0};
	auto_error struct error unseen = {0};
	auto_buf struct buf yaml = {0};
	json_t *container;
	size_t index;

	if (!container_engine_open(engine, json_get_string(order, "engine"),
	                           err))
		return false;
	add_files(engine, json_object_get(order, "files"));
	if (!subprocess_ask(engine->compose, WORDS("config"),
	                    CONTAINER_ANSWER_S, &yaml, err))
		return error_set(err, "%s compose failed: %s", engine->program,
		                 err->text);
	if (!compose_model_parse(&model, buf_span(&yaml), &unseen))
		printf("atlas: cannot read Compose's configuration: %s\n",
		       unseen.text);
	if (!compose_checkout_separate(engine, project, order, &model, err))
		return false;

	bool started = start(engine, json_object_get(order, "only"), err);
	json_auto_t *containers = await_health(engine, &model, &unseen);

	if (containers == NULL)
		printf("atlas: cannot see the containers' health or output: "
		       "%s\n",
		       unseen.text);
	json_array_foreach(containers, index, container)
		if (service_of(&model, container) != NULL)
			json_array_append_new(
				described, describe(container, &model, order));
	return started;
}

static int
run_order(const json_t *order)
{
	auto_error struct error err = {0};
	auto_project struct project *project = project_find(".", &err);
	auto_free char *since = container_time_now();
	struct container_engine engine = {0};
	auto_buf struct buf text = {0};
	json_t *containers = json_array();
	bool ok = project != NULL &&
	          up(&engine, project, order, containers, &err);
	json_auto_t *result =
		json_pack("{ss? ss so so}", "engine", engine.program, "since",
	                  since, "error", json_from_text(ok ? NULL : err.text),
	                  "containers", containers);

	json_decref(engine.compose);
	json_write(&text, result, JSON_COMPACT);
	if (project == NULL ||
	    !files_save_in_logs(project, NAME_INFRA, buf_span(&text), &err) ||
	    !ok) {
		printf("atlas: error: %s\n", err.text);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	json_init();
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc == 5 && strcmp(argv[1], "logs") == 0)
		container_follow(argv[2], argv[3], argv[4]);
	if (argc == 4 && strcmp(argv[1], "wait") == 0) {
		container_await(argv[2], argv[3]);
		return EXIT_SUCCESS;
	}

	json_auto_t *order = argc == 3 && strcmp(argv[1], "up") == 0
	                             ? json_loads(argv[2], 0, NULL)
	                             : NULL;

	if (json_is_string(json_array_get(json_object_get(order, "files"), 0)))
		return run_order(order);
	fputs(COMPOSE_HELPER ": only " PROGRAM " dev runs this\n", stderr);
	return 2;
}
