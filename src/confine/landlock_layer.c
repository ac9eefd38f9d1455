/*
 * The second layer. Landlock can only grant, and for a whole tree. So where a
 * tree holds something that is to have less, each of its other entries is
 * granted by itself. Unlike a mount, that still holds when the thing is
 * replaced, or made later.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/thread.h"
#include "atlas/privsep/landlock.h"
#include "confine/confinement.h"

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#define SCOPES_ABI 6

static const uint64_t accesses[] = {
	[GRANT_HIDDEN] = 0,
	[GRANT_READ] = ACCESS_READ | ACCESS_EXECUTE,
	[GRANT_CONNECT] = ACCESS_READ | ACCESS_EXECUTE | ACCESS_CONNECT,
	[GRANT_WRITE] = ACCESS_ALL & ~(uint64_t)ACCESS_MAKE_DEVICE,
};

struct tree_grant {
	const struct landlock *landlock;
	enum path_grant grant;
	const char **exceptions; /* the paths beneath that have less */
	size_t count;
};

static bool
grant_tree(const struct tree_grant *tree, int fd, const char *path)
{
	bool whole = true;

	for (size_t i = 0; i < tree->count; i++) {
		if (strcmp(tree->exceptions[i], path) == 0)
			return true;
		whole &= !path_within(tree->exceptions[i], path);
	}
	if (whole)
		return landlock_allow(tree->landlock, fd,
		                      accesses[tree->grant]);

	auto_dir DIR *dir = dir_open_at(fd, ".");

	DIR_FOREACH(entry, dir) {
		const char *name = entry->d_name;

		if (entry->d_type == DT_LNK)
			continue;

		auto_close int child =
			openat(fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		auto_free char *below =
			xasprintf("%s/%s", path[1] != '\0' ? path : "", name);

		if (child >= 0 && !grant_tree(tree, child, below))
			return false;
	}
	return true;
}

/*
 * A tree that is granted entry by entry can get no new entries. So a writable
 * one is granted whole if mounts make its exceptions, and the project and
 * /tmp always.
 */
static bool
is_exception(const struct path_rule *rule, const struct path_rule *below,
             bool mounted)
{
	if (below->grant >= rule->grant ||
	    !path_within(below->path, rule->path))
		return false;
	return rule->grant != GRANT_WRITE ||
	       (!mounted && rule->topic != TOPIC_PROJECT &&
	        strcmp(rule->path, "/tmp") != 0 &&
	        access(below->path, F_OK) == 0);
}

static bool
grant_rule(const struct landlock *landlock, const struct path_rules *rules,
           const struct path_rule *rule, bool mounted)
{
	/* The empty file or directory that stands for a hidden one is readable.
	 */
	bool masked = mounted && rule->grant == GRANT_HIDDEN;
	struct tree_grant tree = {.landlock = landlock,
	                          .grant = masked ? GRANT_READ : rule->grant};

	if (tree.grant == GRANT_HIDDEN)
		return true;

	auto_close int fd = path_open_exactly(rule->path);
	struct statx stat;

	if (fd < 0 ||
	    (masked && (statx(fd, "", AT_EMPTY_PATH, 0, &stat) < 0 ||
	                !(stat.stx_attributes & STATX_ATTR_MOUNT_ROOT))))
		return true;
	for (size_t i = 0; i < rules->count; i++)
		if (is_exception(rule, &rules->items[i], mounted))
			*array_push(tree.exceptions, tree.count) =
				rules->items[i].path;

	bool ok = grant_tree(&tree, fd, rule->path);
	free(tree.exceptions);
	return ok;
}

/* So that /dev/stdout can be opened again if it is a terminal or a file. */
static void
grant_streams(const struct landlock *landlock)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		struct stat stat;

		if (fstat(fd, &stat) < 0 || S_ISDIR(stat.st_mode))
			continue;
		if (isatty(fd))
			landlock_allow(landlock, fd, accesses[GRANT_WRITE]);
		else if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
			landlock_allow(landlock, fd,
			               ACCESS_WRITE | ACCESS_TRUNCATE);
	}
}

bool
landlock_layer_enter(const struct path_rules *rules, bool mounted,
                     bool in_stack, struct error *err)
{
	/* A stop command has to signal its service, from another domain. */
	auto_landlock struct landlock landlock =
		landlock_begin((struct landlock_rights){
			.files = ACCESS_ALL,
			.scopes = in_stack ? 0 : SCOPE_ABSTRACT_SOCKET});
	auto_close int root = open("/", O_PATH | O_CLOEXEC);
	bool ok = landlock_allow(&landlock, root, ACCESS_LIST);

	for (size_t i = 0; ok && i < rules->count; i++)
		ok = grant_rule(&landlock, rules, &rules->items[i], mounted);
	grant_streams(&landlock);
	return (ok && landlock_commit(&landlock)) ||
	       error_sys(err, "cannot load the Landlock rules");
}

/*
 * Landlock lets signals and abstract sockets reach as far as the domain that
 * restricts them, so that one has to be common to the stack. Domains belong to
 * threads and are inherited: one thread enters it, and does the spawning.
 *
 * Once a domain within it governs files, it forbids moving them between
 * directories, unless it allows that in so many words.
 */
static struct {
	bool exists;
	sem_t asked;
	sem_t answered;
	const struct spawn_options *options;
	pid_t pid;
	int error;
} spawner;

static void *
run_spawner(void *unused)
{
	struct landlock landlock = landlock_begin((struct landlock_rights){
		.files = ACCESS_MOVE,
		.scopes = SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL});
	int root = open("/", O_PATH | O_CLOEXEC);

	spawner.exists = landlock_allow(&landlock, root, ACCESS_MOVE) &&
	                 prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	                 landlock_commit(&landlock);
	landlock_free(&landlock);
	cleanup_close(&root);
	while (sem_post(&spawner.answered) == 0 &&
	       TEMP_FAILURE_RETRY(sem_wait(&spawner.asked)) == 0) {
		spawner.pid = spawn(spawner.options);
		spawner.error = errno;
	}
	return unused;
}

void
confine_begin_stack(void)
{
	sigset_t all, old;

	if (landlock_abi() < SCOPES_ABI)
		return;
	sem_init(&spawner.asked, 0, 0);
	sem_init(&spawner.answered, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (thread_start(NULL, run_spawner, NULL))
		TEMP_FAILURE_RETRY(sem_wait(&spawner.answered));
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

bool
stack_domain_exists(void)
{
	return spawner.exists;
}

pid_t
confine_spawn(const struct spawn_options *options)
{
	if (!spawner.exists)
		return spawn(options);
	spawner.options = options;
	sem_post(&spawner.asked);
	TEMP_FAILURE_RETRY(sem_wait(&spawner.answered));
	errno = spawner.error;
	return spawner.pid;
}
