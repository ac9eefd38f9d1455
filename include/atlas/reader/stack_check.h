/* "Did my change work?": what atlas_check and atlas check answer. */
#ifndef ATLAS_READER_STACK_CHECK_H
#define ATLAS_READER_STACK_CHECK_H

#include "atlas/tools/call.h"

struct check_request {
	const char *service; /* NULL for all that should run */
	int64_t timeout_s;
	/* Leaves out the errors, and the failures, from before the last edits.
	 */
	bool only_new;
};

/*
 * Waits until the stack has reacted to the edits so far. If all is well, it
 * appends a text that begins "ok". Otherwise err has the causes, masked as the
 * call says, and its kind is ERROR_UNWELL, ERROR_TIMED_OUT, ERROR_NOT_RUNNING
 * or, for a request that cannot be met, ERROR_OTHER.
 */
bool check_stack(struct call *call, const struct check_request *request,
                 struct buf *out, struct error *err);

#endif
