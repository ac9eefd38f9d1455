#include "atlas/base/error.h"
#include "atlas/base/buf.h"

void
error_clear(struct error *err)
{
	free(err->text);
	free(err->subject);
	free(err->detail);
	*err = (struct error){0};
}

void
error_format(struct error *err, int code, const char *format, ...)
{
	struct buf text = {0};

	buf_add_formatted(&text, format);
	if (code != 0)
		buf_printf(&text, ": %s", strerror(code));
	error_clear(err);
	*err = (struct error){.text = buf_take(&text), .code = code};
}

void
error_replace_text(struct error *err, const char *format, ...)
{
	struct buf text = {0};

	buf_add_formatted(&text, format);
	free(err->text);
	err->text = buf_take(&text);
}
