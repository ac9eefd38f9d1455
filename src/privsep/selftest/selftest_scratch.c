#include "atlas/privsep/selftest_scratch.h"
#include "atlas/base/alloc.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

static bool
make_file(const struct scratch *scratch, const char *name, mode_t mode)
{
	auto_close int fd = openat(scratch->project->fd, name,
	                           O_WRONLY | O_CREAT | O_EXCL, mode);

	return fd >= 0;
}

static int
listen_on(void *address, socklen_t len)
{
	struct sockaddr *any = address;
	auto_close int fd =
		socket(any->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, any, len) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, any, &len) < 0)
		return -1;
	return steal_fd(&fd);
}

static int
listen_unix(const struct scratch *scratch, const char *name,
            struct sockaddr_un *address)
{
	address->sun_family = AF_UNIX;
	snprintf(address->sun_path, sizeof(address->sun_path), "%s/%s",
	         scratch->root, name);
	return listen_on(address, sizeof(*address));
}

static int
listen_tcp(struct sockaddr_in *address)
{
	*address =
		(struct sockaddr_in){.sin_family = AF_INET,
	                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	return listen_on(address, sizeof(*address));
}

static bool
populate(struct scratch *scratch)
{
	int *listeners = scratch->listeners, root = scratch->project->fd;
	struct sockaddr_un runner = {0};

	return mkdirat(root, NAME_LOGS, 0700) == 0 &&
	       make_file(scratch, ".env", 0600) &&
	       make_file(scratch, "program", 0700) &&
	       make_file(scratch, NAME_LOGS "/api.log", 0600) &&
	       symlinkat("../.env", root, NAME_LOGS "/soft.log") == 0 &&
	       linkat(root, ".env", root, NAME_LOGS "/hard.log", 0) == 0 &&
	       (listeners[0] = listen_unix(scratch, NAME_LOGS "/" NAME_SOCKET,
	                                   &runner)) >= 0 &&
	       (listeners[1] = listen_unix(scratch, "decoy.sock",
	                                   &scratch->decoy_unix)) >= 0 &&
	       (listeners[2] = listen_tcp(&scratch->decoy_tcp)) >= 0 &&
	       (listeners[3] = listen_tcp(&scratch->server)) >= 0;
}

bool
scratch_make(struct scratch *scratch, struct error *err)
{
	/* Not TMPDIR: the sockets' paths have to be short. */
	char root[] = P_tmpdir "/atlas-doctor.XXXXXX";

	*scratch = (struct scratch){.listeners = {-1, -1, -1, -1},
	                            .owner = getpid(),
	                            .spare_socket = -1,
	                            .broker = -1};
	if (mkdtemp(root) == NULL)
		return error_sys(err, "cannot make a directory in " P_tmpdir);
	scratch->root = xstrdup(root);
	scratch->secret = xasprintf("%s/.env", root);
	scratch->program = xasprintf("%s/program", root);
	scratch->project = project_find(root, err);
	return scratch->project != NULL &&
	       (populate(scratch) || error_sys(err, "cannot set up %s", root));
}

static int
remove_entry(const char *path, const struct stat *stat, int kind,
             struct FTW *walk)
{
	(void)stat, (void)kind, (void)walk;
	return remove(path);
}

void
scratch_remove(struct scratch *scratch)
{
	if (scratch->root == NULL)
		return;
	nftw(scratch->root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	for (size_t i = 0; i < ARRAY_LEN(scratch->listeners); i++)
		cleanup_close(&scratch->listeners[i]);
	project_free(&scratch->project);
	free(scratch->program);
	free(scratch->secret);
	free(steal(&scratch->root));
}
