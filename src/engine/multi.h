/* libcurl's multi interface, driven by libevent. */
#ifndef ATLAS_ENGINE_MULTI_H
#define ATLAS_ENGINE_MULTI_H

#include <curl/curl.h>

struct event_base;

/* done hears of each handle that ends, which has then been removed. */
void multi_init(struct event_base *base, long idle_connections,
                void (*done)(CURL *handle, CURLcode result));

/* The handle may be done before this returns. */
void multi_add(CURL *handle);

/* For a paused handle, which too may be done before this returns. */
void multi_resume(CURL *handle);

/* Does nothing to a handle that is not running. */
void multi_remove(CURL *handle);

#endif
