/* What the user tells the engine role, read before anything is confined. */
#ifndef ATLAS_ENGINE_SETTINGS_H
#define ATLAS_ENGINE_SETTINGS_H

#include "atlas/base/buf.h"
#include "atlas/engine/upstream.h"

#define ENGINE_ROOTS_MAX (4 << 20)

struct engine {
	struct upstream upstream;
	struct buf token; /* for calls that bring no credential; may be empty */
	struct buf roots; /* PEM, to trust beside the host's; may be empty */
};

#define auto_engine CLEANUP(engine_free)

/* No error quotes the token. source names where the text came from. */
bool engine_set_token(struct engine *engine, struct span text,
                      const char *source, struct error *err);
bool engine_read_token(struct engine *engine, const char *path,
                       struct error *err);

/* The helper parses them, and refuses to start if it cannot. */
bool engine_read_roots(struct engine *engine, const char *path,
                       struct error *err);

void engine_free(struct engine *engine);

#endif
