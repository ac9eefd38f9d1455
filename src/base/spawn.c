#include "atlas/base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static void
init_attributes(posix_spawnattr_t *attributes,
                const struct spawn_options *options)
{
	int flags = POSIX_SPAWN_SETSIGMASK;
	sigset_t none, all;

	if (options->new_session)
		flags |= POSIX_SPAWN_SETSID;
	if (options->default_signals)
		flags |= POSIX_SPAWN_SETSIGDEF;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(attributes);
	posix_spawnattr_setsigmask(attributes, &none);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setflags(attributes, (short)flags);
}

pid_t
spawn(const struct spawn_options *options)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	pid_t pid;

	init_attributes(&attributes, options);
	posix_spawn_file_actions_init(&files);
	for (int i = 0; i < options->fd_count; i++)
		if (options->fds[i] == SPAWN_NULL)
			posix_spawn_file_actions_addopen(&files, i, "/dev/null",
			                                 O_RDONLY, 0);
		else
			posix_spawn_file_actions_adddup2(&files,
			                                 options->fds[i], i);
	/* A session's leader takes the first terminal that it opens. */
	if (options->takes_terminal)
		posix_spawn_file_actions_addopen(&files, STDIN_FILENO,
		                                 "/proc/self/fd/1", O_RDWR, 0);

	int code = posix_spawnp(
		&pid,
		options->program != NULL ? options->program : options->argv[0],
		&files, &attributes, (char *const *)options->argv,
		options->envp != NULL ? options->envp : environ);

	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	errno = code;
	return code == 0 ? pid : -1;
}

int
spawn_shell_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
	                              : 128 + WTERMSIG(wait_status);
}
