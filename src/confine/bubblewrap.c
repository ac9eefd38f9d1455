/*
 * The first layer: a mount namespace. bubblewrap builds it round a shell that
 * only waits, and this process then joins it. Were the command bubblewrap's
 * child, it would not have the pid that its keeper knows, and a death by signal
 * would look like an exit.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/proc_tree.h"
#include "atlas/project/names.h"
#include "confine/confinement.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* For a failure that no change to a rule's file explains, and for any. */
#define TRIES_UNEXPLAINED 2
#define TRIES_MAX 100
#define SOCKET_TABLE_MAX (16 << 20)

struct mount_plan {
	const struct path_rules *rules;
	const char **argv;
	size_t count;
	/*
	 * Directories to make read-only once all is mounted. That is slow, so
	 * it is left to Landlock where that can do it.
	 */
	bool with_landlock;
	const char **sealed;
	size_t sealed_count;
	struct arena *arena;
};

#define add(plan, ...) add_words((plan), (const char *[]){__VA_ARGS__, NULL})

static void
add_words(struct mount_plan *plan, const char *const *words)
{
	for (; *words != NULL; words++)
		*array_push(plan->argv, plan->count) = *words;
}

/* Leaves the descriptor open for bubblewrap. */
static void
add_from_fd(struct mount_plan *plan, const char *option, int fd,
            const char *path)
{
	if (fd >= 0 && fcntl(fd, F_SETFD, 0) == 0)
		add(plan, option, arena_printf(&plan->arena, "%d", fd), path);
	else if (errno != ENOENT && errno != ELOOP && errno != ENOTDIR &&
	         errno != EACCES)
		fatal("cannot mount %s: %s", path, strerror(errno));
}

static void
add_text(struct mount_plan *plan, const char *path, const char *text)
{
	int fd = memfd_create("file", 0);

	if (fd < 0 || !io_write_all(fd, span_of(text != NULL ? text : "")) ||
	    lseek(fd, 0, SEEK_SET) < 0)
		fatal("cannot hide %s: %s", path, strerror(errno));
	add_from_fd(plan, "--ro-bind-data", fd, path);
}

/* What a mount can tell apart. */
static enum path_grant
mount_grant(const struct path_rule *rule)
{
	enum path_grant grant = path_rule_on_host(rule);

	return grant == GRANT_CONNECT ? GRANT_READ : grant;
}

static void
add_hidden(struct mount_plan *plan, const struct path_rule *rule)
{
	const struct path_rule *above = rule;
	struct stat stat;

	if (lstat(rule->path, &stat) < 0 || S_ISLNK(stat.st_mode))
		return;
	if (!S_ISDIR(stat.st_mode)) {
		add_text(plan, rule->path, rule->detail);
		return;
	}
	add(plan, "--tmpfs", rule->path);

	/* Landlock's rights add up from the root down. */
	while (plan->with_landlock && above != NULL &&
	       above->grant != GRANT_WRITE)
		above = path_rules_above(plan->rules, above);
	if (above != NULL)
		*array_push(plan->sealed, plan->sealed_count) = rule->path;
}

static void
add_host(struct mount_plan *plan, const struct path_rule *rule)
{
	enum path_grant grant = mount_grant(rule);

	if (strcmp(rule->path, "/dev") == 0 && grant == GRANT_HIDDEN)
		add(plan, "--dev", "/dev");
	else if (grant == mount_grant(path_rules_above(plan->rules, rule)))
		return;
	else if (grant == GRANT_HIDDEN)
		add_hidden(plan, rule);
	else if (path_within(rule->path, "/dev") &&
	         !path_within(rule->path, "/dev/shm"))
		add(plan, "--dev-bind-try", rule->path, rule->path);
	else
		add_from_fd(plan,
		            grant == GRANT_WRITE ? "--bind-fd" : "--ro-bind-fd",
		            path_open_exactly(rule->path), rule->path);
}

static void
add_rule(struct mount_plan *plan, const struct path_rule *rule)
{
	switch (rule->form) {
	case FORM_HOST:
		add_host(plan, rule);
		break;
	case FORM_PRIVATE:
		add(plan, "--bind", rule->detail, rule->path);
		break;
	case FORM_TEXT:
		add_text(plan, rule->path, rule->detail);
		break;
	case FORM_LINK:
		add(plan, "--symlink", rule->detail, rule->path);
		break;
	case FORM_BUILT_IN:
		break;
	}
}

/*
 * A mount keeps a file from being replaced, but not the directory above it. A
 * directory that is a mount point cannot be renamed, even if that mount is
 * covered by a later one. So these pin the way to a protected file, and do not
 * cut the writable tree into several mounts.
 */
static void
add_pins(struct mount_plan *plan)
{
	auto_path_rules struct path_rules pins = {0};

	for (size_t i = 1; i < plan->rules->count; i++) {
		const struct path_rule *rule = &plan->rules->items[i];
		const struct path_rule *above =
			path_rules_above(plan->rules, rule);

		if (above == plan->rules->items ||
		    mount_grant(above) != GRANT_WRITE ||
		    rule->grant == GRANT_WRITE || access(rule->path, F_OK) < 0)
			continue;
		for (const char *slash = rule->path + strlen(above->path);
		     (slash = strchr(slash + 1, '/')) != NULL;)
			path_rules_set(&pins,
			               (struct path_rule){
					       .path = arena_text(
						       &plan->arena,
						       span_between(rule->path,
			                                            slash))});
	}
	if (pins.count > 0)
		path_rules_sort(&pins);
	for (size_t i = pins.count; i-- > 0;)
		add(plan, "--tmpfs",
		    arena_text(&plan->arena, span_of(pins.items[i].path)));
}

/*
 * Read-only mounts do not stop connect(). This hides each socket that is in use
 * just now and that no rule grants, such as an editor's.
 */
static void
hide_sockets(struct path_rules *rules)
{
	auto_buf struct buf table = {0};

	io_read_file(AT_FDCWD, "/proc/net/unix", SOCKET_TABLE_MAX, &table);
	for (struct span line, rest = buf_span(&table);
	     span_split(&rest, '\n', &line);) {
		const char *start = memmem(line.data, line.len, " /", 2);
		if (start == NULL)
			continue;

		auto_free char *bound = xstrndup(
			start + 1, (size_t)(span_end(line) - start - 1));
		if (path_within(bound, "/run") || path_within(bound, "/proc"))
			continue;

		auto_free char *path = realpath(bound, NULL);
		struct stat stat;

		if (path != NULL &&
		    path_rule_on_host(path_rules_find(rules, path)) ==
		            GRANT_READ &&
		    lstat(path, &stat) == 0 && S_ISSOCK(stat.st_mode))
			path_rules_set(rules,
			               (struct path_rule){.path = path,
			                                  .topic = TOPIC_SOCKET,
			                                  .incidental = true});
	}
	path_rules_sort(rules);
}

static bool
may_mount(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3,
	                                          0};
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];

	return syscall(SYS_capget, &header, caps) == 0 &&
	       (caps[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

/* For each bind, bubblewrap reads the table of all the mounts so far. */
static bool
can_wait(const struct path_rules *rules, const struct path_rule *rule)
{
	for (const struct path_rule *other = rule + 1;
	     other < rules->items + rules->count; other++)
		if (path_within(other->path, rule->path))
			return false;
	return rule->grant == GRANT_HIDDEN && strcmp(rule->path, "/dev") != 0;
}

static void
make_plan(struct mount_plan *plan, const char *program)
{
	const char *terminal = ttyname(STDOUT_FILENO);

	add(plan, program);
	if (!may_mount())
		add(plan, "--unshare-user");
	add(plan,
	    plan->rules->items[0].grant == GRANT_WRITE ? "--bind" : "--ro-bind",
	    "/", "/");
	add_pins(plan);
	for (int late = 0; late <= 1; late++)
		for (size_t i = 1; i < plan->rules->count; i++)
			if (can_wait(plan->rules, &plan->rules->items[i]) ==
			    late)
				add_rule(plan, &plan->rules->items[i]);
	/* Where ttyname() looks for a terminal that is not in /dev/pts. */
	if (terminal != NULL)
		add(plan, "--dev-bind-try", terminal, "/dev/console");
	for (size_t i = 0; i < plan->sealed_count; i++)
		add(plan, "--remount-ro", plan->sealed[i]);
	add(plan, "--chdir", "/", "/bin/sh", "-c", "echo $$; read x");
	*array_push(plan->argv, plan->count) = NULL;
}

static bool
join_users(int namespace)
{
	struct stat theirs, ours;

	return fstat(namespace, &theirs) == 0 &&
	       stat("/proc/self/ns/user", &ours) == 0 &&
	       (theirs.st_ino == ours.st_ino ||
	        setns(namespace, CLONE_NEWUSER) == 0);
}

/* bubblewrap may nest a second user namespace in that which has the mounts. */
bool
bubblewrap_join(struct namespaces *built, struct error *err)
{
	auto_close int mounts = steal_fd(&built->mounts),
		       users = steal_fd(&built->users);
	auto_close int owner = ioctl(mounts, NS_GET_USERNS);

	return (owner >= 0 && join_users(owner) &&
	        setns(mounts, CLONE_NEWNS) == 0 && join_users(users)) ||
	       error_sys(err, "cannot join bubblewrap's namespace");
}

static bool
open_namespaces(pid_t holder, struct namespaces *built, struct error *err)
{
	auto_free char *path = xasprintf("/proc/%d/ns", (int)holder);
	auto_close int dir = open(path, O_PATH | O_CLOEXEC);

	built->mounts = openat(dir, "mnt", O_RDONLY | O_CLOEXEC);
	built->users = openat(dir, "user", O_RDONLY | O_CLOEXEC);
	return (built->mounts >= 0 && built->users >= 0) ||
	       error_sys(err, "cannot open %s", path);
}

/* The shell says its pid, or bubblewrap why there is none. */
static bool
read_holder(int socket, pid_t *holder, struct error *err)
{
	auto_buf struct buf said = {0};

	for (ssize_t len;
	     (len = read(socket, buf_room(&said, 512), 512)) > 0;) {
		said.len += (size_t)len;

		struct span last = {0};
		for (struct span line, rest = buf_span(&said);
		     span_split(&rest, '\n', &line);)
			last = line;
		if (span_ends(buf_span(&said), "\n") &&
		    process_parse_pid(last, holder))
			return true;
	}

	struct span first = SPAN("bubblewrap failed");
	span_split(&(struct span){buf_string(&said), said.len}, '\n', &first);
	return error_set(err, "%.*s", SPAN_ARGS(first));
}

/* If bubblewrap is killed early its child waits for ever; hence the mark. */
static pid_t
start(const char *program, struct mount_plan plan, int socket)
{
	const char *root = getenv(ORPHANS_MARK);
	auto_free char *mark =
		root != NULL ? xasprintf(ORPHANS_MARK "=%s", root) : NULL;

	make_plan(&plan, program);

	pid_t pid = spawn(&(struct spawn_options){
		.argv = plan.argv,
		.envp = (char *[]){mark, NULL},
		.fds = (int[]){socket, socket, socket},
		.fd_count = 3,
	});

	free(plan.argv);
	free(plan.sealed);
	arena_free(&plan.arena);
	return pid;
}

/* Tells a file from one that has replaced it. It is 0 for none. */
static uint64_t
identity_of(const char *path)
{
	struct statx stat = {0};

	statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME,
	      &stat);
	return stat.stx_ino ^ ((uint64_t)stat.stx_btime.tv_nsec << 32) ^
	       (uint64_t)stat.stx_btime.tv_sec;
}

/*
 * Whether a rule's file has come, gone or been replaced since the last call. An
 * incidental socket that has is let go, as one made after the start would be.
 * So the list only shrinks, however busy the machine is.
 */
static bool
note_changes(struct path_rules *rules, uint64_t *identities, bool first)
{
	bool changed = false;

	for (size_t i = 0; i < rules->count; i++) {
		struct path_rule *rule = &rules->items[i];
		uint64_t now = identity_of(rule->path);

		if (rule->incidental &&
		    (now == 0 || (!first && now != identities[i])))
			rule->grant = GRANT_READ;
		changed |= now != identities[i];
		identities[i] = now;
	}
	return changed;
}

/* A file may go between our look at it and bubblewrap's, which then fails. */
bool
bubblewrap_build(const char *program, struct path_rules *rules,
                 bool with_landlock, struct namespaces *built,
                 struct error *err)
{
	hide_sockets(rules);

	auto_free uint64_t *identities =
		xcalloc(rules->count, sizeof(*identities));

	for (int try = 0, unexplained = 0;
	     try < TRIES_MAX && unexplained < TRIES_UNEXPLAINED; try++) {
		int ends[2];
		pid_t holder;

		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) <
		    0)
			return error_sys(err, "cannot make a socket");

		pid_t pid = start(
			program,
			(struct mount_plan){.rules = rules,
		                            .with_landlock = with_landlock},
			ends[1]);
		if (pid < 0)
			return error_sys(err, "cannot run %s", program);
		io_close_others(ends, 1);

		bool opened = read_holder(ends[0], &holder, err) &&
		              open_namespaces(holder, built, err);

		close(ends[0]);
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
		if (opened)
			return true;
		if (!note_changes(rules, identities, try == 0))
			unexplained++;
	}
	return false;
}
