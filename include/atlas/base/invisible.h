/* Characters that editors and web pages put into files unseen. */
#ifndef ATLAS_BASE_INVISIBLE_H
#define ATLAS_BASE_INVISIBLE_H

#include "atlas/base/span.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static inline struct span
without_bom(struct span text)
{
	return span_starts(text, BYTE_ORDER_MARK)
	               ? span_skip(text, strlen(BYTE_ORDER_MARK))
	               : text;
}

#endif
