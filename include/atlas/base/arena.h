/* Many small allocations that are freed together. NULL is an empty arena. */
#ifndef ATLAS_BASE_ARENA_H
#define ATLAS_BASE_ARENA_H

#include "atlas/base/cleanup.h"
#include "atlas/base/span.h"

struct arena;

#define auto_arena CLEANUP(arena_free)

void arena_free(struct arena **arena);

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena **arena, size_t count, size_t size)
	__attribute__((returns_nonnull));

char *arena_text(struct arena **arena, struct span text)
	__attribute__((returns_nonnull));
char *arena_printf(struct arena **arena, const char *format, ...)
	PRINTF_LIKE(2);

#endif
