/*
 * Those who follow the run as it happens: connections that the runner has
 * handed over after "subscribe", and the standard output of --headless.
 */
#ifndef ATLAS_LOGGER_SUBSCRIBERS_H
#define ATLAS_LOGGER_SUBSCRIBERS_H

#include "logger/capture.h"

/* changed is called when a subscriber has gone. */
void subscribers_init(struct event_base *loop, bool headless,
                      void (*changed)(void));

/*
 * Takes the connection, and sends it a snapshot: opening, which ends where the
 * array of logs is due, then the last lines of each capture's log.
 */
void subscribers_add(int fd, struct span opening,
                     const struct capture_set *set);

size_t subscribers_count(void);

/* Sends the runner's events. One who lags goes without the skippable. */
void subscribers_publish(struct span events, bool skippable);

/* lines are as the capture's log has them. */
void subscribers_offer_lines(const struct capture *capture, struct span lines,
                             int64_t wall_ms);
void subscribers_offer_restart(const struct capture *capture);

/* Closes the connections, which is how subscribers learn of the runner's end.
 */
void subscribers_close(void);

/* Gives a slow reader of standard output a last moment. */
void subscribers_finish(void);

#endif
