/* Scoped cleanup: a variable marked auto_* is released when it goes away. */
#ifndef ATLAS_BASE_CLEANUP_H
#define ATLAS_BASE_CLEANUP_H

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))

#define auto_free CLEANUP(cleanup_free)
#define auto_close CLEANUP(cleanup_close)

/* Hands a scoped pointer on, leaving NULL behind. */
#define steal(pointer)                                       \
	({                                                   \
		__typeof__(*(pointer)) stolen_ = *(pointer); \
		*(pointer) = NULL;                           \
		stolen_;                                     \
	})

static inline int
steal_fd(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}

static inline void
cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

/* Keeps errno, so that a function can return early from a failed call. */
static inline void
cleanup_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(steal_fd(fd));
	errno = saved;
}

#endif
