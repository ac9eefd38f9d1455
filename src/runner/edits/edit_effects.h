/* What an edit means to one service: whether it is its code, and may reload it.
 */
#ifndef ATLAS_RUNNER_EDIT_EFFECTS_H
#define ATLAS_RUNNER_EDIT_EFFECTS_H

#include "runner/edits/tracker.h"

/* Tells the tracker's reaction of them. output_ms is the latest output. */
void edit_effects_take(struct tracker *tracker, const struct file_edit *edits,
                       size_t count, int64_t at_ms, int64_t output_ms);

#endif
