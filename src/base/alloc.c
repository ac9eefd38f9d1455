#include "atlas/base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>

void
fatal(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "atlas: %s\n", text);
	_exit(EX_SOFTWARE);
}

void *
xcheck(void *allocated)
{
	if (allocated == NULL)
		fatal("out of memory");
	return allocated;
}

void *
xmalloc(size_t size)
{
	return xcheck(malloc(size > 0 ? size : 1));
}

void *
xcalloc(size_t count, size_t size)
{
	return xcheck(calloc(count > 0 ? count : 1, size));
}

void *
xreallocarray(void *old, size_t count, size_t size)
{
	return xcheck(reallocarray(old, count > 0 ? count : 1, size));
}

char *
xstrdup(const char *text)
{
	return xcheck(strdup(text));
}

char *
xstrndup(const char *text, size_t len)
{
	return xcheck(len > 0 ? strndup(text, len) : strdup(""));
}

char *
xasprintf(const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	int len = vasprintf(&text, format, args);
	va_end(args);
	return xcheck(len < 0 ? NULL : text);
}

void *
array_grow(void *array, size_t count, size_t size)
{
	if ((count & (count - 1)) == 0)
		array = xreallocarray(array, count > 0 ? count * 2 : 1, size);
	memset((char *)array + count * size, 0, size);
	return array;
}

void
text_replace(char **text, const char *new)
{
	char *copy = new != NULL ? xstrdup(new) : NULL;

	free(*text);
	*text = copy;
}
