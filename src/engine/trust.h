/* The certificates that may vouch for the engine. */
#ifndef ATLAS_ENGINE_TRUST_H
#define ATLAS_ENGINE_TRUST_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

#include <curl/curl.h>

/*
 * Loads the host's roots and those in pem, while files can still be opened.
 * All connections share them: libcurl would parse them anew for each.
 */
bool trust_load(struct span pem, bool with_host_roots, struct error *err);

/* Makes a handle verify by them. */
void trust_apply(CURL *handle);

#endif
