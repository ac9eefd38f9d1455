#include "atlas/reader/reader.h"
#include "atlas/log/log_file.h"
#include "atlas/privsep/worker.h"
#include "atlas/project/files.h"
#include "atlas/reader/log_calls.h"
#include "atlas/tools/stack_tools.h"
#include "atlas/tools/tool.h"
#include "reader/reader_calls.h"

#include <time.h>

static const struct handler {
	const char *name;
	call_fn *run;
	bool quick; /* not worth a thread */
} handlers[] = {
	{.name = "atlas_status", .run = tool_status, .quick = true},
	{.name = "atlas_check", .run = tool_check},
	{.name = "atlas_errors", .run = tool_errors},
	{.name = "atlas_logs", .run = tool_logs},
	{.name = "atlas_logs_search", .run = tool_logs_search},
	{.name = "atlas_logs_follow", .run = tool_logs_follow},
	{.name = "atlas_config", .run = tool_config},
	{.name = "atlas_metrics", .run = tool_metrics},
	{.name = "atlas_wait_ready", .run = tool_wait_ready},
	{.name = CALL_OUTCOME, .run = call_outcome},
	{.name = CALL_STATE_CHANGE, .run = call_state_change},
	{.name = CALL_COMPLETE, .run = call_complete},
	{.name = CALL_PROMPT_DIAGNOSE, .run = prompt_diagnose},
	{.name = CALL_PROMPT_ADD_SERVICE, .run = prompt_add_service},
	{.name = CALL_PROMPT_STATUS, .run = prompt_status},
};

static const struct handler *
find_handler(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
		if (strcmp(handlers[i].name, name) == 0)
			return &handlers[i];
	return NULL;
}

bool
reader_call(struct call *call, struct buf *out, struct error *err)
{
	const struct handler *handler = find_handler(call->name);
	const char *ignored = json_get_string(call->args, ARG_IGNORED);

	if (handler == NULL)
		return error_set(err, "unknown tool: %s", call->name);
	if (ignored != NULL)
		buf_printf(out,
		           "(the unknown argument '%s' was ignored, so this is "
		           "of all services; pass service to choose one)\n",
		           ignored);
	return handler->run(call, out, err);
}

static void
start(struct task *task)
{
	const struct handler *handler = find_handler(task->call.name);

	if (handler != NULL && handler->quick)
		task_run(task, reader_call);
	else
		task_run_long(task, reader_call);
}

void
reader_main(void)
{
	tzset();
	log_file_reserve_descriptors();
	worker_main(&reader_policy, start);
}

static bool
prepare(const struct role *role, struct reach *reach, struct error *err)
{
	(void)err;
	role_reach_reading(role, reach);
	return true;
}

static void
grant_many(const struct role *role, struct opening *openings, size_t count)
{
	auto_open_dirs struct open_dirs dirs = OPEN_DIRS_NONE;

	for (struct opening *one = openings; one < openings + count; one++)
		if (one->file == FILE_SOCKET)
			error_set(&one->err,
			          "the reader may not talk to the runner");
		else
			one->fd = files_open_with(role->project, &dirs,
			                          one->file, one->name,
			                          &one->info, &one->err);
}

static int
grant(const struct role *role, uint32_t what, const char *name,
      struct file_info *info, struct error *err)
{
	struct opening one = {.file = what, .name = (char *)name, .fd = -1};

	grant_many(role, &one, 1);
	*info = one.info;
	*err = one.err;
	return one.fd;
}

struct role
reader_role(const struct project *project, bool unmasked)
{
	static const char *const environment[] = {"TZ", "TZDIR",
	                                          "ATLAS_PORT_OFFSET", NULL};

	return (struct role){
		.name = "reader",
		.helper = "atlas-reader",
		.broker_policy = &reader_broker_policy,
		.start = START_AWAITED,
		.environment = environment,
		.project = project,
		.unmasked = unmasked,
		.prepare = prepare,
		.grant = grant,
		.grant_many = grant_many,
	};
}
