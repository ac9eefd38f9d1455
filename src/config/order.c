#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"
#include "config/stages.h"

#define CYCLE_MAX_BYTES 400 /* of the names in its error */

struct progress {
	bool placed;
	size_t met; /* how many of its dependencies are known to be placed */
	size_t visited; /* by which search for a cycle, counting from 1 */
};

struct sorter {
	struct config *config;
	struct progress *progress;
	size_t placed;
};

/* The first dependency that is not yet placed, or NULL. */
static const struct dependency *
awaited(struct sorter *s, size_t service)
{
	struct dependency_list list = s->config->services[service].depends_on;
	size_t *met = &s->progress[service].met;

	while (*met < list.count &&
	       (list.items[*met].index == SIZE_MAX ||
	        s->progress[list.items[*met].index].placed))
		++*met;
	return *met < list.count ? &list.items[*met] : NULL;
}

static void
place(struct sorter *s, size_t service)
{
	s->progress[service].placed = true;
	s->config->by_name.items[service] = s->placed++;
}

static bool
place_first_free(struct sorter *s)
{
	for (size_t i = 0; i < s->config->service_count; i++)
		if (!s->progress[i].placed && awaited(s, i) == NULL) {
			place(s, i);
			return true;
		}
	return false;
}

/* Every service that is left awaits another, so any walk ends in a cycle. */
static void
break_cycle(struct sorter *s, struct report *report)
{
	const struct service_config *services = s->config->services;
	auto_buf struct buf names = {0};
	size_t start = 0, search = s->placed + 1;

	while (s->progress[start].placed)
		start++;
	for (; s->progress[start].visited != search;
	     start = awaited(s, start)->index)
		s->progress[start].visited = search;

	size_t at = start;
	do {
		buf_printf(&names, "%s -> ", services[at].name);
		at = awaited(s, at)->index;
	} while (at != start && names.len < CYCLE_MAX_BYTES);
	if (at != start)
		buf_puts(&names, "... -> ");
	report_error(report, report_origin(report, awaited(s, start)),
	             "dependency cycle: %s%s", buf_string(&names),
	             services[start].name);
	place(s, start);
}

void
config_order(struct config *config, struct report *report)
{
	size_t count = config->service_count;
	auto_free struct progress *progress = xcalloc(count, sizeof(*progress));
	struct sorter s = {.config = config, .progress = progress};

	while (s.placed < count && !report->errors.overflowed)
		if (!place_first_free(&s))
			break_cycle(&s, report);
	if (report->errors.count > 0)
		return;

	const size_t *moved_to = config->by_name.items;
	struct service_config *ordered =
		arena_alloc(&config->arena, count, sizeof(*ordered));
	for (size_t i = 0; i < count; i++) {
		struct dependency_list list = config->services[i].depends_on;

		for (size_t j = 0; j < list.count; j++)
			list.items[j].index = moved_to[list.items[j].index];
		ordered[moved_to[i]] = config->services[i];
	}
	config->services = ordered;
}
