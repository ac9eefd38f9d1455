/* How atlas is registered with each agent, for atlas doctor. */
#ifndef ATLAS_CLI_SETUP_H
#define ATLAS_CLI_SETUP_H

#include "atlas/project/project.h"

/* Where scopes differ, the later state is the one to tell. */
enum registration_state {
	REGISTRATION_NO_CLIENT, /* no sign that the user has this client */
	REGISTRATION_ABSENT,
	REGISTRATION_OK,
	REGISTRATION_BROKEN, /* there is a fault, which detail names */
};

struct registration {
	const char *client;
	enum registration_state state;
	char *detail;
	char *mend; /* a command; NULL if none is needed, or none would do */
};

#define auto_registration CLEANUP(registration_free)

void registration_free(struct registration *registration);

/*
 * Fills in the state of one client, over all its scopes. Returns false once
 * index is past the last client. project may be NULL.
 */
bool setup_registration(size_t index, const struct project *project,
                        struct registration *registration);

#endif
