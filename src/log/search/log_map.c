#include "log/search/log_map.h"
#include "atlas/base/alloc.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>

static __thread struct {
	struct log_file *log;
	void *data;
	size_t len;
} mapped;

static void
on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if ((uintptr_t)info->si_addr - (uintptr_t)mapped.data >= mapped.len ||
	    mmap(mapped.data, mapped.len, PROT_READ,
	         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		fatal("signal %d", number);
	mapped.log->changed = true;
}

static void
catch_bus_errors(void)
{
	sigaction(SIGBUS,
	          &(struct sigaction){.sa_sigaction = on_bus_error,
	                              .sa_flags = SA_SIGINFO},
	          NULL);
}

void
log_map(struct log_file *log, struct log_view *view, size_t from, size_t to)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t start = from / LOG_BLOCK * LOG_BLOCK;
	size_t len = MIN(to, log->size) - start;
	void *data = log->fd >= 0 ? mmap(NULL, len, PROT_READ, MAP_PRIVATE,
	                                 log->fd, (off_t)start)
	                          : MAP_FAILED;

	if (data == MAP_FAILED)
		return;
	pthread_once(&once, catch_bus_errors);
	mapped.log = log;
	mapped.data = data;
	mapped.len = len;
	*view = (struct log_view){
		.log = log, .offset = start, .bytes = {data, len}};
}

void
log_unmap(struct log_view *view)
{
	if (mapped.len > 0)
		munmap(mapped.data, mapped.len);
	mapped.len = 0;
	buf_free(&view->memory);
	*view = (struct log_view){0};
}
