/*
 * The memory that the engine's replies share as they come in. While it is
 * short, large ones are read one at a time.
 */
#ifndef ATLAS_ENGINE_REPLY_BUDGET_H
#define ATLAS_ENGINE_REPLY_BUDGET_H

#include <curl/curl.h>
#include <stdbool.h>
#include <sys/queue.h>

/* A reply of this size never waits. */
#define RATION_SMALL (64 << 10)

struct event_base;

/* One reply's part. */
struct ration {
	CURL *handle;
	size_t bytes;
	bool paused;
	TAILQ_ENTRY(ration) entry;
};

void rations_init(struct event_base *base);

/* If it fails, the caller pauses the handle, which is resumed in its turn. */
bool ration_take(struct ration *ration, size_t bytes);

/* Gives back all that it took, and any place in the queue. */
void ration_end(struct ration *ration);

#endif
