/*
 * An error: a sentence for the user, and a kind and fields for code, which
 * never reads the sentence. {0} is no error.
 */
#ifndef ATLAS_BASE_ERROR_H
#define ATLAS_BASE_ERROR_H

#include "atlas/base/cleanup.h"

#include <stdbool.h>

enum error_kind {
	ERROR_OTHER,
	ERROR_NOT_RUNNING,  /* there is no runner */
	ERROR_TIMED_OUT,    /* a wait ran out of time */
	ERROR_UNWELL,       /* a check has found a service down, or an error */
	ERROR_DENIED,       /* by the agents policy */
	ERROR_UNCONFIRMED,  /* subject: the action; detail: the question */
	ERROR_UNAUTHORIZED, /* the engine refused the credential */
	ERROR_REJECTED,     /* the engine refused the request: any other 4xx */
	ERROR_NOT_OFFERED,  /* the engine has no such tool */
	ERROR_LOST,         /* a worker gave no answer */
	ERROR_USAGE,        /* an option is at fault */
	ERROR_FOREIGN,      /* subject: a project that is another user's */
	ERROR_KIND_COUNT,
};

struct error {
	char *text;
	int code; /* the errno behind it, or 0 */
	enum error_kind kind;
	char *subject; /* this and the next are NULL unless the kind has them */
	char *detail;
};

#define auto_error CLEANUP(error_clear)

void error_clear(struct error *err);

/*
 * These replace what err held, which the arguments may quote, and return false
 * so that a failing function can return the call. error_sys() adds
 * ": strerror(errno)". error_reword() replaces only the sentence.
 */
#define error_set(err, ...) error_of_kind((err), ERROR_OTHER, __VA_ARGS__)
#define error_of_kind(err, of_kind, ...)            \
	({                                          \
		struct error *err_ = (err);         \
		enum error_kind kind_ = (of_kind);  \
		error_format(err_, 0, __VA_ARGS__); \
		err_->kind = kind_;                 \
		false;                              \
	})
#define error_sys(err, ...)                              \
	({                                               \
		int code_ = errno;                       \
		error_format((err), code_, __VA_ARGS__); \
		false;                                   \
	})
#define error_reword(err, ...)                          \
	({                                              \
		error_replace_text((err), __VA_ARGS__); \
		false;                                  \
	})

void error_format(struct error *err, int code, const char *format, ...)
	PRINTF_LIKE(3);
void error_replace_text(struct error *err, const char *format, ...)
	PRINTF_LIKE(2);

#endif
