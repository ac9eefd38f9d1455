/* The arguments of atlas_request as the bytes of one HTTP request. */
#ifndef ATLAS_RUNNER_REQUEST_TEXT_H
#define ATLAS_RUNNER_REQUEST_TEXT_H

#include "atlas/base/json.h"

/* Whether it is a plain GET or HEAD, which by convention changes nothing. */
bool request_text_is_safe(json_t *args);

bool request_text_is_head(const json_t *args);

/* No argument can end the request, or add to it what it does not name. */
bool request_text_write(json_t *args, uint16_t port, struct buf *out,
                        struct error *err);

#endif
