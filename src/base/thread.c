#include "atlas/base/thread.h"

bool
thread_start(pthread_t *thread, void *(*run)(void *), void *arg)
{
	pthread_attr_t attributes;
	pthread_t detached;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	if (thread == NULL)
		pthread_attr_setdetachstate(&attributes,
		                            PTHREAD_CREATE_DETACHED);

	int result = pthread_create(thread != NULL ? thread : &detached,
	                            &attributes, run, arg);
	pthread_attr_destroy(&attributes);
	return result == 0;
}
