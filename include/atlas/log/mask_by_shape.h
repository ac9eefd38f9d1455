/*
 * Masking by shape: what looks like a secret becomes MASK_MARK.
 *
 * Masking only ever replaces runs of bytes with MASK_MARK. It inserts nothing
 * else, and never adds or removes a line ending. So a match in masked text
 * that does not overlap a mark is also in the text as it was.
 */
#ifndef ATLAS_LOG_MASK_BY_SHAPE_H
#define ATLAS_LOG_MASK_BY_SHAPE_H

#include "atlas/base/buf.h"

#define MASK_MARK "[masked]"
#define MASK_CONTEXT 8192

/*
 * Masks one line of a log, as it is in the file but without its ending.
 * Returns raw itself if it holds no secret, or else the masked line,
 * which replaces what scratch held. Mask before clipping.
 */
struct span mask_line(struct span raw, struct buf *scratch);

/*
 * Masks a line that lies inside a window of whole lines. The
 * MASK_CONTEXT bytes before it can show that it is part of a private key, or
 * the value of a name on an earlier line.
 */
struct span mask_line_in(struct span window, struct span raw,
                         struct buf *scratch);

/* Whether a line has the form of a value whose name is on an earlier one. */
bool mask_needs_context(struct span raw);

/* Appends any text, of any number of lines, masked. */
void mask_text(struct buf *out, struct span text);

#endif
