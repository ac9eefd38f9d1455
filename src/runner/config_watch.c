#include "runner/config_watch.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/project/names.h"

static void
add(struct sources *sources, const char *path)
{
	*array_push(sources->items, sources->count) = (struct source){
		.path = path, .modified_ns = io_modified_ns(path)};
}

struct sources
sources_of(const struct config *config)
{
	struct sources sources = {0};

	add(&sources, NAME_CONFIG);
	add(&sources, NAME_LOCAL_CONFIG);
	for (size_t i = 0; i < config->env_files.count; i++)
		add(&sources, config->env_files.items[i]);
	return sources;
}

void
sources_free(struct sources *sources)
{
	free(sources->items);
	*sources = (struct sources){0};
}

void
sources_problem(const struct sources *sources, struct buf *out)
{
	for (size_t i = 0; i < sources->count; i++) {
		const struct source *source = &sources->items[i];

		if (io_modified_ns(source->path) == source->modified_ns)
			continue;
		buf_join(out, "; ", source->path);
		buf_puts(out, " has changed, which takes effect only after "
		              "`atlas down` and `atlas dev --detach`");
		return;
	}
}
