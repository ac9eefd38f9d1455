#include "config/fields.h"
#include "config/values.h"

const char *const condition_words[] = {
	[CONDITION_HEALTHY] = "healthy",
	[CONDITION_STARTED] = "started",
	[CONDITION_COMPLETED] = "completed_successfully",
	[CONDITION_LOG_READY] = "log_ready",
	NULL,
};

static const char *const restart_words[] = {
	[RESTART_NO] = "no",
	[RESTART_ON_FAILURE] = "on_failure",
	[RESTART_ALWAYS] = "always",
	NULL,
};

static const char *const reaction_words[] = {
	[REACTION_NOTIFY] = "notify",
	[REACTION_RESTART] = "restart",
	NULL,
};

#define READY(member) offsetof(struct ready_config, member)
static const struct field ready_fields[] = {
	{
		.name = "http",
		.type = FIELD_TEXT,
		.offset = READY(http),
		.check = value_check_url_or_path,
		.help = "URL, or path on the port, to GET",
	},
	{
		.name = "status",
		.type = FIELD_NUMBER,
		.offset = READY(status),
		.min = 100,
		.max = 599,
		.help = "Status to expect, instead of any 2xx",
	},
	{
		.name = "command",
		.type = FIELD_TEXT,
		.offset = READY(command),
		.help = "Command that exits 0 once ready",
	},
	{
		.name = "timeout",
		.type = FIELD_NUMBER,
		.offset = READY(timeout_s),
		.fallback = "5",
		.zero_means = 1,
		.help = "Seconds for one try",
	},
	{0},
};
static const struct record ready_record = {
	.fields = ready_fields,
	.size = sizeof(struct ready_config),
};

#define REMOTE(member) offsetof(struct remote_config, member)
static const struct field remote_fields[] = {
	{
		.name = "ssh",
		.type = FIELD_TEXT,
		.offset = REMOTE(ssh),
		.required = true,
		.check = value_check_host,
		.help = "Where ssh logs in",
	},
	{
		.name = "host",
		.type = FIELD_TEXT,
		.offset = REMOTE(host),
		.fallback = "localhost",
		.keeps_empty = true,
		.check = value_check_host,
		.help = "Host to reach from there",
	},
	{
		.name = "port",
		.type = FIELD_PORT,
		.offset = REMOTE(port),
		.required = true,
		.help = "Port on that host",
	},
	{0},
};
static const struct record remote_record = {
	.fields = remote_fields,
	.size = sizeof(struct remote_config),
};

#define SERVICE(member) offsetof(struct service_config, member)
static const struct field service_fields[] = {
	{
		.name = "command",
		.type = FIELD_TEXT,
		.offset = SERVICE(command),
		.override = OVERRIDE_REPLACES,
		.help = "Shell command; without one, only the port is watched",
	},
	{
		.name = "dir",
		.type = FIELD_TEXT,
		.offset = SERVICE(dir),
		.help = "Working directory",
	},
	{
		.name = "port",
		.type = FIELD_SERVICE_PORT,
		.offset = SERVICE(port),
		.override = OVERRIDE_REPLACES,
		.help = "Port to probe, exported as PORT; auto for a free one",
	},
	{
		.name = "health",
		.type = FIELD_TEXT,
		.offset = SERVICE(health),
		.override = OVERRIDE_REPLACES,
		.check = value_check_url,
		.help = "URL to probe instead of the port",
	},
	{
		.name = "ready_log",
		.type = FIELD_REGEX,
		.offset = SERVICE(ready_log),
		.override = OVERRIDE_REPLACES,
		.help = "Regular expression for the line that means ready",
	},
	{
		.name = "depends_on",
		.type = FIELD_DEPENDENCIES,
		.offset = SERVICE(depends_on),
		.override = OVERRIDE_REPLACES,
		.help = "Services to wait for",
	},
	{
		.name = "env",
		.type = FIELD_VARIABLES,
		.offset = SERVICE(env),
		.help = "Environment variables",
	},
	{
		.name = "enabled",
		.type = FIELD_BOOL,
		.offset = SERVICE(enabled),
		.override = OVERRIDE_REPLACES,
		.fallback = "true",
		.help = "False leaves the service out altogether",
	},
	{
		.name = "autostart",
		.type = FIELD_BOOL,
		.offset = SERVICE(autostart),
		.override = OVERRIDE_REPLACES,
		.fallback = "true",
		.help = "False starts it only on request",
	},
	{
		.name = "oneshot",
		.type = FIELD_BOOL,
		.offset = SERVICE(oneshot),
		.override = OVERRIDE_REPLACES,
		.fallback = "false",
		.help = "Whether exiting 0 is success",
	},
	{
		.name = "critical",
		.type = FIELD_BOOL,
		.offset = SERVICE(critical),
		.override = OVERRIDE_REPLACES,
		.fallback = "false",
		.help = "Whether a failure raises an alert",
	},
	{
		.name = "restart",
		.type = FIELD_WORD,
		.offset = SERVICE(restart),
		.override = OVERRIDE_REPLACES,
		.words = restart_words,
		.fallback = "no",
		.help = "What to do when it exits",
	},
	{
		.name = "max_restarts",
		.type = FIELD_NUMBER,
		.offset = SERVICE(max_restarts),
		.override = OVERRIDE_REPLACES,
		.fallback = "5",
		.help = "Restarts in a row; 0 for no limit",
	},
	{
		.name = "start_timeout",
		.type = FIELD_NUMBER,
		.offset = SERVICE(start_timeout_s),
		.override = OVERRIDE_REPLACES,
		.fallback = "60",
		.help = "Seconds until a slow start is noted; 0 for never",
	},
	{
		.name = "lock_file",
		.type = FIELD_TEXT,
		.offset = SERVICE(lock_file),
		.help = "A tool's lock file, cleared before a start",
	},
	{
		.name = "health_timeout",
		.type = FIELD_NUMBER,
		.offset = SERVICE(health_timeout_s),
		.fallback = "2",
		.zero_means = 1,
		.help = "Seconds for one probe",
	},
	{
		.name = "failure_threshold",
		.type = FIELD_NUMBER,
		.offset = SERVICE(failure_threshold),
		.fallback = "3",
		.zero_means = 1,
		.help = "Missed probes in a row that count as a failure",
	},
	{
		.name = "on_unhealthy",
		.type = FIELD_WORD,
		.offset = SERVICE(on_unhealthy),
		.words = reaction_words,
		.fallback = "notify",
		.help = "What to do after those misses",
	},
	{
		.name = "ready",
		.type = FIELD_RECORD,
		.offset = SERVICE(ready),
		.record = &ready_record,
		.help = "A further test of readiness",
	},
	{
		.name = "max_memory",
		.type = FIELD_SIZE,
		.offset = SERVICE(max_memory),
		.help = "Memory limit of the process tree, such as 2G",
	},
	{
		.name = "memory_warn",
		.type = FIELD_SIZE,
		.offset = SERVICE(memory_warn),
		.help = "Memory use that earns a note",
	},
	{
		.name = "on_memory_max",
		.type = FIELD_WORD,
		.offset = SERVICE(on_memory_max),
		.words = reaction_words,
		.fallback = "restart",
		.help = "What to do over max_memory",
	},
	{
		.name = "remote",
		.type = FIELD_RECORD,
		.offset = SERVICE(remote),
		.record = &remote_record,
		.help = "Forward the port over ssh instead of running a "
			"command",
	},
	{
		.name = "watch",
		.type = FIELD_TEXTS,
		.offset = SERVICE(watch),
		.override = OVERRIDE_REPLACES,
		.help = "Globs of files whose change restarts it",
	},
	{
		.name = "sandbox",
		.type = FIELD_RECORD,
		.offset = SERVICE(sandbox),
		.override = OVERRIDE_REPLACES,
		.record = &sandbox_record,
		.help = "What it may reach beyond the default sandbox",
	},
	{.name = "open_key", .type = FIELD_HINT, .offset = SERVICE(open_key)},
	{.name = "open_url", .type = FIELD_IGNORED},
	{.name = "hide_logs", .type = FIELD_IGNORED},
	{.name = "critical_help", .type = FIELD_IGNORED},
	{0},
};
const struct record service_record = {
	.fields = service_fields,
	.size = sizeof(struct service_config),
};
