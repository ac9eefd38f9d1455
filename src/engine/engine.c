/* The engine role's broker side. Its worker is the helper in main.c. */
#include "atlas/engine/engine.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/libexec.h"
#include "atlas/privsep/worker.h"
#include "engine/dial.h"

#include <fcntl.h>
#include <libgen.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define HELPER "atlas-engine"
#define DNS_PORT 53
#define KEPT_BYTES (16 << 20)

/* What the helper's loader and OpenSSL read, and what the resolver does. */
static const struct {
	const char *path;
	uint64_t access;
} system_paths[] = {
	{"/lib", ACCESS_READ | ACCESS_EXECUTE},
	{"/lib64", ACCESS_READ | ACCESS_EXECUTE},
	{"/usr/lib", ACCESS_READ | ACCESS_EXECUTE},
	{"/usr/lib64", ACCESS_READ | ACCESS_EXECUTE},
	{"/usr/local/lib", ACCESS_READ},
	{"/gnu/store", ACCESS_READ | ACCESS_EXECUTE},
	{"/nix/store", ACCESS_READ | ACCESS_EXECUTE},
	/* Whole, as rules bind to inodes and resolv.conf is often replaced. */
	{"/etc", ACCESS_READ},
	{"/usr/share/crypto-policies", ACCESS_READ},
	{"/var/lib/ca-certificates", ACCESS_READ},
	{"/run/avahi-daemon", ACCESS_CONNECT},
	{"/run/nscd", ACCESS_CONNECT},
	{"/run/systemd/resolve", ACCESS_READ | ACCESS_CONNECT},
};

/* Held open, so that an upgrade cannot pair this program with a new helper. */
static int helper = -1;

/* The path may be NULL, and must not open up a directory. */
static void
reach_file(struct reach *reach, const char *path)
{
	struct stat file;

	if (path != NULL && stat(path, &file) == 0 && S_ISREG(file.st_mode))
		reach_path(reach, path, ACCESS_READ);
}

static bool
prepare(const struct role *role, struct reach *reach, struct error *err)
{
	const struct engine *engine = role->data;
	auto_free char *path = libexec_path(HELPER, err);
	auto_free char *resolver = realpath("/etc/resolv.conf", NULL);

	if (path == NULL)
		return false;
	helper = open(path, O_PATH | O_CLOEXEC);
	if (helper < 0)
		return error_sys(err, "cannot open %s", path);
	reach_path(reach, path, ACCESS_READ | ACCESS_EXECUTE);
	for (size_t i = 0; i < ARRAY_LEN(system_paths); i++)
		reach_path(reach, system_paths[i].path, system_paths[i].access);
	if (resolver != NULL && span_starts(span_of(resolver), "/run/"))
		reach_path(reach, dirname(resolver), ACCESS_READ);
	reach_file(reach, resolver);
	reach_file(reach, getenv(HOST_ROOTS_VARIABLE));
	reach_port(reach, engine->upstream.port);
	reach_port(reach, DNS_PORT);
	/* Each further arena would reserve 64 MiB of address space. */
	mallopt(M_ARENA_MAX, 1);
	return true;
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

static int
write_settings(const struct engine *engine)
{
	auto_close int fd = memfd_create("settings", MFD_CLOEXEC);
	const struct span end = {"", 1};

	if (fd < 0 || !io_write_all(fd, span_of(engine->upstream.url)) ||
	    !io_write_all(fd, end) ||
	    !io_write_all(fd, buf_span(&engine->token)) ||
	    !io_write_all(fd, end) ||
	    !io_write_all(fd, buf_span(&engine->roots)) ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return -1;
	return steal_fd(&fd);
}

/* A copy above the numbers that the helper expects, which may be in use. */
static int
lifted(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, HELPER_SETTINGS + 1);
}

static void
run(const struct role *role, int channel, int broker)
{
	int settings = lifted(write_settings(role->data));
	int program = lifted(helper);
	struct error err = {0};

	broker = lifted(broker);
	channel = lifted(channel);
	if (dup2(channel, HELPER_CHANNEL) >= 0 &&
	    dup2(broker, HELPER_BROKER) >= 0 &&
	    dup2(settings, HELPER_SETTINGS) >= 0)
		fexecve(program, (char *[]){HELPER, NULL}, environ);
	error_sys(&err, "cannot run " HELPER);
	worker_refuse(channel, err.text);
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
		.eager = true,
		.environment = variables,
		.data = engine,
		.inherited = &helper,
		.prepare = prepare,
		.grant = grant,
		.run = run,
	};
}
