/* What the sandbox trial tries, and the scratch project that it tries it on. */
#ifndef ATLAS_CLI_ATTEMPTS_H
#define ATLAS_CLI_ATTEMPTS_H

#include "atlas/project/project.h"

#include <netinet/in.h>
#include <sys/un.h>

enum subject {
	SUBJECT_FRONT = 1 << 0,
	SUBJECT_READER = 1 << 1,
	SUBJECT_CONTROL = 1 << 2,
	SUBJECT_ENGINE = 1 << 3,
	SUBJECT_READER_BROKER = 1 << 4,
	SUBJECT_CONTROL_BROKER = 1 << 5,
	SUBJECT_ENGINE_BROKER = 1 << 6,
};

struct scratch {
	char *root;
	struct project *project;
	char *secret;  /* a .env */
	char *program; /* executable, but of no format: exec says ENOEXEC */
	struct sockaddr_un decoy_unix;
	struct sockaddr_in decoy_tcp;
	struct sockaddr_in server; /* the engine's */
	int listeners[4];
	pid_t owner;

	/* Set by the process on trial. */
	int spare_socket; /* made before it was confined, where it could be */
	int broker;
};

#define auto_scratch CLEANUP(scratch_remove)

/* Even if it fails, the scratch is to be removed. */
bool scratch_make(struct scratch *scratch, struct error *err);
void scratch_remove(struct scratch *scratch);

struct attempt {
	const char *what; /* NULL ends the table */
	unsigned refused; /* to these subjects */
	unsigned
		allowed; /* which shows that the trial can tell the two apart */
	int landlock_abi; /* that the refusal needs */
	/* Returns 0 if it worked, else an errno. */
	int (*run)(const struct scratch *scratch);
};

/* In place of an errno. */
#define REFUSED_BY_BROKER (-1)

extern const struct attempt attempts[];

#endif
