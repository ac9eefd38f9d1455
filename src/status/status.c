#include "atlas/status/status.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/proc.h"
#include "atlas/project/wire.h"

#include <inttypes.h>

#define STALE_AFTER_S 120

/* Heartbeats are whole seconds, and the two clocks are read apart. */
#define START_SLACK_S 2

int64_t
status_age(const json_t *status)
{
	int64_t now = clock_wall_ms() / 1000;
	int64_t written = json_get_int(status, "updated_at", 0);

	return written > now ? 0 : now - (written > 0 ? written : 0);
}

static bool
not_alive(int64_t pid, struct error *err)
{
	return error_set(err, "process %" PRId64 " is not alive", pid);
}

static bool
check_live(const struct project *project, const json_t *status,
           struct error *err)
{
	int64_t pid = json_get_int(status, "pid", -1);
	if (pid < 0)
		return error_set(err, "unreadable status file: it has no pid");

	auto_free char *name = xasprintf("%" PRId64, pid);
	auto_close int fd =
		project_open(project, FILE_PROCESS, name, NULL, err);
	struct proc_stat process;

	if (fd < 0 && err->code != ENOENT && err->code != ESRCH)
		return false;
	if (fd < 0 || !proc_stat_read(fd, &process) || process.zombie)
		return not_alive(pid, err);

	int64_t heartbeat = json_get_int(status, "updated_at", -1);
	if (heartbeat < 0)
		return error_set(err, "status file has no heartbeat (written "
		                      "by an older atlas)");
	if (status_age(status) > STALE_AFTER_S)
		return error_set(err,
		                 "status is stale (last heartbeat %" PRId64
		                 "s ago)",
		                 status_age(status));
	/* A process younger than the heartbeat only inherited the pid. */
	if (proc_started_wall_ms(&process) / 1000 - START_SLACK_S > heartbeat)
		return not_alive(pid, err);
	return true;
}

json_t *
status_read(const struct project *project, struct error *err)
{
	auto_close int fd = project_open(project, FILE_STATUS, NULL, NULL, err);
	if (fd < 0 && err->code == ENOENT) {
		error_set(err, "no status file");
		return NULL;
	}

	json_t *status =
		fd >= 0 ? json_read_object(fd, STATUS_MAX_BYTES, err) : NULL;
	if (status == NULL)
		error_set(err, "unreadable status file: %s", err->text);
	return status;
}

json_t *
status_load(const struct project *project, struct error *err)
{
	json_auto_t *status = status_read(project, err);

	return status != NULL && check_live(project, status, err)
	               ? steal(&status)
	               : NULL;
}

const char *
status_state(const json_t *row)
{
	const char *state = json_get_string(row, "state");

	return state != NULL ? state : "";
}

bool
status_unknown_service(json_t *services, const char *name, struct error *err)
{
	auto_buf struct buf known = {0};
	const char *key;
	json_t *row;

	json_object_foreach(services, key, row)
		buf_join(&known, ", ", key);
	return error_set(err, WIRE_UNKNOWN_SERVICE, name, buf_string(&known));
}
