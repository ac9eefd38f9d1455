/* The reader's calls that are not about logs. tools/stack.h names them. */
#ifndef ATLAS_READER_READER_CALLS_H
#define ATLAS_READER_READER_CALLS_H

#include "atlas/tools/call.h"

call_fn tool_status;
call_fn tool_check;
call_fn tool_config;
call_fn tool_metrics;
call_fn tool_wait_ready;

call_fn call_outcome;
call_fn call_state_change;
call_fn call_complete;

/* call_outcome() for atlas_request. reply is the requester's data. */
bool request_outcome(struct call *call, const json_t *reply, struct buf *out,
                     struct error *err);

/* The same for atlas_send_input. */
bool input_outcome(struct call *call, const json_t *reply, struct buf *out,
                   struct error *err);

call_fn prompt_diagnose;
call_fn prompt_add_service;
call_fn prompt_status;

#endif
