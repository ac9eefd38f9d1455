/* Both ends of a worker's requests to its broker for descriptors. */
#ifndef ATLAS_PRIVSEP_GRANTS_H
#define ATLAS_PRIVSEP_GRANTS_H

#include "atlas/privsep/role.h"

/* In a broker: answers one request. False if the worker broke the protocol. */
bool grants_answer(const struct role *role, int worker);

/* In a worker, from any thread: asks its broker for a descriptor. */
int broker_open(int broker, uint32_t what, const char *name,
                struct file_info *info, struct error *err);

/* A project's open_many, in one exchange. */
void broker_open_many(int broker, struct opening *openings, size_t count);

#endif
