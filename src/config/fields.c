#include "config/fields.h"
#include "config/guess.h"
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

#define SANDBOX(member) offsetof(struct sandbox_config, member)
static const struct field sandbox_fields[] = {
	{
		.name = "enabled",
		.type = FIELD_BOOL,
		.offset = SANDBOX(enabled),
		.fallback = "true",
		.help = "False runs it with all your rights",
	},
	{
		.name = "read",
		.type = FIELD_TEXTS,
		.offset = SANDBOX(read),
		.help = "Hidden paths that it may read",
	},
	{
		.name = "write",
		.type = FIELD_TEXTS,
		.offset = SANDBOX(write),
		.help = "Further paths that it may write",
	},
	{
		.name = "sockets",
		.type = FIELD_TEXTS,
		.offset = SANDBOX(sockets),
		.help = "Further unix sockets that it may reach",
	},
	{
		.name = "hide",
		.type = FIELD_TEXTS,
		.offset = SANDBOX(hide),
		.help = "Further paths to hide from it",
	},
	{
		.name = "require",
		.type = FIELD_BOOL,
		.offset = SANDBOX(require),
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

#define ACTION(member) offsetof(struct action_config, member)
static const struct field action_fields[] = {
	{
		.name = "key",
		.type = FIELD_TEXT,
		.offset = ACTION(key),
		.required = true,
		.check = value_check_character,
		.help = "One character that names it",
	},
	{
		.name = "label",
		.type = FIELD_TEXT,
		.offset = ACTION(label),
		.required = true,
		.help = "Its name in words",
	},
	{
		.name = "command",
		.type = FIELD_TEXT,
		.offset = ACTION(command),
		.required = true,
		.help = "Shell command",
	},
	{
		.name = "confirm",
		.type = FIELD_TEXT,
		.offset = ACTION(confirm),
		.guarded = true,
		.help = "Question that the user must agree to first",
	},
	{
		.name = "pause_services",
		.type = FIELD_TEXTS,
		.offset = ACTION(pause_services),
		.help = "Services to stop while it runs",
	},
	{
		.name = "open_tunnel",
		.type = FIELD_BOOL,
		.offset = ACTION(open_tunnel),
		.fallback = "false",
		.help = "Whether it needs the tunnel",
	},
	{
		.name = "tty",
		.type = FIELD_CHOICE,
		.offset = ACTION(tty),
		.help = "Give it a terminal, so that it can ask questions",
	},
	{
		.name = "session",
		.type = FIELD_BOOL,
		.offset = ACTION(session),
		.fallback = "false",
		.guarded = true,
		.help = "Whether it needs a terminal",
	},
	{
		.name = "env_files",
		.type = FIELD_BOOL,
		.offset = ACTION(env_files),
		.fallback = "true",
		.help = "Whether it gets the variables of env_files",
	},
	{
		.name = "args",
		.type = FIELD_BOOL,
		.offset = ACTION(args),
		.fallback = "false",
		.help = "Whether the caller may give arguments, as \"$@\"",
	},
	{
		.name = "timeout",
		.type = FIELD_NUMBER,
		.offset = ACTION(timeout_s),
		.help = "Seconds after which it is stopped; 0 for never",
	},
	{
		.name = "platform",
		.type = FIELD_WORD,
		.offset = ACTION(platform),
		.words = platform_words,
		.help = "The kind of device that it needs",
	},
	{
		.name = "sandbox",
		.guarded = true,
		.type = FIELD_RECORD,
		.offset = ACTION(sandbox),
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

#define INFRA(member) offsetof(struct infra_config, member)
static const struct field infra_fields[] = {
	{
		.name = "compose_file",
		.type = FIELD_TEXT_OR_TEXTS,
		.offset = INFRA(compose_files),
		.required = true,
		.help = "A Compose file, or a list of them",
	},
	{
		.name = "services",
		.type = FIELD_TEXTS,
		.offset = INFRA(services),
		.help = "Compose's services to start; by default, all",
	},
	{
		.name = "engine",
		.type = FIELD_WORD,
		.offset = INFRA(engine),
		.words = container_words,
		.help = "By default, docker if it is installed",
	},
	{0},
};
static const struct record infra_record = {
	.fields = infra_fields,
	.size = sizeof(struct infra_config),
};

#define LOGS(member) offsetof(struct logs_config, member)
static const struct field logs_fields[] = {
	{
		.name = "keep_days",
		.type = FIELD_NUMBER,
		.offset = LOGS(keep_days),
		.override = OVERRIDE_REPLACES,
		.fallback = "7",
		.min = 1,
		.max = 36500,
		.help = "Days for which earlier runs are kept",
	},
	{
		.name = "max_size",
		.type = FIELD_SIZE,
		.offset = LOGS(max_size),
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

#define TUNNEL(member) offsetof(struct tunnel_config, member)
static const struct field tunnel_fields[] = {
	{
		.name = "enabled",
		.type = FIELD_BOOL,
		.offset = TUNNEL(enabled),
		.override = OVERRIDE_REPLACES,
		.fallback = "true",
		.help = "False opens it only for actions",
	},
	{
		.name = "local_port",
		.type = FIELD_PORT,
		.offset = TUNNEL(local_port),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.help = "Port to listen on",
	},
	{
		.name = "remote_host",
		.type = FIELD_TEXT,
		.offset = TUNNEL(remote_host),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.check = value_check_host,
		.help = "Host to reach from ssh_host",
	},
	{
		.name = "remote_port",
		.type = FIELD_PORT,
		.offset = TUNNEL(remote_port),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.help = "Port on that host",
	},
	{
		.name = "ssh_host",
		.type = FIELD_TEXT,
		.offset = TUNNEL(ssh_host),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.check = value_check_host,
		.help = "Where ssh logs in",
	},
	{
		.name = "keepalive_interval",
		.type = FIELD_NUMBER,
		.offset = TUNNEL(keepalive_interval_s),
		.override = OVERRIDE_REPLACES,
		.fallback = "15",
		.zero_means = 15,
		.help = "Seconds between keepalives",
	},
	{
		.name = "keepalive_max",
		.type = FIELD_NUMBER,
		.offset = TUNNEL(keepalive_max),
		.override = OVERRIDE_REPLACES,
		.fallback = "3",
		.zero_means = 3,
		.help = "Missed keepalives that end a connection",
	},
	{
		.name = "reconnect_cooldown",
		.type = FIELD_NUMBER,
		.offset = TUNNEL(reconnect_cooldown_s),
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

#define AGENTS(member) offsetof(struct agents_config, member)
static const struct field agents_fields[] = {
	{
		.name = "control",
		.type = FIELD_WORD,
		.offset = AGENTS(control),
		.words = verdict_words,
		.help = "For requests with no rule of their own",
	},
	{
		.name = "restart_service",
		.type = FIELD_RULE,
		.offset = AGENTS(rules[AGENT_RESTART_SERVICE]),
		.help = "Services that agents may restart",
	},
	{
		.name = "stop_service",
		.type = FIELD_RULE,
		.offset = AGENTS(rules[AGENT_STOP_SERVICE]),
		.help = "Services that agents may stop",
	},
	{
		.name = "start_service",
		.type = FIELD_RULE,
		.offset = AGENTS(rules[AGENT_START_SERVICE]),
		.help = "Services that agents may start",
	},
	{
		.name = "request",
		.type = FIELD_RULE,
		.offset = AGENTS(rules[AGENT_REQUEST]),
		.help = "Services to which agents may send more than GET and "
			"HEAD",
	},
	{
		.name = "send_input",
		.type = FIELD_RULE,
		.offset = AGENTS(rules[AGENT_SEND_INPUT]),
		.help = "Services at which agents may type; by default none",
	},
	{
		.name = "run_action",
		.type = FIELD_RULE,
		.offset = AGENTS(rules[AGENT_RUN_ACTION]),
		.help = "Actions that agents may run",
	},
	{0},
};
static const struct record agents_record = {
	.fields = agents_fields,
	.size = sizeof(struct agents_config),
};

#define CONFIG(member) offsetof(struct config, member)
static const struct field config_fields[] = {
	{
		.name = "name",
		.type = FIELD_TEXT,
		.offset = CONFIG(name),
		.override = OVERRIDE_REPLACES,
		.required = true,
		.help = "The project's name",
	},
	{
		.name = "services",
		.type = FIELD_SERVICES,
		.offset = CONFIG(services),
		.override = OVERRIDE_MERGES,
		.required = true,
		.record = &service_record,
		.help = "Services by name",
	},
	{
		.name = "actions",
		.type = FIELD_ACTIONS,
		.offset = CONFIG(actions),
		.override = OVERRIDE_MERGES,
		.record = &action_record,
		.help = "Commands to run on request",
	},
	{
		.name = "profiles",
		.type = FIELD_PROFILES,
		.offset = CONFIG(profiles),
		.override = OVERRIDE_MERGES,
		.help = "Groups of services, for --profile",
	},
	{
		.name = "env_files",
		.type = FIELD_TEXTS,
		.offset = CONFIG(env_files),
		.help = "Dotenv files for services and actions",
	},
	{
		.name = "pre_command",
		.type = FIELD_TEXT,
		.offset = CONFIG(pre_command),
		.override = OVERRIDE_REPLACES,
		.keeps_empty = true,
		.help = "Setup step before any service; empty for none",
	},
	{
		.name = "pre_command_when",
		.type = FIELD_WORD,
		.offset = CONFIG(pre_command_when),
		.override = OVERRIDE_REPLACES,
		.words = when_words,
		.fallback = "always",
		.help = "When the setup step runs",
	},
	{
		.name = "infra",
		.type = FIELD_RECORD,
		.offset = CONFIG(infra),
		.override = OVERRIDE_REPLACES,
		.record = &infra_record,
		.guarded = true,
		.help = "Containers to bring up first",
	},
	{
		.name = "tunnel",
		.type = FIELD_RECORD,
		.offset = CONFIG(tunnel),
		.override = OVERRIDE_MERGES,
		.record = &tunnel_record,
		.guarded = true,
		.help = "A port forwarded over ssh",
	},
	{
		.name = "logs",
		.type = FIELD_RECORD,
		.offset = CONFIG(logs),
		.override = OVERRIDE_MERGES,
		.implied = true,
		.record = &logs_record,
		.help = "How much of the logs' history is kept",
	},
	{
		.name = "agents",
		.type = FIELD_RECORD,
		.offset = CONFIG(agents),
		.record = &agents_record,
		.guarded = true,
		.help = "What agents may do",
	},
	{
		.name = "sandbox",
		.guarded = true,
		.type = FIELD_RECORD,
		.offset = CONFIG(sandbox),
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
