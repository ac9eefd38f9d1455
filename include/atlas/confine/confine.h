/*
 * The sandbox for whatever atlas runs from a project. atlas-sandbox(7) says
 * what it promises.
 *
 * A confinement is worked out afresh for each start. Its command then begins as
 * "atlas __confine", which enters the sandbox and executes it. So it keeps the
 * pid, the parent, the terminal and the exit status that it would have had.
 */
#ifndef ATLAS_CONFINE_CONFINE_H
#define ATLAS_CONFINE_CONFINE_H

#include "atlas/base/json.h"
#include "atlas/base/spawn.h"
#include "atlas/config/dotenv.h"

#define CONFINE_VERB "__confine"

/* Whose rights a command has. All of it is borrowed. */
struct confine_subject {
	const struct project *project;
	const struct config *config;
	const struct dotenv *env_files;
	/* With neither of these, it is the setup step. */
	const struct service_config *service;
	const struct action_config *action;
	bool ad_hoc; /* the service is not in config: a person has added it */
};

/* "service 'api'" and so on. The caller frees it. */
char *confine_subject_name(const struct confine_subject *subject);

struct confinement;

#define auto_confinement CLEANUP(confinement_free)

/* command is the shell command that is to run, or NULL. */
struct confinement *confinement_new(const struct confine_subject *subject,
                                    const char *command);
void confinement_free(struct confinement **confinement);

enum sandbox_mode {
	SANDBOX_DEFAULT,
	SANDBOX_UNAPPROVED, /* it asks for more, and has the default */
	SANDBOX_WIDER,
	SANDBOX_OFF,
};
enum sandbox_mode confinement_mode(const struct confinement *confinement);

/* The mode that a new confinement would have. */
enum sandbox_mode confine_mode_of(const struct confine_subject *subject);

/* For the status: "unapproved", "wider" or "off"; NULL for the default. */
const char *confinement_mode_name(const struct confinement *confinement);

/* Why the command must not even be tried, or NULL. */
const char *confinement_objection(const struct confinement *confinement);

/*
 * For a path that atlas itself opens on the subject's behalf, as it must do no
 * more than the subject could. The error gives the line to add. To read, name
 * the file after opening it, with io_fd_path().
 */
enum confine_use {
	USE_READ,
	USE_CONNECT,
	USE_WRITE,
};
bool confinement_permits(const struct confinement *confinement,
                         enum confine_use use, const char *path,
                         struct error *err);

/* Where a path that the command names is outside: its /tmp is not the user's.
 */
char *confinement_host_path(const struct confinement *confinement,
                            const char *path);

/* What to spawn in a command's place. */
struct confined_command {
	const char **argv;
	json_t *environment;
};

#define auto_confined_command CLEANUP(confined_command_free)

/* The result borrows the strings of argv. For SANDBOX_OFF, nothing is changed.
 */
struct confined_command confinement_wrap(const struct confinement *confinement,
                                         const char *const *argv,
                                         json_t *environment);
void confined_command_free(struct confined_command *command);

/* Spawns it with these three standard streams, or with ours if fds is NULL. */
pid_t confined_command_spawn(const struct confined_command *command,
                             const int *fds);

/*
 * A runner calls the first once, and then uses the second in place of spawn()
 * for whatever leads to a confined command. Those commands can signal each
 * other and share abstract sockets, but do neither with anything else.
 */
void confine_begin_stack(void);
pid_t confine_spawn(const struct spawn_options *options);

/*
 * It calls this just before that, with the command's output streams. If *fd is
 * then set, the command must inherit it as CONFINE_FD. It serves two commands
 * in turn. False with errno set.
 */
#define CONFINE_FD 5
bool confined_command_prepare(const struct confined_command *command, int out,
                              int err, int *fd);

/* main() for CONFINE_VERB. argv is what follows that. */
_Noreturn void confine_main(char **argv);

/* Appends the rules in force, for a person. */
void confinement_describe(const struct confinement *confinement,
                          struct buf *out);

enum sandbox_layers {
	LAYERS_NONE,
	LAYERS_LANDLOCK,
	LAYERS_BUBBLEWRAP,
	LAYERS_BOTH,
};

/* What this machine can enforce. */
struct confine_layers {
	enum sandbox_layers layers;
	const char *name;          /* "bubblewrap+landlock" and so on */
	const char *bubblewrap;    /* its path, if it works */
	const char *no_bubblewrap; /* or why it does not */
	bool installed;            /* it is there, working or not */
	/* PATH, less what services can write: for atlas's own helpers. */
	const char *safe_path;
	int landlock_abi; /* 0 if there is none that we can use */
};

/* The first call tries bubblewrap, and waits for it. project may be NULL. */
const struct confine_layers *confine_layers(const struct project *project);

/* Appends a sentence on what the missing layers leave open, if any do. */
void confine_layers_gaps(const struct confine_layers *layers, struct buf *out);

/* How to get a missing layer; NULL if none is missing. */
const char *confine_layers_remedy(const struct confine_layers *layers);

/* Prints what the kernel answers a service. False if something got through. */
bool confine_selftest(const struct confine_layers *layers, struct error *err);

#endif
