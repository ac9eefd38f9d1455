/* Replies made of what the status and config files say, which may be secret. */
#ifndef ATLAS_READER_REPLY_H
#define ATLAS_READER_REPLY_H

#include "atlas/tools/call.h"

/* Masks the strings of a value in place. */
void reply_mask(const struct call *call, json_t *value);

/* Appends a value, indented, with its strings masked in place. */
void reply_json(const struct call *call, json_t *value, struct buf *out);

/* Appends text, masked. */
void reply_text(const struct call *call, struct span text, struct buf *out);

/* Masks the text of err. Returns false. */
bool reply_error(const struct call *call, struct error *err);

#endif
