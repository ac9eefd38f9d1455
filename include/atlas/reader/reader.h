/* The reader: every tool that only looks at the project's files. */
#ifndef ATLAS_READER_READER_H
#define ATLAS_READER_READER_H

#include "atlas/privsep/role.h"
#include "atlas/tools/call.h"

/* Carries out the call that call->name names, in the calling thread. */
call_fn reader_call;

struct role reader_role(const struct project *project, bool unmasked);
_Noreturn void reader_main(void);

#endif
