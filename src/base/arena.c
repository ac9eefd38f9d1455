#include "atlas/base/arena.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"

/* One block for each allocation, so that sanitizers see every overrun. */
struct arena {
	struct arena *older;
	max_align_t data[];
};

void
arena_free(struct arena **arena)
{
	while (*arena != NULL) {
		auto_free struct arena *newest = *arena;

		*arena = newest->older;
	}
}

void *
arena_alloc(struct arena **arena, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total) ||
	    __builtin_add_overflow(total, sizeof(struct arena), &total))
		fatal("out of memory");

	struct arena *block = xcalloc(1, total);
	block->older = *arena;
	*arena = block;
	return block->data;
}

char *
arena_text(struct arena **arena, struct span text)
{
	return memcpy(arena_alloc(arena, text.len + 1, 1), text.data, text.len);
}

char *
arena_printf(struct arena **arena, const char *format, ...)
{
	auto_buf struct buf text = {0};

	buf_add_formatted(&text, format);
	return arena_text(arena, buf_span(&text));
}
