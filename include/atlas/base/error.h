/* An error that carries its sentence. {0} is no error. */
#ifndef ATLAS_BASE_ERROR_H
#define ATLAS_BASE_ERROR_H

#include "atlas/base/cleanup.h"

#include <stdbool.h>

struct error {
	char *text;
	int code; /* the errno behind it, or 0 */
};

#define auto_error CLEANUP(error_clear)

void error_clear(struct error *err);

/*
 * Both replace what err held, which the arguments may quote, and return false
 * so that a failing function can return the call. error_sys() adds
 * ": strerror(errno)".
 */
#define error_set(err, ...)                          \
	({                                           \
		error_format((err), 0, __VA_ARGS__); \
		false;                               \
	})
#define error_sys(err, ...)                              \
	({                                               \
		int code_ = errno;                       \
		error_format((err), code_, __VA_ARGS__); \
		false;                                   \
	})

void error_format(struct error *err, int code, const char *format, ...)
	PRINTF_LIKE(3);

#endif
