/* Which layers hold on this machine. */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/privsep/landlock.h"
#include "confine/confinement.h"

#include <fcntl.h>
#include <sys/wait.h>

/* Version 1 forbids moving a file to another directory, as most builds do. */
#define USABLE_ABI 2
#define SOCKETS_ABI 9

#define SYSTEM_PATH "/usr/bin:/bin"

static char *
safe_search_path(const char *root)
{
	static const struct confine_layers none = {.layers = LAYERS_NONE};
	struct confinement plain = {.layers = &none, .root = root, .dir = root};
	const char *list = getenv("PATH");
	struct buf safe = {0};

	confinement_build(&plain, NULL, NULL);
	for (struct span dir, rest = span_of(list != NULL ? list : SYSTEM_PATH);
	     span_split(&rest, ':', &dir);) {
		auto_free char *path = xasprintf("%.*s/", SPAN_ARGS(dir));

		if (span_starts(dir, "/") &&
		    !path_rules_pass_writable(&plain.rules, path))
			buf_printf(&safe, "%s%.*s", safe.len > 0 ? ":" : "",
			           SPAN_ARGS(dir));
	}
	path_rules_free(&plain.rules);
	return safe.len > 0 ? buf_take(&safe) : xstrdup(SYSTEM_PATH);
}

static char *
find_bubblewrap(const char *search_path)
{
	for (struct span dir, rest = span_of(search_path);
	     span_split(&rest, ':', &dir);) {
		auto_free char *path = xasprintf("%.*s/bwrap", SPAN_ARGS(dir));

		if (access(path, X_OK) == 0)
			return steal(&path);
	}
	return NULL;
}

/* Enters a sandbox of the least that a real one has. Returns why it failed. */
static char *
try_bubblewrap(const char *program)
{
	struct confine_layers layers = {.bubblewrap = program};
	struct confinement trial = {.layers = &layers};
	auto_buf struct buf said = {0};
	int ends[2], status = -1;

	path_rules_set(&trial.rules,
	               (struct path_rule){.path = "/", .grant = GRANT_CONNECT});
	path_rules_set(&trial.rules, (struct path_rule){.path = "/dev"});
	path_rules_set(&trial.rules, (struct path_rule){.path = "/tmp",
	                                                .grant = GRANT_WRITE});

	auto_confined_command struct confined_command command =
		confinement_wrap(&trial, (const char *[]){NULL}, NULL);

	path_rules_free(&trial.rules);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return xstrdup(strerror(errno));

	pid_t pid = confined_command_spawn(
		&command, (int[]){SPAWN_NULL, ends[1], ends[1]});
	auto_close int output = ends[0];

	close(ends[1]);
	if (pid < 0)
		return xstrdup(strerror(errno));
	io_read_all(output, 4096, &said);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));

	struct span why = span_trim(buf_span(&said));
	return status != 0 ? xstrndup(why.data, why.len) : NULL;
}

const struct confine_layers *
confine_layers(const struct project *project)
{
	static const char *const names[] = {[LAYERS_NONE] = "none",
	                                    [LAYERS_LANDLOCK] = "landlock",
	                                    [LAYERS_BUBBLEWRAP] = "bubblewrap",
	                                    [LAYERS_BOTH] =
	                                            "bubblewrap+landlock"};
	static struct confine_layers found;
	static char *program;

	if (found.name != NULL)
		return &found;

	int abi = landlock_abi();

	found.safe_path = safe_search_path(project != NULL ? project->root
	                                                   : "/nonexistent");
	program = find_bubblewrap(found.safe_path);
	found.installed = program != NULL;
	found.no_bubblewrap = found.installed ? try_bubblewrap(program)
	                                      : "it is not installed";
	found.bubblewrap = found.no_bubblewrap == NULL ? program : NULL;
	found.landlock_abi = abi >= USABLE_ABI ? abi : 0;
	if (found.bubblewrap != NULL)
		found.layers = found.landlock_abi > 0 ? LAYERS_BOTH
		                                      : LAYERS_BUBBLEWRAP;
	else
		found.layers =
			found.landlock_abi > 0 ? LAYERS_LANDLOCK : LAYERS_NONE;
	found.name = names[found.layers];
	return &found;
}

void
confine_layers_missing(const struct confine_layers *layers, struct buf *out)
{
	if (layers->bubblewrap == NULL)
		buf_printf(out, "there is no bubblewrap (%s)",
		           layers->no_bubblewrap);
	if (layers->landlock_abi == 0)
		buf_printf(out, "%sthe kernel has no usable Landlock",
		           layers->bubblewrap == NULL ? " and " : "");
}

void
confine_layers_gaps(const struct confine_layers *layers, struct buf *out)
{
	if (layers->layers == LAYERS_BOTH)
		return;
	confine_layers_missing(layers, out);
	if (layers->layers == LAYERS_NONE) {
		buf_puts(out, ", so services are not confined");
	} else if (layers->layers == LAYERS_BUBBLEWRAP) {
		buf_puts(out, ", so services can signal your processes, reach "
		              "abstract sockets such as X11's, and read "
		              "credentials that are saved after they start");
	} else {
		buf_puts(out, ", so services can read and write all of the "
		              "project, .git, .logs and atlas.yaml included");
		if (layers->landlock_abi < SOCKETS_ABI)
			buf_puts(out, ", and reach any socket of yours, such "
			              "as Docker's");
	}
}
