/* Memory that a thread writes for each line, where it slows no other thread. */
#ifndef ATLAS_LOG_CACHELINE_H
#define ATLAS_LOG_CACHELINE_H

#include "atlas/base/alloc.h"

/* Like xmalloc(), on cache lines of its own. Processors fetch them in pairs. */
static inline void *
alloc_apart(size_t size)
{
	const size_t pair = 128;

	return xcheck(aligned_alloc(pair, (size / pair + 1) * pair));
}

#endif
