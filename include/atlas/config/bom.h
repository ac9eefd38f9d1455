/* The byte order mark that some editors put before UTF-8 text. */
#ifndef ATLAS_CONFIG_BOM_H
#define ATLAS_CONFIG_BOM_H

#include "atlas/base/span.h"

static inline struct span
without_bom(struct span text)
{
	return span_starts(text, "\xef\xbb\xbf") ? span_skip(text, 3) : text;
}

#endif
