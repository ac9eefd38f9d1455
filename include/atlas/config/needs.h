/* Commands that plainly cannot work in the default sandbox. */
#ifndef ATLAS_CONFIG_NEEDS_H
#define ATLAS_CONFIG_NEEDS_H

enum need {
	NEED_DOCKER,
	NEED_SSH,
	NEED_PRIVILEGE,
	NEED_COUNT,
};

/* For each need, a program in the command that has it, or NULL. */
struct needs {
	const char *programs[NEED_COUNT];
};

struct needs needs_of_command(const char *command);

/*
 * The value of the sandbox key that meets them, as YAML on one line; NULL if
 * there are none. The caller frees it.
 */
char *needs_sandbox_value(struct needs needs);

/* As it would be written in atlas.yaml. */
const char *needs_docker_socket(void);

#endif
