#include "runner/revision.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/config/config.h"
#include "atlas/project/names.h"

/* Before the file is read, so that no write in between goes unseen. */
static void
stamp(struct config_revision *revision, const char *path)
{
	*array_push(revision->stamps, revision->stamp_count) =
		(struct file_stamp){path, io_modified_ns(path)};
}

struct config_revision *
revision_load(const struct project *project, struct error *err)
{
	auto_revision struct config_revision *revision =
		revision_hold(xcalloc(1, sizeof(*revision)));

	stamp(revision, NAME_CONFIG);
	stamp(revision, NAME_LOCAL_CONFIG);
	revision->config = config_load(project, config_port_offset(), err);
	if (revision->config == NULL)
		return NULL;

	struct text_list files = revision->config->env_files;

	for (size_t i = 0; i < files.count; i++)
		stamp(revision, files.items[i]);
	return dotenv_load(&revision->dotenv, project, files, err)
	               ? steal(&revision)
	               : NULL;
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
	free(revision->stamps);
	free(revision);
}

const char *
revision_changed_file(const struct config_revision *revision)
{
	for (size_t i = 0; i < revision->stamp_count; i++)
		if (io_modified_ns(revision->stamps[i].path) !=
		    revision->stamps[i].modified_ns)
			return revision->stamps[i].path;
	return NULL;
}
