/* The engine role's broker side. Its worker is in engine_main.c. */
#include "atlas/engine/engine.h"
#include "atlas/base/alloc.h"
#include "engine/dial.h"
#include "engine/resolver.h"

#include <malloc.h>

#define KEPT_BYTES (16 << 20)

void
engine_reach_system(struct reach *reach)
{
	static const char *const paths[] = {
		"/lib",
		"/lib64",
		"/usr/lib",
		"/usr/lib64",
		"/usr/local/lib",
		"/gnu/store",
		"/nix/store",
		"/etc", /* whole: rules bind to inodes, and files get replaced
	                 */
		"/usr/share/crypto-policies",
		"/var/lib/ca-certificates",
	};

	for (size_t i = 0; i < ARRAY_LEN(paths); i++)
		reach_path(reach, paths[i], ACCESS_READ);
}

static bool
prepare(const struct role *role, struct reach *reach, struct error *err)
{
	const struct engine *engine = role->data;

	engine_reach_system(reach);
	reach_file(reach, getenv(HOST_ROOTS_VARIABLE));
	reach_port(reach, engine->upstream.port);
	/* Each further arena would reserve 64 MiB of address space. */
	mallopt(M_ARENA_MAX, 1);
	return upstream_is_localhost(&engine->upstream) ||
	       resolver_start(engine->upstream.host, err);
}

/* The worker has no say in where the connection goes. */
static int
grant(const struct role *role, uint32_t what, const char *name,
      struct file_info *info, struct error *err)
{
	const struct engine *engine = role->data;

	(void)info;
	if (what == OPEN_CONNECTION && name[0] == '\0')
		return dial_start(&engine->upstream, err);
	error_set(err, "the engine worker may reach only its server");
	return -1;
}

static void
write_settings(const struct role *role, struct buf *out)
{
	const struct engine *engine = role->data;

	buf_puts(out, engine->upstream.url);
	buf_putc(out, '\0');
	buf_add(out, buf_span(&engine->token));
	buf_putc(out, '\0');
	buf_add(out, buf_span(&engine->roots));
}

void
engine_keep_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, KEPT_BYTES / 4);
	mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}

struct role
engine_role(struct engine *engine)
{
	static const char *const variables[] = {HOST_ROOTS_VARIABLE, NULL};

	return (struct role){
		.name = "engine",
		.broker_policy = &engine_broker_policy,
		.helper = "atlas-engine",
		.start = START_AWAITED,
		.environment = variables,
		.data = engine,
		.prepare = prepare,
		.grant = grant,
		.write_settings = write_settings,
	};
}
