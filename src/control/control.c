#include "atlas/control/control.h"
#include "atlas/base/utf8.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/privsep/worker.h"
#include "atlas/project/files.h"
#include "atlas/project/wire.h"
#include "atlas/status/changes.h"

#include "atlas/base/io.h"
#include <sys/socket.h>

#include <linux/magic.h>
#include <sys/vfs.h>

#define CLIENT_TEXT_MAX 100

/* All that an agent can ask, whatever the front sends. */
static const struct control_command {
	const char *tool;
	const char *cmd;
	const char *args[6];
	bool masks; /* the runner's side masks the reply, unless told not to */
} requests[] = {
	{.tool = "atlas_restart_service",
         .cmd = "restart_service",
         .args = {"service"}},
	{.tool = "atlas_stop_service",
         .cmd = "stop_service",
         .args = {"service"}},
	{.tool = "atlas_start_service",
         .cmd = "start_service",
         .args = {"service"}},
	{.tool = "atlas_run_action",
         .cmd = "run_action",
         .args = {"action", "confirmed", "args"}},
	{.tool = "atlas_send_input",
         .cmd = "send_input",
         .args = {"service", "text"}},
	{.tool = "atlas_reload", .cmd = "reload"},
	{.tool = "atlas_request",
         .cmd = "request",
         .args = {"service", "path", "method", "headers", "body"},
         .masks = true},
};

/* They tie a line of the audit log to an agent's session. */
static const char *const session_variables[] = {
	"OMP_SESSION_ID",   "CLAUDE_SESSION_ID",   "CLAUDE_CODE_SESSION_ID",
	"CODEX_SESSION_ID", "ATLAS_AGENT_SESSION", NULL,
};

static json_t *
describe_session(const json_t *client)
{
	json_auto_t *session = json_object();

	for (const char *const *name = session_variables; *name != NULL;
	     name++) {
		const char *value = getenv(*name);

		if (value != NULL && span_trim(span_of(value)).len > 0)
			json_object_set_new(session, *name,
			                    json_from_text(value));
	}
	json_object_set(session, "threadId",
	                json_object_get(client, "threadId"));
	return json_object_size(session) > 0 ? steal(&session) : NULL;
}

/* context is the client's name, version and threadId, as it gave them. */
static json_t *
describe_caller(struct span context)
{
	static const char *const keys[] = {"name", "version"};
	json_auto_t *client = json_loadb(context.data, context.len, 0, NULL);
	json_t *caller = json_pack("{s:s, s:o*}", "kind", "agent", "session",
	                           describe_session(client));

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		const char *text = json_get_string(client, keys[i]);

		if (text != NULL)
			json_object_set_new(
				caller, keys[i],
				json_from_bytes(utf8_prefix(span_of(text),
			                                    CLIENT_TEXT_MAX)));
	}
	return caller;
}

static bool
forward(const struct control_command *request, struct call *call,
        struct buf *out, struct error *err)
{
	json_auto_t *caller = describe_caller(task_of(call)->body.context);
	json_auto_t *args = json_object();

	for (const char *const *name = request->args; *name != NULL; name++)
		json_object_set(args, *name,
		                json_object_get(call->args, *name));
	if (request->masks && call->unmasked)
		json_object_set_new(args, "unmasked", json_true());

	json_auto_t *data =
		wire_call(call->project, request->cmd, args, caller, err);
	/* A wait goes on from the reply as data, and words it itself. */
	if (json_object_get(data, "changes") != NULL &&
	    !json_get_bool(call->args, "wait")) {
		config_changes_write(data, false, out);
		return true;
	}
	if (data != NULL) {
		json_write(out, data, JSON_INDENT(2));
		return true;
	}
	if (call->unmasked)
		return false;
	if (err->kind == ERROR_UNCONFIRMED) {
		/* Masked alone, so that the sentence keeps its closing quote.
		 */
		mask_text(out, span_of(err->detail));
		return wire_unconfirmed(err, err->subject, buf_string(out));
	}
	mask_text(out, span_of(err->text));
	return error_reword(err, "%s", buf_string(out));
}

static bool
control_call(struct call *call, struct buf *out, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		if (strcmp(requests[i].tool, call->name) == 0)
			return forward(&requests[i], call, out, err);
	return error_set(err, "unknown tool: %s", call->name);
}

static void
start(struct task *task)
{
	task_run_long(task, control_call);
}

void
control_main(void)
{
	worker_main(&control_policy, start);
}

/* Those of Windows, of virtual machines' shares and of FUSE may not. */
static bool
surely_holds_sockets(const struct project *project)
{
	struct statfs fs;

	return fstatfs(project->fd, &fs) == 0 &&
	       (fs.f_type == EXT4_SUPER_MAGIC || fs.f_type == XFS_SUPER_MAGIC ||
	        (uint32_t)fs.f_type == BTRFS_SUPER_MAGIC ||
	        fs.f_type == TMPFS_MAGIC || fs.f_type == OVERLAYFS_SUPER_MAGIC);
}

static bool
prepare(const struct role *role, struct reach *reach, struct error *err)
{
	auto_close int spare =
		files_open_spare_sockets(!surely_holds_sockets(role->project));
	auto_free char *spare_path = realpath(io_fd_path(spare).text, NULL);

	(void)err;
	role_reach_project(role, reach, ACCESS_LIST | ACCESS_CONNECT);
	if (spare_path != NULL)
		reach_path(reach, spare_path, ACCESS_LIST | ACCESS_CONNECT);
	return true;
}

static int
grant(const struct role *role, uint32_t what, const char *name,
      struct file_info *info, struct error *err)
{
	if (what != FILE_SOCKET) {
		error_set(err, "the control worker may not read files");
		return -1;
	}

	auto_close int fd =
		files_open(role->project, FILE_SOCKET, name, info, err);
	struct iovec mark = {WIRE_AGENT_MARK, strlen(WIRE_AGENT_MARK)};

	/* After EPIPE nothing more can be sent, but a refusal can be read. */
	if (fd < 0 ||
	    sendmsg(fd, &(struct msghdr){.msg_iov = &mark, .msg_iovlen = 1},
	            MSG_NOSIGNAL) >= 0 ||
	    errno == EPIPE)
		return steal_fd(&fd);
	error_sys(err, "cannot write to " PROGRAM " dev");
	return -1;
}

struct role
control_role(const struct project *project, bool unmasked)
{
	return (struct role){
		.name = "control",
		.broker_policy = &control_broker_policy,
		.environment = session_variables,
		.project = project,
		.unmasked = unmasked,
		.prepare = prepare,
		.grant = grant,
	};
}
