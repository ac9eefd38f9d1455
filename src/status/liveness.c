/* Reading the status file, and telling whether its runner still lives. */
#include "atlas/base/alloc.h"
#include "atlas/base/proc.h"
#include "atlas/project/files.h"
#include "atlas/project/wire.h"
#include "atlas/status/status.h"

#include <inttypes.h>

#define STALE_AFTER_S 120

/* Heartbeats are whole seconds, and the two clocks are read apart. */
#define START_SLACK_S 2

static bool
process_lives(const struct project *project, const struct stack_status *status,
              struct error *err)
{
	auto_free char *name = xasprintf("%" PRId64, status->pid);
	auto_close int fd =
		project_open(project, FILE_PROCESS, name, NULL, err);
	struct proc_stat process;

	if (fd < 0 || !proc_stat_read(fd, &process) || process.zombie)
		return false;
	/* A process younger than the heartbeat only inherited the pid. */
	return status_age(status) > STALE_AFTER_S ||
	       proc_started_wall_ms(&process) / 1000 - START_SLACK_S <=
	               status->updated_at;
}

/*
 * The lock decides, since the pid may be hidden (hidepid) or mean another
 * process (a pid namespace). Only a runner that may keep no lock goes by its
 * pid.
 */
static bool
runner_lives(const struct project *project, const struct stack_status *status,
             struct error *err)
{
	auto_close int lock =
		project_open(project, FILE_HELD_LOCK, NULL, NULL, err);
	pid_t holder = lock >= 0 ? files_lock_holder(lock) : 0;

	if (holder != 0)
		return holder == status->pid;
	return !(err->code == ESRCH && status->prompt) &&
	       process_lives(project, status, err);
}

static bool
check_live(const struct project *project, const struct stack_status *status,
           struct error *err)
{
	auto_error struct error why = {0};

	if (status->pid < 0)
		return error_set(err, "unreadable status file: it has no pid");
	if (!runner_lives(project, status, &why))
		return why.code == EMFILE || why.code == ENFILE
		               ? error_set(err, "%s", why.text)
		               : error_set(err,
		                           "process %" PRId64 " is not alive",
		                           status->pid);
	if (status->updated_at < 0)
		return error_set(err, "status file has no heartbeat (written "
		                      "by an older atlas)");
	if (status_age(status) > STALE_AFTER_S)
		return error_set(err,
		                 "status is stale (last heartbeat %" PRId64
		                 "s ago)",
		                 status_age(status));
	return true;
}

bool
status_read(const struct project *project, struct stack_status *status,
            struct error *err)
{
	auto_close int fd = project_open(project, FILE_STATUS, NULL, NULL, err);

	if (fd < 0 &&
	    (project_is_out_of_reach(err) || err->code == PROJECT_UNKNOWN))
		return false;
	if (fd < 0 && err->code == ENOENT)
		return error_set(err, "no status file");

	json_t *document =
		fd >= 0 ? json_read_object(fd, STATUS_MAX_BYTES, err) : NULL;

	if (document == NULL)
		return error_set(err, "unreadable status file: %s", err->text);
	*status = status_decode(document);
	return true;
}

bool
status_load(const struct project *project, struct stack_status *status,
            struct error *err)
{
	auto_expecting size_t expecting = project_expect_begin();

	project_expect(project, FILE_STATUS, NULL);
	project_expect(project, FILE_HELD_LOCK, NULL);

	bool live = status_read(project, status, err) &&
	            check_live(project, status, err);

	if (!live)
		status_free(status);
	return live;
}

bool
status_require(const struct project *project, struct stack_status *status,
               struct error *err)
{
	if (status_load(project, status, err))
		return true;
	if (err->code == PROJECT_UNKNOWN)
		err->kind = ERROR_NOT_RUNNING;
	return !project_is_out_of_reach(err) && err->code != PROJECT_UNKNOWN &&
	       error_of_kind(err, ERROR_NOT_RUNNING, WIRE_NOT_RUNNING " (%s)",
	                     err->text);
}
