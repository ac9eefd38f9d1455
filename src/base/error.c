#include "atlas/base/error.h"
#include "atlas/base/buf.h"

void
error_clear(struct error *err)
{
	free(err->text);
	*err = (struct error){0};
}

void
error_format(struct error *err, int code, const char *format, ...)
{
	struct buf text = {0};
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	if (code != 0)
		buf_printf(&text, ": %s", strerror(code));
	free(err->text);
	*err = (struct error){.text = buf_take(&text), .code = code};
}
