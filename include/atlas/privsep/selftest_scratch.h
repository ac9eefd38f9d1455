/* A throwaway project, with decoys for the self-test to aim at. */
#ifndef ATLAS_PRIVSEP_SELFTEST_SCRATCH_H
#define ATLAS_PRIVSEP_SELFTEST_SCRATCH_H

#include "atlas/project/project.h"

#include <netinet/in.h>
#include <sys/un.h>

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

	/* Set by the process under test. */
	int spare_socket; /* made before it was confined, where it could be */
	int broker;
};

#define auto_scratch CLEANUP(scratch_remove)

/* Even if it fails, the scratch is to be removed. */
bool scratch_make(struct scratch *scratch, struct error *err);
void scratch_remove(struct scratch *scratch);

#endif
