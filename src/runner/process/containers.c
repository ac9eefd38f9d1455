#include "runner/process/containers.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/path.h"
#include "atlas/config/compose_files.h"
#include "atlas/config/config.h"
#include "atlas/project/compose_order.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <inttypes.h>

#define HELPER(...) ((const char *[]){NULL, __VA_ARGS__, NULL})

struct container {
	struct runtime *runtime;
	const json_t *report;
	const json_t *row; /* in the report */
	char *stem;
	struct job follower; /* of its output */
	struct job recovery; /* runs while it has a problem */
	bool recovered;
	int64_t died_us; /* when it was found to have exited, or 0 */
};

/* argv[0] is to be filled in. */
static void
start_helper(struct job *job, const char **argv, json_t *environment)
{
	auto_error struct error err = {0};
	auto_free char *path = libexec_path(COMPOSE_HELPER, &err);

	argv[0] = path != NULL ? path : COMPOSE_HELPER;
	job_start(job,
	          &(struct job_order){.label = "infra",
	                              .release = strcmp(argv[1], "up") == 0,
	                              .argv = argv,
	                              .environment = environment});
}

static json_t *
make_order(const struct config *config, struct text_list files)
{
	static const char *const engines[] = {
		[CONTAINERS_DOCKER] = "docker", [CONTAINERS_PODMAN] = "podman"};
	json_t *paths = json_array(), *services = json_array();
	json_t *only = json_array();

	for (size_t i = 0; i < files.count; i++)
		json_array_append_new(paths, json_from_text(files.items[i]));
	for (size_t i = 0; i < config->infra->services.count; i++)
		json_array_append_new(
			only, json_from_text(config->infra->services.items[i]));
	for (size_t i = 0; i < config->service_count; i++) {
		const struct service_config *service = &config->services[i];
		bool written = service->port != 0 && !service->auto_port;

		if (service->enabled && config_is_infra(service))
			json_array_append_new(
				services,
				json_pack("{ss si si}", "name", service->name,
			                  "port", service->port, "written",
			                  written ? service->port -
			                                    config->port_offset
			                          : 0));
	}
	return json_pack("{ss? si so so so}", "engine",
	                 engines[config->infra->engine], "offset",
	                 config->port_offset, "files", paths, "only", only,
	                 "services", services);
}

void
containers_bring_up(struct containers *containers, struct job *job,
                    const struct config_revision *revision)
{
	const struct config *config = revision->config;
	auto_compose_files struct compose_files files = compose_files_find(
		containers->runtime->project->fd, config->infra);
	json_auto_t *environment =
		compose_files_environment(&files, config, &revision->dotenv);
	json_auto_t *order = make_order(config, files.given);
	auto_buf struct buf text = {0};

	/* What podman leaves running is no orphan of ours. */
	json_object_del(environment, ORPHANS_MARK);
	json_write(&text, order, JSON_COMPACT);
	unlinkat(containers->runtime->dir.fd, NAME_INFRA, 0);
	start_helper(job, HELPER("up", buf_string(&text)), environment);
}

static bool
is_free(const struct containers *containers, const struct config *config,
        const char *stem)
{
	const struct service_config *service = config_service(config, stem);

	for (size_t i = 0; i < containers->count; i++)
		if (strcmp(containers->items[i].stem, stem) == 0)
			return false;
	return names_valid_stem(stem) && !span_ends(span_of(stem), ".prev") &&
	       !span_starts(span_of(stem), "action-") &&
	       strcmp(stem, STEM_AUDIT) != 0 &&
	       strcmp(stem, STEM_RUNNER) != 0 &&
	       strcmp(stem, STEM_SETUP) != 0 &&
	       strcmp(stem, STEM_TUNNEL) != 0 &&
	       (service == NULL || config_is_infra(service));
}

/* That of the service that stands for it, else its own name in Compose. */
static char *
choose_stem(const struct containers *containers, const struct config *config,
            const json_t *row)
{
	const char *service = json_string_value(
		json_array_get(json_object_get(row, "services"), 0));
	const char *name = json_get_text(row, "name");

	if (service != NULL && is_free(containers, config, service))
		return xstrdup(service);
	if (is_free(containers, config, name))
		return xstrdup(name);
	return xasprintf("container-%s", json_get_text(row, "id"));
}

/* With since, it logs the container's output from then on; else it awaits its
 * recovery. */
static void
start_watcher(struct container *container, const char *since)
{
	const char *engine = json_get_text(container->report, "engine");
	const char *id = json_get_text(container->row, "id");
	json_auto_t *environment = variables_inherited();

	if (since == NULL) {
		container->recovered = false;
		start_helper(&container->recovery, HELPER("wait", engine, id),
		             environment);
		return;
	}
	job_note_start(&container->follower);
	start_helper(&container->follower, HELPER("logs", engine, id, since),
	             environment);
}

/* The helper exits as the container did. */
static void
on_output_ended(void *context, int wait_status)
{
	struct container *container = context;

	if (job_exit_code(wait_status) <= 0 || container->follower.unstarted) {
		output_say(&container->follower.output,
		           "atlas: error: the container's output is no longer "
		           "logged");
		job_stop(&container->follower);
		return;
	}
	container->died_us = clock_wall_us();
	job_set_cause(&container->follower, CAUSE_EXIT, NULL);
	if (!container->recovery.live)
		start_watcher(container, NULL);
}

static void
on_recovered(void *context, int wait_status)
{
	struct container *container = context;

	container->recovered = wait_status == 0;
	runtime_changed(container->runtime);
}

static void
follow_again(void *context)
{
	struct container *container = context;
	int64_t us = container->died_us;

	if (us == 0 || !container->recovered || container->follower.live)
		return;

	auto_free char *since = xasprintf("%" PRId64 ".%06" PRId64,
	                                  us / US_PER_S, us % US_PER_S);

	container->died_us = 0;
	start_watcher(container, since);
}

static void
watch(struct container *container)
{
	struct jobs *jobs = &container->runtime->jobs;

	job_init(&container->follower, jobs,
	         (struct output_target){.style = LOG_STAMPED,
	                                .stem = container->stem},
	         (struct job_owner){.context = container,
	                            .exited = on_output_ended,
	                            .changed = follow_again});
	job_init(&container->recovery, jobs, (struct output_target){0},
	         (struct job_owner){.context = container,
	                            .exited = on_recovered,
	                            .changed = follow_again});
	start_watcher(container, json_get_text(container->report, "since"));
	if (json_get_string(container->row, "problem") != NULL)
		start_watcher(container, NULL);
}

const char *
containers_adopt(struct containers *containers, const struct config *config)
{
	auto_error struct error err = {0};
	auto_close int fd = files_open_in_logs(
		containers->runtime->dir.fd, NAME_INFRA, O_RDONLY, NULL, &err);
	json_t *report =
		fd >= 0 ? json_read_object(fd, CONFIG_MAX_BYTES, &err) : NULL;
	json_t *rows = json_object_get(report, "containers"), *row;
	size_t index;

	containers->report = report;
	containers->mended_us = clock_wall_us();
	containers->items =
		xcalloc(json_array_size(rows) + 1, sizeof(*containers->items));
	json_array_foreach(rows, index, row) {
		containers->items[index] = (struct container){
			.runtime = containers->runtime,
			.report = report,
			.row = row,
			.stem = choose_stem(containers, config, row)};
		watch(&containers->items[containers->count++]);
	}
	return json_get_string(report, "error");
}

const char *
containers_problem(const struct containers *containers, const char *service,
                   bool *recovered)
{
	for (size_t i = 0; i < containers->count; i++) {
		const struct container *container = &containers->items[i];
		json_t *name;
		size_t index;

		json_array_foreach(json_object_get(container->row, "services"),
		                   index, name)
			if (json_is_string(name) &&
			    strcmp(json_string_value(name), service) == 0) {
				*recovered = container->recovered;
				return *recovered
				               ? NULL
				               : json_get_string(container->row,
				                                 "problem");
			}
	}
	return NULL;
}

void
containers_mend(struct containers *containers, int64_t time_us)
{
	if (time_us <= containers->mended_us)
		return;
	containers->mended_us = time_us;
	for (size_t i = 0; i < containers->count; i++)
		if (containers->items[i].follower.awaited)
			output_note(
				&containers->items[i].follower.output,
				(struct journal_event){.type = JOURNAL_RELOAD,
			                               .time_us = time_us});
}

json_t *
containers_unnamed(const struct containers *containers)
{
	json_t *stems = json_array();

	for (size_t i = 0; i < containers->count; i++)
		if (json_array_size(json_object_get(containers->items[i].row,
		                                    "services")) == 0)
			json_array_append_new(
				stems,
				json_from_text(containers->items[i].stem));
	return stems;
}

bool
containers_stop(struct containers *containers)
{
	bool gone = true;

	for (size_t i = 0; i < containers->count; i++) {
		containers->items[i].died_us = 0;
		gone &= job_stop(&containers->items[i].follower);
		gone &= job_stop(&containers->items[i].recovery);
	}
	return gone;
}

void
containers_free(struct containers *containers)
{
	for (size_t i = 0; i < containers->count; i++) {
		job_free(&containers->items[i].follower);
		job_free(&containers->items[i].recovery);
		free(containers->items[i].stem);
	}
	free(containers->items);
	json_decref(containers->report);
}
