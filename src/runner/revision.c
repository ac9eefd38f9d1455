#include "runner/revision.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/config/compose_files.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"
#include "runner/health/port_owner.h"

/* After a crash, what holds a port may be the last run's own service. */
static struct port_plan
plan_ports(const struct project *project, bool first)
{
	struct port_plan plan = port_plan_load(project);

	plan.offset = port_offset_from_environment();
	plan.is_taken = port_in_use;
	plan.may_move = first && access(NAME_LOGS "/" NAME_PIDS, F_OK) < 0;
	return plan;
}

static uint64_t
hash_compose(const struct project *project,
             const struct config_revision *revision, json_t *paths)
{
	auto_compose_files struct compose_files files =
		compose_files_find(project->fd, revision->config->infra);
	json_auto_t *environment = compose_files_environment(
		&files, revision->config, &revision->dotenv);
	auto_buf struct buf all = {0};
	const char *name;
	json_t *unused;

	for (size_t i = 0; i < files.trusted.count; i++) {
		auto_buf struct buf text = {0};

		json_array_append_new(paths,
		                      json_string(files.trusted.items[i]));
		io_read_file(project->fd, files.trusted.items[i],
		             CONFIG_MAX_BYTES, &text);
		buf_printf(&all, "%s%c", buf_string(&text), 0);
	}
	json_object_foreach(files.variables, name, unused)
		buf_printf(&all, "%s%c", json_get_text(environment, name), 0);
	return span_hash(buf_span(&all));
}

struct config_revision *
revision_load(const struct project *project, bool first, json_t *paths,
              struct error *err)
{
	auto_revision struct config_revision *revision =
		revision_hold(xcalloc(1, sizeof(*revision)));
	auto_port_plan struct port_plan ports = plan_ports(project, first);

	revision->config = config_load_afresh(project, &ports, err);
	if (revision->config == NULL)
		return NULL;

	struct text_list files = revision->config->env_files;
	struct text_list inputs = revision->config->inferred_from;

	for (size_t i = 0; i < inputs.count; i++)
		json_array_append_new(paths, json_string(inputs.items[i]));
	for (size_t i = 0; i < files.count; i++)
		json_array_append_new(paths, json_string(files.items[i]));
	revision->warnings = json_object();
	if (!dotenv_load(&revision->dotenv, project, files, err) ||
	    !variables_check(project, revision->config, &revision->dotenv,
	                     revision->warnings, err))
		return NULL;
	if (revision->config->infra != NULL)
		revision->compose_hash = hash_compose(project, revision, paths);
	return steal(&revision);
}

void
revision_save_ports(const struct config_revision *revision, struct logdir *dir,
                    bool running)
{
	auto_buf struct buf text = {0};

	port_plan_write(revision->config, running, &text);
	logdir_save(dir, NAME_PORTS, buf_span(&text));
	if (revision->config->inferred != NULL)
		logdir_save(dir, NAME_INFERRED,
		            span_of(revision->config->inferred));
	else
		unlinkat(dir->fd, NAME_INFERRED, 0);
}

struct config_revision *
revision_hold(struct config_revision *revision)
{
	revision->references++;
	return revision;
}

void
revision_drop(struct config_revision **reference)
{
	struct config_revision *revision = steal(reference);

	if (revision == NULL || --revision->references > 0)
		return;
	config_free(&revision->config);
	dotenv_free(&revision->dotenv);
	json_decref(revision->warnings);
	revision_drop(&revision->approved);
	free(revision);
}

struct confine_subject
revision_subject(const struct config_revision *revision,
                 const struct project *project,
                 const struct service_config *service,
                 const struct action_config *action)
{
	bool setup = service == NULL && action == NULL;

	return (struct confine_subject){.project = project,
	                                .config = revision->config,
	                                .env_files = setup ? NULL
	                                                   : &revision->dotenv,
	                                .service = service,
	                                .action = action};
}
