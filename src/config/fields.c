#include "config/fields.h"
#include "config/config_report.h"
#include "config/values.h"

const char *const verdict_words[] = {
	[VERDICT_UNSET] = "",
	[VERDICT_ALLOW] = "allow",
	[VERDICT_DENY] = "deny",
	NULL,
};

static const char *const platform_words[] = {
	[PLATFORM_NONE] = "",
	[PLATFORM_IOS] = "ios",
	[PLATFORM_ANDROID] = "android",
	NULL,
};

static const char *const container_words[] = {
	[CONTAINERS_ANY] = "",
	[CONTAINERS_DOCKER] = "docker",
	[CONTAINERS_PODMAN] = "podman",
	NULL,
};

static const char *const when_words[] = {
	[PRE_COMMAND_ALWAYS] = "always",
	[PRE_COMMAND_LOCKFILE] = "lockfile",
	NULL,
};

#define SANDBOX(...) FIELD(struct sandbox_config, __VA_ARGS__)
static const struct field sandbox_fields[] = {
	{
		SANDBOX("enabled", BOOL, enabled),
		.fallback = "true",
		.help = "False runs it with all your rights",
	},
	{
		SANDBOX("read", TEXTS, read),
		.help = "Hidden paths that it may read",
	},
	{
		SANDBOX("write", TEXTS, write),
		.help = "Further paths that it may write",
	},
	{
		SANDBOX("sockets", TEXTS, sockets),
		.help = "Further unix sockets that it may reach",
	},
	{
		SANDBOX("hide", TEXTS, hide),
		.help = "Further paths to hide from it",
	},
	{
		SANDBOX("require", BOOL, require),
		.fallback = "false",
		.help = "Whether it starts only if both layers hold",
	},
	{0},
};
const struct record sandbox_record = {
	.fields = sandbox_fields,
	.size = sizeof(struct sandbox_config),
	.switchable = true,
};

#define ACTION(...) FIELD(struct action_config, __VA_ARGS__)
static const struct field action_fields[] = {
	{
		ACTION("key", TEXT, key),
		.required = true,
		.check = value_check_character,
		.help = "One character that names it",
	},
	{
		ACTION("label", TEXT, label),
		.required = true,
		.help = "Its name in words",
	},
	{
		ACTION("command", TEXT, command),
		.required = true,
		.help = "Shell command",
	},
	{
		ACTION("confirm", TEXT, confirm),
		.guarded = true,
		.help = "Question that the user must agree to first",
	},
	{
		ACTION("pause_services", TEXTS, pause_services),
		.help = "Services to stop while it runs",
	},
	{
		ACTION("open_tunnel", BOOL, open_tunnel),
		.fallback = "false",
		.help = "Whether it needs the tunnel",
	},
	{
		ACTION("tty", CHOICE, tty),
		.help = "Give it a terminal, so that it can ask questions",
	},
	{
		ACTION("session", BOOL, session),
		.fallback = "false",
		.guarded = true,
		.help = "Whether it needs a terminal",
	},
	{
		ACTION("env_files", BOOL, env_files),
		.fallback = "true",
		.help = "Whether it gets the variables of env_files",
	},
	{
		ACTION("args", BOOL, args),
		.fallback = "false",
		.help = "Whether the caller may give arguments, as \"$@\"",
	},
	{
		ACTION("timeout", NUMBER, timeout_s),
		.help = "Seconds after which it is stopped; 0 for never",
	},
	{
		ACTION("platform", WORD, platform),
		.words = platform_words,
		.help = "The kind of device that it needs",
	},
	{
		ACTION("sandbox", RECORD, sandbox),
		.guarded = true,
		.record = &sandbox_record,
		.help = "What it may reach beyond the default sandbox",
	},
	{.name = "input_map", .type = FIELD_IGNORED},
	{.name = "device_id", .type = FIELD_IGNORED},
	{.name = "host_mode", .type = FIELD_IGNORED},
	{.name = "group", .type = FIELD_IGNORED},
	{.name = "heavy", .type = FIELD_IGNORED},
	{.name = "cache", .type = FIELD_IGNORED},
	{0},
};
const struct record action_record = {
	.fields = action_fields,
	.size = sizeof(struct action_config),
};

#define INFRA(...) FIELD(struct infra_config, __VA_ARGS__)
static const struct field infra_fields[] = {
	{
		INFRA("compose_file", TEXT_OR_TEXTS, compose_files),
		.required = true,
		.help = "A Compose file, or a list of them",
	},
	{
		INFRA("services", TEXTS, services),
		.help = "Compose's services to start; by default, all",
	},
	{
		INFRA("engine", WORD, engine),
		.words = container_words,
		.help = "By default, docker if it is installed",
	},
	{0},
};
static const struct record infra_record = {
	.fields = infra_fields,
	.size = sizeof(struct infra_config),
};

#define LOGS(...) FIELD(struct logs_config, __VA_ARGS__)
static const struct field logs_fields[] = {
	{
		LOGS("keep_days", NUMBER, keep_days),
		.override = OVERRIDE_REPLACES,
		.fallback = "7",
		.min = 1,
		.max = 36500,
		.help = "Days for which earlier runs are kept",
	},
	{
		LOGS("max_size", SIZE, max_size),
		.override = OVERRIDE_REPLACES,
		.fallback = "500M",
		.min = 1 << 20,
		.help = "Disk space for all logs together",
	},
	{0},
};
static const struct record logs_record = {
	.fields = logs_fields,
	.size = sizeof(struct logs_config),
};

#define TUNNEL(...) FIELD(struct tunnel_config, __VA_ARGS__)
static const struct field tunnel_fields[] = {
	{
		TUNNEL("enabled", BOOL, enabled),
		.override = OVERRIDE_REPLACES,
		.fallback = "true",
		.help = "False opens it only for actions",
	},
	{
		TUNNEL("local_port", PORT, local_port),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.help = "Port to listen on",
	},
	{
		TUNNEL("remote_host", TEXT, remote_host),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.check = value_check_host,
		.help = "Host to reach from ssh_host",
	},
	{
		TUNNEL("remote_port", PORT, remote_port),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.help = "Port on that host",
	},
	{
		TUNNEL("ssh_host", TEXT, ssh_host),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.check = value_check_host,
		.help = "Where ssh logs in",
	},
	{
		TUNNEL("keepalive_interval", NUMBER, keepalive_interval_s),
		.override = OVERRIDE_REPLACES,
		.fallback = "15",
		.zero_means = 15,
		.help = "Seconds between keepalives",
	},
	{
		TUNNEL("keepalive_max", NUMBER, keepalive_max),
		.override = OVERRIDE_REPLACES,
		.fallback = "3",
		.zero_means = 3,
		.help = "Missed keepalives that end a connection",
	},
	{
		TUNNEL("reconnect_cooldown", NUMBER, reconnect_cooldown_s),
		.override = OVERRIDE_REPLACES,
		.fallback = "30",
		.zero_means = 30,
		.help = "Longest wait to reconnect, in seconds",
	},
	{0},
};
static const struct record tunnel_record = {
	.fields = tunnel_fields,
	.size = sizeof(struct tunnel_config),
};

#define AGENTS(...) FIELD(struct agents_config, __VA_ARGS__)
static const struct field agents_fields[] = {
	{
		AGENTS("control", WORD, control),
		.words = verdict_words,
		.help = "For requests with no rule of their own",
	},
	{
		AGENTS("restart_service", RULE, rules[AGENT_RESTART_SERVICE]),
		.help = "Services that agents may restart",
	},
	{
		AGENTS("stop_service", RULE, rules[AGENT_STOP_SERVICE]),
		.help = "Services that agents may stop",
	},
	{
		AGENTS("start_service", RULE, rules[AGENT_START_SERVICE]),
		.help = "Services that agents may start",
	},
	{
		AGENTS("request", RULE, rules[AGENT_REQUEST]),
		.help = "Services to which agents may send more than GET and "
			"HEAD",
	},
	{
		AGENTS("send_input", RULE, rules[AGENT_SEND_INPUT]),
		.help = "Services at which agents may type; by default none",
	},
	{
		AGENTS("run_action", RULE, rules[AGENT_RUN_ACTION]),
		.help = "Actions that agents may run",
	},
	{0},
};
static const struct record agents_record = {
	.fields = agents_fields,
	.size = sizeof(struct agents_config),
};

#define CONFIG(...) FIELD(struct config, __VA_ARGS__)
static const struct field config_fields[] = {
	{
		CONFIG("name", TEXT, name),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.help = "The project's name",
	},
	{
		CONFIG("services", SERVICES, services),
		.override = OVERRIDE_MERGES,
		.required = true,
		.record = &service_record,
		.help = "Services by name",
	},
	{
		CONFIG("actions", ACTIONS, actions),
		.override = OVERRIDE_MERGES,
		.record = &action_record,
		.help = "Commands to run on request",
	},
	{
		CONFIG("profiles", PROFILES, profiles),
		.override = OVERRIDE_MERGES,
		.help = "Groups of services, for --profile",
	},
	{
		CONFIG("env_files", TEXTS, env_files),
		.help = "Dotenv files for services and actions",
	},
	{
		CONFIG("pre_command", TEXT, pre_command),
		.override = OVERRIDE_REPLACES,
		.keeps_empty = true,
		.help = "Setup step before any service; empty for none",
	},
	{
		CONFIG("pre_command_when", WORD, pre_command_when),
		.override = OVERRIDE_REPLACES,
		.words = when_words,
		.fallback = "always",
		.help = "When the setup step runs",
	},
	{
		CONFIG("infra", RECORD, infra),
		.override = OVERRIDE_REPLACES,
		.record = &infra_record,
		.guarded = true,
		.help = "Containers to bring up first",
	},
	{
		CONFIG("tunnel", RECORD, tunnel),
		.override = OVERRIDE_MERGES,
		.record = &tunnel_record,
		.guarded = true,
		.help = "A port forwarded over ssh",
	},
	{
		CONFIG("logs", RECORD, logs),
		.override = OVERRIDE_MERGES,
		.implied = true,
		.record = &logs_record,
		.help = "How much of the logs' history is kept",
	},
	{
		CONFIG("agents", RECORD, agents),
		.record = &agents_record,
		.guarded = true,
		.help = "What agents may do",
	},
	{
		CONFIG("sandbox", RECORD, sandbox),
		.guarded = true,
		.override = OVERRIDE_REPLACES,
		.record = &sandbox_record,
		.help = "What every command may reach beyond the default "
			"sandbox",
	},
	{.name = "mobile",
         .type = FIELD_IGNORED,
         .override = OVERRIDE_REPLACES},
	{.name = "deploy", .type = FIELD_IGNORED},
	{.name = "worktree", .type = FIELD_IGNORED},
	{.name = "affected",
         .type = FIELD_IGNORED,
         .override = OVERRIDE_REPLACES},
	{0},
};
const struct record config_record = {
	.fields = config_fields,
	.size = sizeof(struct config),
	.extensible = true,
};

const struct field *
field_find(const struct record *record, struct place *place,
           struct report *report)
{
	struct guess guess = {.unknown = place->key};
	const struct field *field;

	for (field = record->fields; field->name != NULL; field++)
		if (strcmp(field->name, place->key) == 0)
			return field;
	if (report->errors.overflowed ||
	    (record->extensible &&
	     span_starts(span_of(place->key), FIELD_EXTENSION)))
		return NULL;
	for (field = record->fields; field->name != NULL; field++)
		guess_consider(&guess, field->name);
	place->key = guess_name(&guess);
	report_error(report, place, "unknown field%s",
	             guess_hint(report, &guess));
	return NULL;
}
