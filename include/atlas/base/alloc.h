/* Allocation that cannot fail: memory exhaustion ends the process. */
#ifndef ATLAS_BASE_ALLOC_H
#define ATLAS_BASE_ALLOC_H

#include "atlas/base/cleanup.h"

#include <stddef.h>

/* Prints "atlas: MESSAGE" and exits with status 70. For broken invariants. */
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1);

/* Returns what a library allocated, or ends the process if that is NULL. */
void *xcheck(void *allocated) __attribute__((returns_nonnull));

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size)
	__attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t len) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1);

/*
 * Adds a zeroed element to an array that only this macro has grown, and
 * returns its address. The capacity is the next power of two.
 */
#define array_push(array, count)                                          \
	({                                                                \
		(array) = array_grow((array), (count), sizeof(*(array))); \
		&(array)[(count)++];                                      \
	})
void *array_grow(void *array, size_t count, size_t size)
	__attribute__((returns_nonnull));

/* Frees *text, and sets it to a copy of new, which may be NULL. */
void text_replace(char **text, const char *new);

#endif
