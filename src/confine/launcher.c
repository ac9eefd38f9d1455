/*
 * "atlas __confine", and the environment that tells it what to do. It starts
 * unconfined, so the command's own variables, such as LD_PRELOAD, must mean
 * nothing to it. They come under a prefix.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/privsep/packet.h"
#include "atlas/privsep/sandbox.h"
#include "atlas/project/names.h"
#include "confine/confinement.h"
#include "confine/places.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define VARIABLE "atlas_variable_"
/* Its value is digits for grant, topic and form, and then the path. */
#define RULE "atlas_rule_"
#define DETAIL "atlas_detail_" /* of the rule before it */
#define BUBBLEWRAP "atlas_bubblewrap"
#define LANDLOCK "atlas_landlock"
#define IN_STACK "atlas_in_stack"
#define BUILDER "atlas_builder" /* it is only to build the namespaces */

#define CANNOT_START 127

/* What root keeps: its rights over files, and to become another user. */
#define KEPT_CAPABILITIES                                              \
	(CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) |      \
	 CAP_TO_MASK(CAP_FOWNER) | CAP_TO_MASK(CAP_FSETID) |           \
	 CAP_TO_MASK(CAP_KILL) | CAP_TO_MASK(CAP_SETGID) |             \
	 CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_NET_BIND_SERVICE) | \
	 CAP_TO_MASK(CAP_AUDIT_WRITE))

static void
put(json_t *environment, const char *prefix, const char *name,
    const char *value)
{
	auto_free char *whole = xasprintf("%s%s", prefix, name);

	json_object_set_new_nocheck(environment, whole,
	                            json_string_nocheck(value));
}

static const char *
get(json_t *environment, const char *name)
{
	return json_string_value(json_object_get(environment, name));
}

static enum path_grant
grant_of(const struct confinement *confinement, const char *path)
{
	auto_free char *real = path_resolve(confinement->dir, path);

	return path_rule_on_host(path_rules_find(&confinement->rules, real));
}

static bool
has_grant_within(const struct confinement *confinement, const char *dir)
{
	for (size_t i = 0; i < confinement->rules.count; i++)
		if (confinement->rules.items[i].topic == TOPIC_CONFIGURED &&
		    path_within(confinement->rules.items[i].path, dir))
			return true;
	return false;
}

static bool
names_pnpm_store(const struct confinement *confinement)
{
	auto_free char *workspace = place_workspace(confinement->root);
	auto_arena struct arena *arena = NULL;
	struct text_list files = places_of(
		".npmrc pnpm-workspace.yaml ~/.npmrc $XDG_CONFIG_HOME/pnpm/rc",
		&arena);

	for (size_t i = 0; i < files.count; i++) {
		auto_free char *path = path_resolve(workspace, files.items[i]);
		auto_close int fd =
			open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		auto_buf struct buf text = {0};

		if (fd >= 0 && io_read_all(fd, 1 << 20, &text) &&
		    (strstr(buf_string(&text), "store-dir") ||
		     strstr(buf_string(&text), "storeDir")))
			return true;
	}
	return false;
}

/*
 * pnpm tries a link beside its store, which fails here. It would take the
 * project for another disk, and start a store there that pnpm outside then
 * rejects.
 */
static void
keep_pnpm_store(const struct confinement *confinement, json_t *out)
{
	auto_free char *store = place_expand("$PNPM_HOME/store");
	struct stat there, here;

	if (stat(store, &there) == 0 && stat(confinement->root, &here) == 0 &&
	    there.st_dev == here.st_dev && !names_pnpm_store(confinement)) {
		put(out, VARIABLE, "npm_config_store_dir", store);
		put(out, VARIABLE, "pnpm_config_store_dir", store);
	}
}

/* Defaults that keep tools from noticing. The command's own variables win. */
static void
put_defaults(const struct confinement *confinement, json_t *out)
{
	if (confinement->uses_pnpm &&
	    confinement->layers->layers != LAYERS_NONE)
		keep_pnpm_store(confinement, out);
	/* It passes over settings that it cannot write, and complains. */
	if (confinement->layers->layers != LAYERS_NONE &&
	    confinement->temporary != NULL) {
		auto_free char *cache =
			place_expand("$XDG_CACHE_HOME/matplotlib");

		put(out, VARIABLE, "MPLCONFIGDIR", cache);
	}
	if (confinement->layers->bubblewrap == NULL)
		return;
	put(out, VARIABLE, "UV_LINK_MODE", "copy"); /* or it warns */
	put(out, VARIABLE, "HUSKY", "0"); /* it would install git hooks */
}

static void
put_temporary(const struct confinement *confinement, json_t *given, json_t *out)
{
	const char *own = confinement->temporary;
	const char *tmp = get(given, "TMPDIR"),
		   *run = get(given, "XDG_RUNTIME_DIR");
	const char *java = get(given, "JAVA_TOOL_OPTIONS");
	bool is_tmp = strcmp(own, "/tmp") == 0;

	/* Without one, gunicorn and others put their sockets in the home. */
	if (run == NULL || (grant_of(confinement, run) < GRANT_WRITE &&
	                    !has_grant_within(confinement, run)))
		put(out, VARIABLE, "XDG_RUNTIME_DIR", own);
	if ((tmp == NULL && is_tmp) ||
	    grant_of(confinement, tmp != NULL ? tmp : "/tmp") == GRANT_WRITE)
		return;
	put(out, VARIABLE, "TMPDIR", own);
	if (is_tmp)
		return;

	/* Java pays no heed to TMPDIR. */
	auto_free char *options =
		xasprintf("-Djava.io.tmpdir=%s%s%s", own,
	                  java != NULL ? " " : "", java != NULL ? java : "");
	put(out, VARIABLE, "JAVA_TOOL_OPTIONS", options);
}

static void
put_rules(const struct path_rules *rules, json_t *out)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct path_rule *rule = &rules->items[i];
		auto_free char *number = xasprintf("%zu", i);
		auto_free char *text = xasprintf("%c%c%c%s", '0' + rule->grant,
		                                 '0' + rule->topic,
		                                 '0' + rule->form, rule->path);

		put(out, RULE, number, text);
		if (rule->detail != NULL)
			put(out, DETAIL, number, rule->detail);
	}
}

/* By its path: a keeper, which runs it, has another /proc/self/exe. */
static const char *
own_path(void)
{
	static char *path;

	if (path == NULL)
		path = realpath("/proc/self/exe", NULL);
	return path != NULL ? path : "/nonexistent/atlas";
}

struct confined_command
confinement_wrap(const struct confinement *confinement, const char *const *argv,
                 json_t *environment)
{
	const struct confine_layers *layers = confinement->layers;
	bool off = confinement->mode == SANDBOX_OFF;
	struct confined_command command = {
		.environment = off ? json_incref(environment) : json_object()};
	size_t count = 0;
	const char *name;
	json_t *value;

	if (!off) {
		*array_push(command.argv, count) = own_path();
		*array_push(command.argv, count) = CONFINE_VERB;
	}
	do
		*array_push(command.argv, count) = *argv;
	while (*argv++ != NULL);
	if (off)
		return command;

	put_defaults(confinement, command.environment);
	json_object_foreach(environment, name, value)
		put(command.environment, VARIABLE, name,
		    json_string_value(value));
	if (confinement->temporary != NULL && layers->layers != LAYERS_NONE)
		put_temporary(confinement, environment, command.environment);
	put_rules(&confinement->rules, command.environment);
	if (layers->bubblewrap != NULL)
		put(command.environment, "", BUBBLEWRAP, layers->bubblewrap);
	if (layers->landlock_abi > 0)
		put(command.environment, "", LANDLOCK, "1");
	if (layers->landlock_abi > 0 && stack_domain_exists())
		put(command.environment, "", IN_STACK, "1");
	return command;
}

void
confined_command_free(struct confined_command *command)
{
	free(command->argv);
	json_decref(command->environment);
}

pid_t
confined_command_spawn(const struct confined_command *command, const int *fds)
{
	auto_arena struct arena *arena = NULL;
	char **envp = arena_alloc(&arena,
	                          json_object_size(command->environment) + 1,
	                          sizeof(*envp)),
	     **next = envp;
	const char *name;
	json_t *value;

	json_object_foreach(command->environment, name, value)
		*next++ = arena_printf(&arena, "%s=%s", name,
		                       json_string_value(value));
	return spawn(&(struct spawn_options){.argv = command->argv,
	                                     .envp = envp,
	                                     .fds = fds,
	                                     .fd_count = fds != NULL ? 3 : 0});
}

/*
 * Nothing can be mounted from within the stack's Landlock domain. So a second
 * process builds the namespaces, while the keeper starts.
 */
bool
confined_command_prepare(const struct confined_command *command, int out,
                         int err, int *fd)
{
	static const char *argv[] = {NULL, CONFINE_VERB, NULL};
	auto_close int theirs = -1;

	if (get(command->environment, BUBBLEWRAP) == NULL ||
	    get(command->environment, IN_STACK) == NULL)
		return true;

	json_auto_t *environment = json_copy(command->environment);

	argv[0] = own_path();
	put(environment, "", BUILDER, "1");
	if (getenv(ORPHANS_MARK) != NULL)
		put(environment, "", ORPHANS_MARK, getenv(ORPHANS_MARK));
	return packet_pair(fd, &theirs) &&
	       confined_command_spawn(
		       &(struct confined_command){argv, environment},
		       (int[]){theirs, out, err}) > 0;
}

/* Returns the command's own environment. */
static char **
read_environment(struct path_rules *rules)
{
	char **variables = NULL;
	size_t count = 0;

	for (char **entry = environ; *entry != NULL; entry++) {
		struct span text = span_of(*entry);
		const char *value = strchrnul(*entry, '=') + 1;

		if (span_starts(text, VARIABLE))
			*array_push(variables, count) =
				*entry + strlen(VARIABLE);
		else if (span_starts(text, DETAIL) && rules->count > 0)
			rules->items[rules->count - 1].detail = value;
		else if (span_starts(text, RULE) && value + 3 < span_end(text))
			*array_push(rules->items,
			            rules->count) = (struct path_rule){
				.grant = (enum path_grant)((value[0] - '0') &
			                                   GRANT_WRITE),
				.topic = (enum path_topic)(value[1] - '0'),
				.form = (enum path_form)(value[2] - '0'),
				.path = value + 3};
	}
	*array_push(variables, count) = NULL;
	return variables;
}

/* With no_new_privs, executing a program brings none of them back. */
static bool
drop_capabilities(struct error *err)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3,
	                                          0};
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3] = {0};

	syscall(SYS_capget, &header, caps);
	caps[0].permitted &= geteuid() == 0 ? KEPT_CAPABILITIES : 0;
	caps[0].effective = caps[0].permitted;
	caps[0].inheritable = 0;
	caps[1] = (struct __user_cap_data_struct){0};
	return (syscall(SYS_capset, &header, caps) == 0 &&
	        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
	       error_sys(err, "cannot drop privileges");
}

/* What no path governs: typing on the user's terminal, and the keyrings. */
static bool
load_filter(struct error *err)
{
	static const int keyring_calls[] = {SCMP_SYS(keyctl), SCMP_SYS(add_key),
	                                    SCMP_SYS(request_key)};
	static const unsigned typing[] = {TIOCSTI, TIOCLINUX};
	scmp_filter_ctx filter = xcheck(seccomp_init(SCMP_ACT_ALLOW));
	int result = 0;

	/* Programs of the machine's 32-bit architecture are to run too. */
	if (seccomp_arch_native() == SCMP_ARCH_X86_64)
		seccomp_arch_add(filter, SCMP_ARCH_X86);
	if (seccomp_arch_native() == SCMP_ARCH_AARCH64)
		seccomp_arch_add(filter, SCMP_ARCH_ARM);
	/* Older kernels would slow it down, against speculative execution. */
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	for (size_t i = 0; result == 0 && i < ARRAY_LEN(keyring_calls); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS),
		                          keyring_calls[i], 0);
	for (size_t i = 0; result == 0 && i < ARRAY_LEN(typing); i++)
		result = seccomp_rule_add(
			filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
			SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, typing[i]));
	return sandbox_load_filter(filter, result, err);
}

/* In the builder, whose standard input leads to CONFINE_FD. */
static _Noreturn void
send_namespaces(struct path_rules *rules)
{
	struct namespaces built;
	struct error err = {0};

	if (bubblewrap_build(getenv(BUBBLEWRAP), rules, true, &built, &err)) {
		/* Once more for the stop command that a keeper may run. */
		const int fds[] = {built.mounts, built.users, built.mounts,
		                   built.users};

		for (size_t i = 0; i < ARRAY_LEN(fds); i++)
			packet_send_fd(STDIN_FILENO,
			               (struct message){.type = MSG_OPENED},
			               fds[i]);
	} else {
		packet_send(STDIN_FILENO,
		            (struct message){.type = MSG_REFUSED,
		                             .body = span_of(err.text)});
	}
	_exit(EXIT_SUCCESS);
}

static bool
receive_namespaces(struct namespaces *built, struct error *err)
{
	int *fds[] = {&built->mounts, &built->users};
	struct packet packet;

	for (size_t i = 0; i < ARRAY_LEN(fds); i++) {
		if (!packet_receive(CONFINE_FD, &packet, fds[i]))
			return error_set(err, "its namespaces were not built");
		if (*fds[i] < 0)
			return error_set(err, "%s", packet.message.body.data);
	}
	return true;
}

bool
confine_self(struct path_rules *rules, const char *bubblewrap, bool landlock,
             bool in_stack, struct error *err)
{
	auto_free char *dir = getcwd(NULL, 0);

	if (rules->count == 0)
		return error_set(err, "only atlas itself runs " CONFINE_VERB);
	if (bubblewrap != NULL) {
		struct namespaces built;

		if (!(in_stack ? receive_namespaces(&built, err)
		               : bubblewrap_build(bubblewrap, rules, landlock,
		                                  &built, err)) ||
		    !bubblewrap_join(&built, err))
			return false;
		if (dir == NULL || chdir(dir) < 0)
			return error_sys(err, "cannot enter the working "
			                      "directory in the sandbox");
	}
	io_close_others(NULL, 0);
	if (bubblewrap == NULL && !landlock)
		return drop_capabilities(err);
	return drop_capabilities(err) &&
	       (!landlock || landlock_layer_enter(rules, bubblewrap != NULL,
	                                          in_stack, err)) &&
	       load_filter(err);
}

/* With no command, it only says whether the sandbox can be entered. */
void
confine_main(char **argv)
{
	struct path_rules rules = {0};
	struct error err = {0};
	char **variables = read_environment(&rules);

	if (getenv(BUILDER) != NULL)
		send_namespaces(&rules);
	if (confine_self(&rules, getenv(BUBBLEWRAP), getenv(LANDLOCK) != NULL,
	                 getenv(IN_STACK) != NULL, &err)) {
		if (argv[0] == NULL)
			_exit(EXIT_SUCCESS);
		execve(argv[0], argv, variables);
		error_sys(&err, "cannot run %s", argv[0]);
	}
	fprintf(stderr, "%s%s\n",
	        argv[0] != NULL ? "atlas: error: cannot start in the sandbox: "
	                        : "",
	        err.text);
	_exit(CANNOT_START);
}
