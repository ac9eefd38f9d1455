/* What atlas_status answers, for the command that shows it too. */
#ifndef ATLAS_READER_STATUS_TOOL_H
#define ATLAS_READER_STATUS_TOOL_H

#include "atlas/status/status.h"

/* A new reference, not masked yet. absence is NULL, or why no runner runs. */
json_t *reader_describe_status(const struct project *project,
                               const struct stack_status *status,
                               const struct error *absence);

#endif
