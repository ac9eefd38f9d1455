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

#define READY(...) FIELD(struct ready_config, __VA_ARGS__)
static const struct field ready_fields[] = {
	{
		READY("http", TEXT, http),
		.check = value_check_url_or_path,
		.help = "URL, or path on the port, to GET",
	},
	{
		READY("status", NUMBER, status),
		.min = 100,
		.max = 599,
		.help = "Status to expect, instead of any 2xx",
	},
	{
		READY("command", TEXT, command),
		.help = "Command that exits 0 once ready",
	},
	{
		READY("timeout", NUMBER, timeout_s),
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

#define REMOTE(...) FIELD(struct remote_config, __VA_ARGS__)
static const struct field remote_fields[] = {
	{
		REMOTE("ssh", TEXT, ssh),
		.required = true,
		.check = value_check_host,
		.help = "Where ssh logs in",
	},
	{
		REMOTE("host", TEXT, host),
		.fallback = "localhost",
		.keeps_empty = true,
		.check = value_check_host,
		.help = "Host to reach from there",
	},
	{
		REMOTE("port", PORT, port),
		.required = true,
		.help = "Port on that host",
	},
	{0},
};
static const struct record remote_record = {
	.fields = remote_fields,
	.size = sizeof(struct remote_config),
};

#define SERVICE(...) FIELD(struct service_config, __VA_ARGS__)
static const struct field service_fields[] = {
	{
		SERVICE("command", TEXT, command),
		.override = OVERRIDE_REPLACES,
		.help = "Shell command; without one, only the port is watched",
	},
	{
		SERVICE("dir", TEXT, dir),
		.help = "Working directory",
	},
	{
		SERVICE("port", SERVICE_PORT, port),
		.override = OVERRIDE_REPLACES,
		.help = "Port to probe, exported as PORT; auto for a free one",
	},
	{
		SERVICE("listens", BOOL, listens),
		.override = OVERRIDE_REPLACES,
		.fallback = "false",
		.help = "With no port: ready only once it listens on some port",
	},
	{
		SERVICE("health", TEXT, health),
		.override = OVERRIDE_REPLACES,
		.check = value_check_url,
		.help = "URL to probe instead of the port",
	},
	{
		SERVICE("ready_log", REGEX, ready_log),
		.override = OVERRIDE_REPLACES,
		.help = "Regular expression for the line that means ready",
	},
	{
		SERVICE("depends_on", DEPENDENCIES, depends_on),
		.override = OVERRIDE_REPLACES,
		.live = true,
		.help = "Services to wait for",
	},
	{
		SERVICE("env", VARIABLES, env),
		.override = OVERRIDE_MERGES,
		.help = "Environment variables",
	},
	{
		SERVICE("enabled", BOOL, enabled),
		.override = OVERRIDE_REPLACES,
		.fallback = "true",
		.help = "False leaves the service out altogether",
	},
	{
		SERVICE("autostart", BOOL, autostart),
		.override = OVERRIDE_REPLACES,
		.fallback = "true",
		.live = true,
		.help = "False starts it only on request",
	},
	{
		SERVICE("oneshot", BOOL, oneshot),
		.override = OVERRIDE_REPLACES,
		.fallback = "false",
		.help = "Whether exiting 0 is success",
	},
	{
		SERVICE("tty", CHOICE, tty),
		.override = OVERRIDE_REPLACES,
		.help = "true for a full terminal, false for pipes",
	},
	{
		SERVICE("critical", BOOL, critical),
		.override = OVERRIDE_REPLACES,
		.fallback = "false",
		.live = true,
		.help = "Whether a failure raises an alert",
	},
	{
		SERVICE("restart", WORD, restart),
		.override = OVERRIDE_REPLACES,
		.words = restart_words,
		.fallback = "no",
		.live = true,
		.help = "What to do when it exits",
	},
	{
		SERVICE("max_restarts", NUMBER, max_restarts),
		.override = OVERRIDE_REPLACES,
		.fallback = "5",
		.live = true,
		.help = "Restarts in a row; 0 for no limit",
	},
	{
		SERVICE("start_timeout", NUMBER, start_timeout_s),
		.override = OVERRIDE_REPLACES,
		.fallback = "60",
		.live = true,
		.help = "Seconds until a slow start is noted; 0 for never",
	},
	{
		SERVICE("stop_signal", TEXT, stop_signal),
		.override = OVERRIDE_REPLACES,
		.fallback = "TERM",
		.check = value_check_signal,
		.live = true,
		.help = "The signal that asks it to stop",
	},
	{
		SERVICE("stop_command", TEXT, stop_command),
		.override = OVERRIDE_REPLACES,
		.live = true,
		.help = "Shell command that stops it, instead of the signal",
	},
	{
		SERVICE("stop_timeout", NUMBER, stop_timeout_s),
		.override = OVERRIDE_REPLACES,
		.fallback = "10",
		.min = 1,
		.max = 86400,
		.live = true,
		.help = "Seconds that it gets to stop before it is killed",
	},
	{
		SERVICE("probe_interval", NUMBER, probe_interval_s),
		.override = OVERRIDE_REPLACES,
		.min = 1,
		.live = true,
		.help = "Seconds between probes once it is ready",
	},
	{
		SERVICE("lock_file", TEXT, lock_file),
		.live = true,
		.help = "A tool's lock file, cleared before a start",
	},
	{
		SERVICE("health_timeout", NUMBER, health_timeout_s),
		.fallback = "2",
		.zero_means = 1,
		.live = true,
		.help = "Seconds for one probe",
	},
	{
		SERVICE("failure_threshold", NUMBER, failure_threshold),
		.fallback = "3",
		.zero_means = 1,
		.live = true,
		.help = "Missed probes in a row that count as a failure",
	},
	{
		SERVICE("on_unhealthy", WORD, on_unhealthy),
		.words = reaction_words,
		.fallback = "notify",
		.live = true,
		.help = "What to do after those misses",
	},
	{
		SERVICE("ready", RECORD, ready),
		.record = &ready_record,
		.help = "A further test of readiness",
	},
	{
		SERVICE("max_memory", SIZE, max_memory),
		.live = true,
		.help = "Memory limit of the process tree, such as 2G",
	},
	{
		SERVICE("memory_warn", SIZE, memory_warn),
		.live = true,
		.help = "Memory use that earns a note",
	},
	{
		SERVICE("on_memory_max", WORD, on_memory_max),
		.words = reaction_words,
		.fallback = "restart",
		.live = true,
		.help = "What to do over max_memory",
	},
	{
		SERVICE("remote", RECORD, remote),
		.record = &remote_record,
		.guarded = true,
		.help = "Forward the port over ssh instead of running a "
			"command",
	},
	{
		SERVICE("log_files", TEXTS, log_files),
		.override = OVERRIDE_REPLACES,
		.help = "Globs of files that it writes, to add to its log",
	},
	{
		SERVICE("watch", TEXTS, watch),
		.override = OVERRIDE_REPLACES,
		.live = true,
		.help = "Globs of files whose change restarts it",
	},
	{
		SERVICE("ignore_errors", TEXTS, ignore_errors),
		.override = OVERRIDE_REPLACES,
		.live = true,
		.help = "Known noise: errors with this text or /regex/ do not "
			"count",
	},
	{
		SERVICE("sandbox", RECORD, sandbox),
		.guarded = true,
		.override = OVERRIDE_REPLACES,
		.record = &sandbox_record,
		.help = "What it may reach beyond the default sandbox",
	},
	{SERVICE("open_key", HINT, open_key)},
	{.name = "open_url", .type = FIELD_IGNORED},
	{.name = "hide_logs", .type = FIELD_IGNORED},
	{.name = "critical_help", .type = FIELD_IGNORED},
	{0},
};
const struct record service_record = {
	.fields = service_fields,
	.size = sizeof(struct service_config),
};
