/* The lines that health probes leave in services' access logs. */
#ifndef ATLAS_READER_PROBE_LINES_H
#define ATLAS_READER_PROBE_LINES_H

#include "atlas/log/query.h"

/*
 * If they crowd the records that a query gave, appends a query that matches
 * those which succeeded, and the paths in it as "/health, /up".
 */
bool probe_lines_find(const struct log_query *query,
                      const struct log_records *records, struct buf *exclude,
                      struct buf *paths);

#endif
