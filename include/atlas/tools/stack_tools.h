/* What the front and the workers of the dev-stack toolset both know. */
#ifndef ATLAS_TOOLS_STACK_TOOLS_H
#define ATLAS_TOOLS_STACK_TOOLS_H

#define STACK_WAIT_READY_S 60
#define STACK_WAIT_S 25 /* any other wait: all clients allow this long */
#define STACK_WAIT_MAX_S 600
#define STACK_TEXT_MAX 65536

/* Calls that the front makes of the reader, besides the tools. */

/*
 * What came of a request that the runner accepted. "tool" made it, at the
 * second "since"; "accepted" is that tool's reply; "timeout_s".
 */
#define CALL_OUTCOME "outcome"

/* Waits until the stack's digest is other than "seen", and returns it. */
#define CALL_STATE_CHANGE "state_change"

/* The names that start with "prefix", a line each; of logs if "logs" is set. */
#define CALL_COMPLETE "complete"

#define CALL_PROMPT_DIAGNOSE "prompt_diagnose"
#define CALL_PROMPT_ADD_SERVICE "prompt_add_service"
#define CALL_PROMPT_STATUS "prompt_status"

#endif
