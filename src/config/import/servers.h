/* What a command's text tells of the server that it runs, and of its port. */
#ifndef ATLAS_CONFIG_SERVERS_H
#define ATLAS_CONFIG_SERVERS_H

#include "config/import/draft.h"

/* Sets server, port and what goes with them, from runs, dir and name. */
void servers_examine(struct draft *draft, struct draft_service *service);

/* Adds a process of some other runner's list, which may rely on bash. */
struct draft_service *servers_add_listed(struct draft *draft, const char *name,
                                         const char *command, const char *dir);

/* Leaves each port to one service. Call it once all are there. */
void servers_settle_ports(struct draft *draft);

#endif
