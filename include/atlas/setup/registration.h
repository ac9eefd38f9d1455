/* How atlas is registered with each agent, for atlas doctor. */
#ifndef ATLAS_SETUP_REGISTRATION_H
#define ATLAS_SETUP_REGISTRATION_H

#include "atlas/setup/setup_client.h"

/* Where scopes differ, the later state is the one to tell. */
enum registration_state {
	REGISTRATION_NO_CLIENT, /* no sign that the user has this client */
	REGISTRATION_ABSENT,
	REGISTRATION_OK,
	REGISTRATION_BROKEN, /* there is a fault, which detail names */
};

struct registration {
	enum registration_state state;
	char *detail;
	char *fix; /* a command; NULL if none is needed, or none would do */
};

#define auto_registration CLEANUP(registration_free)

void registration_free(struct registration *registration);

/* The state of one client, over all its scopes. project may be NULL. */
struct registration registration_of(const struct client *client,
                                    const struct project *project);

#endif
