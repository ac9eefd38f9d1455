/* Threads whose stacks are small enough to have hundreds of. */
#ifndef ATLAS_BASE_THREAD_H
#define ATLAS_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#define THREAD_STACK_BYTES (256 << 10)

/* With thread NULL, nobody joins it. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *arg);

#endif
