#include "runner/edits/activity.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/proc_tree.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Of a larger tree, the ends of the rest are seen only at the next look. */
#define PIDFDS_MAX 12
#define SUBSTANTIAL_US 10000

/* struct pidfd_info of Linux 6.15, which few headers have yet. */
struct pidfd_exit_info {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_EXIT_INFO _IOWR(0xFF, 11, struct pidfd_exit_info)
#define HAS_EXIT_INFO 8

struct observed_process {
	struct tree_member member;
	int64_t started_ms; /* or when it last executed a program */
	bool helper;
	bool runs_script; /* as in "node server.js" */
	bool auxiliary;
	bool old;
	bool departed; /* a zombie that has been reported */
	int64_t cpu_us, reaped_ms;
	uint64_t read_bytes, written_bytes, disk_bytes;
	int pidfd;
	struct callback ended;
	LIST_ENTRY(observed_process) link;
};

void
activity_init(struct activity *activity, struct callback ended)
{
	*activity = (struct activity){.ended = ended};
}

static void
close_pidfd(struct observed_process *process)
{
	callback_free(&process->ended);
	cleanup_close(&process->pidfd);
}

static void
forget(struct observed_process *process)
{
	LIST_REMOVE(process, link);
	close_pidfd(process);
	free(process);
}

void
activity_clear(struct activity *activity)
{
	for (struct observed_process *next,
	     *process = LIST_FIRST(&activity->processes);
	     process != NULL; process = next) {
		next = LIST_NEXT(process, link);
		forget(process);
	}
}

void
activity_settle(struct activity *activity)
{
	struct observed_process *process;

	LIST_FOREACH(process, &activity->processes, link)
		process->old = true;
}

static bool
is_helper(const char *name)
{
	static const char *const helpers[] = {
		"sh",    "bash",  "dash",         "zsh",
		"sleep", "ps",    "pgrep",        "pkill",
		"kill",  "bwrap", "atlas-keeper", "atlas-sandbox"};

	for (size_t i = 0; i < ARRAY_LEN(helpers); i++)
		if (strcmp(name, helpers[i]) == 0)
			return true;
	return false;
}

static bool
is_started_by_script(const struct activity *activity,
                     const struct observed_process *process)
{
	const struct observed_process *parent;

	LIST_FOREACH(parent, &activity->processes, link)
		if (parent->member.pid == process->member.stat.parent)
			return parent->runs_script;
	return false;
}

/* Call when it is new, and when it has executed another program. */
static void
identify(struct activity *activity, struct observed_process *process,
         const char *root)
{
	pid_t pid = process->member.pid;
	auto_free char *path = process_link(pid, "exe");
	auto_buf struct buf command = {0};
	unsigned language = language_of_program(path != NULL ? path : "", root);
	struct span word, words;

	process->helper = is_helper(process->member.stat.name);
	process->auxiliary = (path != NULL && language == 0) ||
	                     is_started_by_script(activity, process);
	activity->languages |= language;
	process_read(pid, "cmdline", &command);

	const char *first = buf_string(&command);

	first += MIN(strlen(first) + 1, command.len);
	process->runs_script = language_of_file(first) != 0 &&
	                       strstr(first, "node_modules/") == NULL;
	for (words = buf_span(&command); span_split(&words, '\0', &word);) {
		enum lazy_server server = source_server_of(word);

		if (server != SERVER_OTHER)
			activity->server = server;
	}
}

static int64_t
take_cpu_us(struct observed_process *process)
{
	int64_t before = process->cpu_us;

	process->cpu_us = MAX(before, proc_cpu_ns(process->member.pid) / 1000);
	return process->cpu_us - before;
}

/* Returns by how much the counter after a label has grown. */
static uint64_t
take_counter(const char *text, const char *label, uint64_t *last)
{
	const char *at = strstr(text, label);
	uint64_t before = *last;

	if (at != NULL)
		*last = MAX(before, strtoull(at + strlen(label), NULL, 10));
	return *last - before;
}

/* Adds what it has used since the last call. False if that is nothing. */
static bool
add_usage(struct observed_process *process, struct activity_change *change)
{
	int64_t cpu_us = take_cpu_us(process);
	auto_buf struct buf io = {0};

	if (cpu_us == 0)
		return false;
	change->cpu_us += cpu_us;
	process_read(process->member.pid, "io", &io);
	change->read_bytes +=
		take_counter(buf_string(&io), "rchar: ", &process->read_bytes);

	uint64_t written = take_counter(buf_string(&io),
	                                "wchar: ", &process->written_bytes);

	if (take_counter(buf_string(&io),
	                 "\nwrite_bytes: ", &process->disk_bytes) > 0)
		change->written_bytes += written;
	return true;
}

int64_t
activity_skip(struct activity *activity)
{
	struct activity_change change = {0};
	struct observed_process *process;

	LIST_FOREACH(process, &activity->processes, link)
		add_usage(process, &change);
	return change.cpu_us;
}

static void
measure(struct observed_process *process, struct activity_change *change)
{
	const struct tree_member *member = &process->member;
	bool worked = add_usage(process, change);

	change->runnable = change->runnable || member->stat.working ||
	                   (worked && member->stat.threads > 1 &&
	                    process_has_runnable_thread(member->pid));
}

static enum departure_kind
ending_of(int wait_status)
{
	int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;

	return wait_status == 0 || signal == SIGTERM || signal == SIGINT ||
	                       signal == SIGHUP || signal == SIGUSR2 ||
	                       signal == SIGPIPE
	               ? ENDED_WELL
	               : ENDED_BADLY;
}

static void
report_departure(struct observed_process *process,
                 struct activity_change *change)
{
	struct pidfd_exit_info info = {.mask = HAS_EXIT_INFO};
	struct departure departure = {
		.started_ms = process->started_ms,
		.old = process->old,
		.zombie = process->member.stat.zombie &&
	                  (process->old || process->cpu_us >= SUBSTANTIAL_US),
		.substantial = process->cpu_us >= SUBSTANTIAL_US,
		.auxiliary = process->auxiliary,
		.wait_status = process->member.stat.wait_status};

	if (process->helper || process->departed)
		return;
	if (process->member.stat.zombie) {
		departure.how = ending_of(departure.wait_status);
	} else if (ioctl(process->pidfd, GET_EXIT_INFO, &info) == 0 &&
	           (info.mask & HAS_EXIT_INFO)) {
		departure.wait_status = info.wait_status;
		departure.how = ending_of(info.wait_status);
	}
	if (process->old)
		change->old_gone_ms = clock_steady_ms();
	if (departure.started_ms >= change->last.started_ms)
		change->last = departure;
}

static void
report_birth(const struct observed_process *process,
             struct activity_change *change)
{
	if (!process->helper &&
	    (change->born_ms == 0 || process->started_ms < change->born_ms))
		change->born_ms = process->started_ms;
}

/*
 * The earliest start of a child that a new watcher has reaped since a look too
 * long ago, or 0. Only the child's processor time is left to tell of it.
 */
static int64_t
take_reaped(const struct activity *activity, struct observed_process *process,
            int64_t now_ms)
{
	int64_t reaped_ms = process->member.stat.reaped_ms - process->reaped_ms;
	int64_t since_ms = MAX(activity->sampled_ms, process->started_ms);

	process->reaped_ms += reaped_ms;
	return !process->old && !process->helper && !process->runs_script &&
	                       reaped_ms * 1000 >= SUBSTANTIAL_US &&
	                       now_ms - since_ms >= ACTIVITY_BLIND_MS
	               ? since_ms
	               : 0;
}

/* A program that executes itself again has been replaced as well. */
static void
update(struct activity *activity, struct observed_process *process,
       const struct tree_member *now, const char *root,
       struct activity_change *change)
{
	bool executed = now->stat.stack != 0 &&
	                process->member.stat.stack != 0 &&
	                now->stat.stack != process->member.stat.stack;

	if (executed && process->old) {
		report_departure(process, change);
		process->started_ms = clock_steady_ms() - 3 * ACTIVITY_TICK_MS;
		process->old = false;
	} else if (executed) {
		process->started_ms =
			MAX(process->started_ms, activity->sampled_ms);
	}
	process->member = *now;
	if (executed) {
		identify(activity, process, root);
		report_birth(process, change);
	}
}

static struct observed_process *
find(const struct activity *activity, const struct tree_member *member)
{
	struct observed_process *process;

	LIST_FOREACH(process, &activity->processes, link)
		if (process->member.pid == member->pid &&
		    process->member.stat.started_ms == member->stat.started_ms)
			return process;
	return NULL;
}

static struct observed_process *
add(struct activity *activity, const struct tree_member *member,
    const char *root)
{
	struct observed_process *process = xmalloc(sizeof(*process));

	*process = (struct observed_process){
		.member = *member,
		.started_ms = member->stat.started_ms + clock_steady_ms() -
	                      clock_boot_ms(),
		.pidfd = -1,
		.ended = activity->ended,
	};
	identify(activity, process, root);
	LIST_INSERT_HEAD(&activity->processes, process, link);
	return process;
}

void
activity_sample(struct activity *activity, pid_t keeper, const char *root,
                struct activity_change *change)
{
	auto_tree struct tree tree = tree_below(keeper);
	int64_t now_ms = clock_steady_ms(), reaped_since_ms = 0;
	bool was_seen = false; /* the child that has been reaped */

	change->count = change->zombies = change->sleeps = 0;
	change->newest_ms = change->slept_ms = 0;
	change->runnable = false;
	for (size_t i = 0; i < tree.count; i++) {
		struct observed_process *process =
			find(activity, &tree.members[i]);

		if (process != NULL)
			update(activity, process, &tree.members[i], root,
			       change);
		else
			report_birth(
				process = add(activity, &tree.members[i], root),
				change);
		measure(process, change);

		int64_t child_ms = take_reaped(activity, process, now_ms);

		reaped_since_ms = MAX(reaped_since_ms, child_ms);
		change->new_wrote |=
			!process->old && process->written_bytes > 0;
		if (process->member.stat.zombie) {
			report_departure(process, change);
			process->departed = true;
			change->zombies++;
			close_pidfd(process);
		} else if (strcmp(process->member.stat.name, "sleep") == 0) {
			change->sleeps++;
			change->slept_ms =
				MAX(change->slept_ms, process->started_ms);
		} else if (!process->helper) {
			change->newest_ms =
				MAX(change->newest_ms, process->started_ms);
			if (change->count++ < PIDFDS_MAX &&
			    process->pidfd < 0 &&
			    (process->pidfd =
			             (int)syscall(SYS_pidfd_open,
			                          process->member.pid, 0)) >= 0)
				callback_on(&process->ended, process->pidfd,
				            EV_READ);
		}
	}
	for (struct observed_process *next,
	     *process = LIST_FIRST(&activity->processes);
	     process != NULL; process = next) {
		next = LIST_NEXT(process, link);
		/* A list of children can miss one while a sibling ends. */
		if (tree_has(&tree, process->member.pid) ||
		    member_alive(&process->member))
			continue;
		report_departure(process, change);
		was_seen |= !process->helper;
		forget(process);
	}
	if (!was_seen && reaped_since_ms > change->last.started_ms)
		change->last =
			(struct departure){.started_ms = reaped_since_ms};
	change->last.substantial |= reaped_since_ms != 0;
	activity->sampled_ms = now_ms;
}

static bool
read_watches_of(pid_t pid, const char *kind, struct buf *watches)
{
	auto_free char *path = xasprintf("/proc/%d/fd", (int)pid);
	auto_dir DIR *dir = opendir(path);
	bool any = false;

	DIR_FOREACH(entry, dir) {
		char target[32];
		ssize_t len = readlinkat(dirfd(dir), entry->d_name, target,
		                         sizeof(target));

		if (span_is((struct span){target, (size_t)MAX(len, 0)}, kind)) {
			auto_free char *info =
				xasprintf("fdinfo/%s", entry->d_name);

			process_read(pid, info, watches);
			any = true;
		}
	}
	return any;
}

bool
activity_read_watches(const struct activity *activity, const char *kind,
                      struct buf *watches)
{
	const struct observed_process *process;
	bool any = false;

	LIST_FOREACH(process, &activity->processes, link)
		any |= !process->helper &&
		       read_watches_of(process->member.pid, kind, watches);
	return any;
}

bool
activity_watches(struct span watches, ino_t inode)
{
	char key[40];
	int len =
		snprintf(key, sizeof(key), " ino:%jx sdev:", (uintmax_t)inode);

	return memmem(watches.data, watches.len, key, (size_t)len) != NULL;
}
