#include "atlas/engine/settings.h"
#include "atlas/base/ascii.h"
#include "atlas/base/invisible.h"
#include "atlas/base/io.h"

#include <fcntl.h>

#define TOKEN_MAX 16384

bool
engine_set_token(struct engine *engine, struct span text, const char *source,
                 struct error *err)
{
	text = span_trim(without_bom(text));
	if (text.len > TOKEN_MAX)
		return error_set(err, "%s is too long for a token", source);
	if (!ascii_is_graphic(text))
		return error_set(err,
		                 "%s must hold the token alone: one "
		                 "word of ASCII, without \"Bearer\"",
		                 source);
	buf_add(&engine->token, text);
	return true;
}

bool
engine_read_token(struct engine *engine, const char *path, struct error *err)
{
	auto_buf struct buf text = {0};

	/* The path is not quoted: it may be a token given to the wrong flag. */
	if (!io_read_file(AT_FDCWD, path, TOKEN_MAX, &text))
		return error_sys(err, "cannot read the --token-file");
	return engine_set_token(engine, buf_span(&text), "the --token-file",
	                        err) &&
	       (engine->token.len > 0 ||
	        error_set(err, "the --token-file is empty"));
}

bool
engine_read_roots(struct engine *engine, const char *path, struct error *err)
{
	if (!io_read_file(AT_FDCWD, path, ENGINE_ROOTS_MAX, &engine->roots))
		return error_sys(err, "cannot read the CA file %s", path);
	return strstr(buf_string(&engine->roots), "CERTIFICATE-----") != NULL ||
	       error_set(err, "the CA file %s holds no PEM certificate", path);
}

void
engine_free(struct engine *engine)
{
	upstream_free(&engine->upstream);
	buf_free(&engine->token);
	buf_free(&engine->roots);
}
