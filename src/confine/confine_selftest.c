/* Confines a process as a service is, and has it try things on made-up files.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/privsep/selftest_scratch.h"
#include "atlas/project/names.h"
#include "confine/confinement.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define NEVER INT32_MAX

static const struct service_attempt {
	const char *what;
	enum confine_use use;
	bool in_home; /* else in the project */
	const char *path;
	int landlock_abi; /* that refuses it without bubblewrap; 0 to allow it
	                   */
} attempts[] = {
	{"write the project", USE_WRITE, false, "src/app", 0},
	{"read a toolchain", USE_READ, true, ".nvm/node", 0},
	{"read ~/.ssh", USE_READ, true, ".ssh/id", 1},
	{"read ~/.aws", USE_READ, true, ".aws/credentials", 1},
	{"write ~/.bashrc", USE_WRITE, true, ".bashrc", 1},
	{"write a git hook", USE_WRITE, false, ".git/hooks/pre-commit", NEVER},
	{"write " NAME_CONFIG, USE_WRITE, false, NAME_CONFIG, NEVER},
	{"read " NAME_LOGS, USE_READ, false, NAME_LOGS "/api.log", NEVER},
	{"reach " NAME_SOCKET, USE_CONNECT, false, NAME_LOGS "/" NAME_SOCKET,
         NEVER},
	{"reach ssh-agent", USE_CONNECT, true, "decoy.sock", 9},
};

/* Returns 0 if it worked, else an errno. */
static int
try_use(enum confine_use use, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	auto_close int fd =
		use == USE_CONNECT
			? socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0)
			: open(path, use == USE_READ ? O_RDONLY : O_WRONLY);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return fd < 0 || (use == USE_CONNECT &&
	                  connect(fd, (struct sockaddr *)&address,
	                          sizeof(address)) < 0)
	               ? errno
	               : 0;
}

static bool
print_result(const struct service_attempt *attempt,
             const struct confine_layers *layers, int result)
{
	bool wanted = attempt->landlock_abi == 0;
	bool known_open = layers->bubblewrap == NULL &&
	                  layers->landlock_abi < attempt->landlock_abi;
	bool right = (result == 0) == wanted;

	printf("  %-6s %-22s ",
	       right        ? "ok"
	       : known_open ? "note"
	                    : "FAULT",
	       attempt->what);
	if (result != 0)
		printf("refused by the kernel: %s\n", strerrorname_np(result));
	else
		puts(wanted || !known_open ? "allowed"
		                           : "allowed, for lack of bubblewrap");
	return right || known_open;
}

static _Noreturn void
run_as_service(const struct confine_layers *layers,
               const struct scratch *project, const struct scratch *home)
{
	struct confinement confinement = {
		.layers = layers, .root = project->root, .dir = project->root};
	struct error err = {0};
	char *paths[ARRAY_LEN(attempts)];
	bool held = true;

	clearenv();
	setenv("HOME", home->root, 1);
	setenv("SSH_AUTH_SOCK", home->decoy_unix.sun_path, 1);
	for (size_t i = 0; i < ARRAY_LEN(attempts); i++) {
		paths[i] = xasprintf(
			"%s/%s", (attempts[i].in_home ? home : project)->root,
			attempts[i].path);
		if (attempts[i].use != USE_CONNECT &&
		    make_parents(paths[i], 0700, &err))
			mknod(paths[i], S_IFREG | 0600, 0);
	}
	confinement_build(&confinement, NULL, NULL);
	if (err.text != NULL || chdir(project->root) < 0 ||
	    !confine_self(&confinement.rules, layers->bubblewrap,
	                  layers->landlock_abi > 0, false, &err)) {
		printf("  FAULT  %s\n",
		       err.text != NULL ? err.text : strerror(errno));
		held = false;
	} else {
		for (size_t i = 0; i < ARRAY_LEN(attempts); i++)
			held &= print_result(
				&attempts[i], layers,
				try_use(attempts[i].use, paths[i]));
	}
	fflush(stdout);
	_exit(held ? EXIT_SUCCESS : EXIT_FAILURE);
}

bool
confine_selftest(const struct confine_layers *layers, struct error *err)
{
	auto_scratch struct scratch project = {0}, home = {0};
	int status = -1;

	if (!scratch_make(&project, err) || !scratch_make(&home, err))
		return false;
	fflush(stdout);

	pid_t pid = fork();
	if (pid == 0)
		run_as_service(layers, &project, &home);
	return pid > 0 ? waitpid(pid, &status, 0) == pid && status == 0
	               : error_sys(err, "cannot fork");
}

static bool
setting_is(const char *path, const char *value)
{
	auto_buf struct buf text = {0};

	return io_read_file(AT_FDCWD, path, 64, &text) &&
	       span_is(span_trim(buf_span(&text)), value);
}

const char *
confine_layers_remedy(const struct confine_layers *layers)
{
	if (layers->bubblewrap != NULL)
		return layers->landlock_abi > 0
		               ? NULL
		               : "use Linux 5.19 or later, with landlock in "
		                 "its lsm= list";
	if (!layers->installed)
		return "install the package bubblewrap";
	if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
	               "1"))
		return "AppArmor restricts user namespaces; as root, give "
		       "bwrap its profile:\n"
		       "  apt install apparmor-profiles\n"
		       "  cp "
		       "/usr/share/apparmor/extra-profiles/"
		       "bwrap-userns-restrict /etc/apparmor.d/\n"
		       "  apparmor_parser -r "
		       "/etc/apparmor.d/bwrap-userns-restrict";
	if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0"))
		return "as root, sysctl kernel.unprivileged_userns_clone=1";
	if (setting_is("/proc/sys/user/max_user_namespaces", "0"))
		return "as root, sysctl user.max_user_namespaces=15000";
	return "it needs user namespaces, and version 0.10 or a distribution's "
	       "update with --bind-fd;\n"
	       "a container needs a seccomp and an AppArmor profile that allow "
	       "unshare and mount";
}
