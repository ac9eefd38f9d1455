/* JSON-RPC: the one way in for every transport. */
#ifndef ATLAS_FRONT_RPC_H
#define ATLAS_FRONT_RPC_H

#include "front/session.h"

#define RPC_MESSAGE_MAX (16 << 20)

/* Takes one message or batch. Replies may leave before it returns. */
void rpc_receive(struct session *session, struct span text);

/* Answers input that has no id to be read. */
void rpc_refuse(struct session *session, enum rpc_code code, const char *why);

#endif
