/* Turns lines into the typed facts that the runner is told of them. */
#ifndef ATLAS_LOGGER_OBSERVE_H
#define ATLAS_LOGGER_OBSERVE_H

#include "logger/capture.h"

/*
 * Updates the capture's report from whole lines, as the log has them. own is
 * for those that the runner wrote.
 */
void observe_lines(struct capture *capture, struct span lines, int64_t time_us,
                   bool own);

/* Completes the report, before it is sent. */
void observe_finish(struct capture *capture);

#endif
