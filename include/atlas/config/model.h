/*
 * A project's configuration, merged and checked, with every default filled in.
 * atlas.yaml(5) says what the keys mean. A text that was not given is NULL, and
 * so is an empty one unless its comment says otherwise. A port that was not
 * given is 0. Paths are as written: relative to the root, or absolute.
 */
#ifndef ATLAS_CONFIG_MODEL_H
#define ATLAS_CONFIG_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text_list {
	const char **items;
	size_t count;
};

struct variable {
	const char *name;
	const char *value; /* may be empty */
};

struct variable_list {
	struct variable *items;
	size_t count;
};

/* Indexes into config->services. */
struct index_list {
	size_t *items;
	size_t count;
};

enum condition {
	CONDITION_HEALTHY,
	CONDITION_STARTED,
	CONDITION_COMPLETED,
	CONDITION_LOG_READY,
};

struct dependency {
	const char *name;
	size_t index; /* into config->services; below the dependent's own */
	enum condition condition;
};

struct dependency_list {
	struct dependency *items;
	size_t count;
};

/* A boolean whose default depends on other keys. */
enum choice {
	CHOICE_UNSET,
	CHOICE_FALSE,
	CHOICE_TRUE,
};

enum restart_policy {
	RESTART_NO,
	RESTART_ON_FAILURE,
	RESTART_ALWAYS,
};

enum reaction {
	REACTION_NOTIFY,
	REACTION_RESTART,
};

/* Exactly one of http and command is set. */
struct ready_config {
	const char *http; /* always a whole URL, also if a path was written */
	uint32_t status;  /* 0 for any 2xx */
	const char *command;
	uint32_t timeout_s;
};

struct remote_config {
	const char *ssh;
	const char *host;
	uint16_t port;
};

/* Paths are as written, and may start with "~" or "$NAME". */
struct sandbox_config {
	bool enabled;
	bool require;
	struct text_list read, write, sockets, hide;
};

struct service_config {
	const char *name;    /* passes names_valid_stem() */
	const char *command; /* NULL for an infra or remote service */
	const char *dir;
	uint16_t port;  /* the one in use: shifted, or chosen */
	bool auto_port; /* it was written as "auto" */
	bool listens;   /* on a port of its own choosing */
	const char *health;
	const char *ready_log; /* for ready_log_compile() */
	struct dependency_list depends_on;
	struct variable_list env;
	bool enabled;
	bool autostart;
	bool oneshot; /* also if another waits for it to complete */
	bool critical;
	enum choice tty;
	enum restart_policy restart; /* never "no" for a remote service */
	uint32_t max_restarts;       /* 0 for no limit */
	uint32_t start_timeout_s;    /* 0 for none */
	const char *stop_signal;     /* for config_signal() */
	const char *stop_command;
	uint32_t stop_timeout_s;   /* at least 1 */
	uint32_t probe_interval_s; /* 0 to leave it to the runner */
	const char *lock_file;
	uint32_t health_timeout_s;  /* at least 1 */
	uint32_t failure_threshold; /* at least 1 */
	enum reaction on_unhealthy;
	struct ready_config *ready; /* or NULL */
	uint64_t max_memory;        /* bytes; 0 for no limit */
	uint64_t memory_warn;
	enum reaction on_memory_max;
	struct remote_config *remote;   /* or NULL */
	struct sandbox_config *sandbox; /* or NULL */
	struct text_list log_files;     /* globs, relative to dir */
	struct text_list watch;         /* globs, relative to dir */
	struct text_list ignore_errors; /* search queries */
	const char *open_key; /* only to warn of an action with that key */
};

/* Whether it has no process of ours, and only its port is watched. */
static inline bool
config_is_infra(const struct service_config *service)
{
	return service->command == NULL && service->remote == NULL;
}

/* Whether a connection tells if it is alive. */
static inline bool
config_has_live_check(const struct service_config *service)
{
	return service->health != NULL || service->port != 0;
}

enum platform {
	PLATFORM_NONE,
	PLATFORM_IOS,
	PLATFORM_ANDROID,
};

struct action_config {
	const char *key; /* one character */
	const char *label;
	const char *command;
	const char *confirm;
	struct text_list pause_services; /* may name what is no service */
	bool open_tunnel;
	bool session;
	enum choice tty;
	bool args;
	bool env_files;     /* it gets their variables */
	uint32_t timeout_s; /* 0 for none */
	enum platform platform;
	struct sandbox_config *sandbox; /* or NULL */
};

struct profile_config {
	const char *name;
	struct text_list services; /* each is a service */
};

enum container_program {
	CONTAINERS_ANY,
	CONTAINERS_DOCKER,
	CONTAINERS_PODMAN,
};

struct infra_config {
	struct text_list compose_files; /* at least one */
	struct text_list services;      /* those to start; none for all */
	enum container_program engine;
};

struct logs_config {
	uint32_t keep_days;
	uint64_t max_size;
};

struct tunnel_config {
	bool enabled;
	uint16_t local_port;
	const char *remote_host;
	uint16_t remote_port;
	const char *ssh_host;
	uint32_t keepalive_interval_s; /* these three are at least 1 */
	uint32_t keepalive_max;
	uint32_t reconnect_cooldown_s;
};

enum pre_command_when {
	PRE_COMMAND_ALWAYS,
	PRE_COMMAND_LOCKFILE,
};

enum agent_request {
	AGENT_RESTART_SERVICE,
	AGENT_STOP_SERVICE,
	AGENT_START_SERVICE,
	AGENT_SAFE_REQUEST, /* it has no key, and so no rule of its own */
	AGENT_REQUEST,
	AGENT_SEND_INPUT,
	AGENT_RUN_ACTION,
};

enum verdict {
	VERDICT_UNSET,
	VERDICT_ALLOW,
	VERDICT_DENY,
};

struct agent_rule {
	enum verdict verdict;
	bool listed; /* members get the verdict, and all others its opposite */
	struct text_list members;
};

struct agents_config {
	enum verdict control;
	struct agent_rule rules[AGENT_RUN_ACTION + 1];
};

struct config {
	const char *name;
	struct service_config *services; /* dependencies first, else by name */
	size_t service_count;
	struct action_config *actions;
	size_t action_count;
	struct profile_config *profiles;
	size_t profile_count;
	struct text_list env_files;
	const char *pre_command; /* NULL to detect one; empty for none */
	enum pre_command_when pre_command_when;
	struct infra_config *infra;     /* or NULL */
	struct tunnel_config *tunnel;   /* or NULL */
	struct agents_config *agents;   /* or NULL */
	struct sandbox_config *sandbox; /* or NULL */
	struct logs_config *logs;
	bool infra_is_local;       /* atlas.local.yaml sets it */
	struct text_list warnings; /* "FILE:LINE: PATH: MESSAGE" */

	/* The text that stands in for a missing atlas.yaml; else NULL. */
	const char *inferred;
	struct text_list inferred_from; /* paths whose change may change it */

	uint16_t port_offset;
	bool *moved_ports; /* by port as written; NULL without an offset */
	struct index_list by_name; /* the services, sorted by name */
	struct arena *arena;       /* holds all of the above */
};

#endif
