/* Event loops. None obeys libevent's environment variables. */
#ifndef ATLAS_BASE_LOOP_H
#define ATLAS_BASE_LOOP_H

#include <event2/event.h>

/* It frees the configuration, which may be NULL. */
struct event_base *loop_new(struct event_config *config);

/*
 * One on poll(), which takes any descriptor: epoll refuses a regular file or
 * /dev/null as standard input.
 */
struct event_base *loop_new_polling(void);

#endif
