#include "atlas/config/config.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/config/import.h"
#include "atlas/project/names.h"
#include "config/fields.h"
#include "config/stages.h"

#include <signal.h>
#include <strings.h>

void
config_free(struct config **config)
{
	if (*config != NULL)
		arena_free(&(*config)->arena);
	free(steal(config));
}

/* Spells out what one value implies for another. */
static void
complete(struct config *config, struct service_config *service)
{
	struct ready_config *ready = service->ready;

	if (ready != NULL && ready->http != NULL && ready->http[0] == '/')
		ready->http =
			arena_printf(&config->arena, "http://127.0.0.1:%u%s",
		                     service->port, ready->http);
	if (service->remote != NULL && service->restart == RESTART_NO)
		service->restart = RESTART_ALWAYS;
	for (size_t i = 0; i < service->depends_on.count; i++) {
		struct dependency dependency = service->depends_on.items[i];

		if (dependency.condition == CONDITION_COMPLETED)
			config->services[dependency.index].oneshot = true;
	}
}

static void
build(struct config *config, const struct node *base, const struct node *local,
      const struct port_plan *ports, struct report *report)
{
	/* An override must not hide a mistake that everyone else would meet. */
	if (local->kind != NODE_NULL) {
		struct config alone = {0};

		config_decode(&alone, base, report);
		arena_free(&alone.arena);
		report->origins = NULL;
	}
	config_decode(config, config_merge(base, local, report), report);
	config_check(config, report);
	config_resolve_ports(
		config, ports != NULL ? ports : &(struct port_plan){0}, report);
	config_order(config, report);
}

struct config *
config_parse(struct span base, struct span local, const struct port_plan *ports,
             struct error *err)
{
	auto_config struct config *config = xcalloc(1, sizeof(*config));
	auto_report struct report report = {0};
	const struct node *base_root =
		document_parse(base, false, &config->arena, &report);
	const struct node *local_root =
		document_parse(local, true, &config->arena, &report);

	if (base_root != NULL && local_root != NULL)
		build(config, base_root, local_root, ports, &report);
	if (!report_verdict(&report, err))
		return NULL;
	for (size_t i = 0; i < config->service_count; i++)
		complete(config, &config->services[i]);
	config->infra_is_local = node_find(local_root, "infra") != NULL;
	config->warnings = report_warnings(&report, &config->arena);
	return steal(&config);
}

static bool
read_file(const struct project *project, enum project_file file,
          const char *name, struct buf *out, struct error *err)
{
	auto_close int fd = project_open(project, file, NULL, NULL, err);

	if (fd < 0)
		return false;
	if (io_read_all(fd, CONFIG_MAX_BYTES, out))
		return true;
	if (errno == EFBIG)
		return error_set(err, "%s is larger than %d MiB", name,
		                 CONFIG_MAX_BYTES >> 20);
	return error_sys(err, "cannot read %s", name);
}

/* The stack that atlas init would write down, if there is no doubt about it. */
static bool
infer(const struct project *project, struct import *import, struct error *err)
{
	if (!import_project(project, import, err))
		return false;
	if (import->doubt == NULL)
		return true;
	error_set(err,
	          NAME_CONFIG " not found in %s, and %s; '" PROGRAM
	                      " init' writes one to edit",
	          project->root, import->doubt);
	err->code = ENOENT;
	return false;
}

static bool
read_stand_in(const struct project *project, struct import *import,
              struct error *err)
{
	if (read_file(project, FILE_INFERRED, NAME_INFERRED, &import->yaml,
	              err))
		return true;
	error_set(err,
	          NAME_CONFIG " not found in %s; '" PROGRAM " init' writes one",
	          project->root);
	err->code = ENOENT;
	return false;
}

static void
note_inference(struct config *config, const struct import *import)
{
	struct text_list *inputs = &config->inferred_from;
	const char *path;
	json_t *unused;

	config->inferred = arena_text(&config->arena, buf_span(&import->yaml));
	inputs->items =
		arena_alloc(&config->arena, json_object_size(import->inputs),
	                    sizeof(*inputs->items));
	json_object_foreach(import->inputs, path, unused)
		inputs->items[inputs->count++] =
			arena_text(&config->arena, span_of(path));
}

static struct config *
load(const struct project *project, const struct port_plan *ports, bool afresh,
     struct error *err)
{
	auto_buf struct buf base = {0}, local = {0};
	auto_import struct import import = {0};
	bool written = read_file(project, FILE_CONFIG, NAME_CONFIG, &base, err);

	if (!written &&
	    (err->code != ENOENT ||
	     !(afresh ? infer : read_stand_in)(project, &import, err)))
		return NULL;
	if (!read_file(project, FILE_LOCAL_CONFIG, NAME_LOCAL_CONFIG, &local,
	               err) &&
	    err->code != ENOENT)
		return NULL;
	error_clear(err);

	struct config *config =
		config_parse(buf_span(written ? &base : &import.yaml),
	                     buf_span(&local), ports, err);

	if (config != NULL && !written)
		note_inference(config, &import);
	return config;
}

struct config *
config_load(const struct project *project, struct error *err)
{
	auto_port_plan struct port_plan ports = port_plan_load(project);

	return load(project, &ports, false, err);
}

struct config *
config_load_afresh(const struct project *project, const struct port_plan *ports,
                   struct error *err)
{
	auto_port_plan struct port_plan recorded =
		ports == NULL ? port_plan_load(project) : (struct port_plan){0};

	return load(project, ports != NULL ? ports : &recorded, true, err);
}

bool
config_exists(const struct project *project)
{
	auto_error struct error err = {0};
	auto_config struct config *config =
		config_load_afresh(project, NULL, &err);

	return config != NULL || err.code != ENOENT;
}

const struct service_config *
config_service(const struct config *config, const char *name)
{
	for (size_t low = 0, high = config->by_name.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		const struct service_config *service =
			&config->services[config->by_name.items[middle]];
		int order = strcmp(name, service->name);

		if (order == 0)
			return service;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

const struct profile_config *
config_profile(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->profile_count; i++)
		if (strcmp(config->profiles[i].name, name) == 0)
			return &config->profiles[i];
	return NULL;
}

/* The checks call this too, while a key or label may still be missing. */
const struct action_config *
config_action(const struct config *config, const char *key_or_label)
{
	const struct action_config *labelled = NULL;

	for (size_t i = 0; i < config->action_count; i++) {
		const struct action_config *action = &config->actions[i];

		if (action->key != NULL &&
		    strcmp(action->key, key_or_label) == 0)
			return action;
		if (labelled == NULL && action->label != NULL &&
		    strcasecmp(action->label, key_or_label) == 0)
			labelled = action;
	}
	return labelled;
}

int
config_signal(const char *name)
{
	uint64_t number = 0;

	if (span_to_u64(span_of(name), &number))
		return number <= SIGSYS ? (int)number : 0;
	if (strncasecmp(name, "SIG", strlen("SIG")) == 0)
		name += strlen("SIG");
	for (int signal = SIGHUP; signal <= SIGSYS; signal++)
		if (strcasecmp(name, sigabbrev_np(signal)) == 0)
			return signal;
	return 0;
}

const char *
config_condition_name(enum condition condition)
{
	return condition_words[condition];
}
