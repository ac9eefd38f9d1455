/* The runner's audit log, which is JSON, as lines that people can read. */
#ifndef ATLAS_READER_LOG_AUDIT_H
#define ATLAS_READER_LOG_AUDIT_H

#include "atlas/reader/log_reply.h"

/* Whether a service argument, which may be NULL, names it. */
bool log_audit_named(const char *service);

/* Puts its last lines in a reply. */
void log_audit_tail(struct log_reply *reply, struct log_file *log,
                    size_t lines);

#endif
