/*
 * What every part of the runner shares, and how a part tells the layers above
 * it what has happened without knowing them.
 */
#ifndef ATLAS_RUNNER_RUNTIME_H
#define ATLAS_RUNNER_RUNTIME_H

#include "runner/logdir.h"
#include "runner/process/job.h"

enum notice_kind {
	NOTICE_NOTE,         /* name and text */
	NOTICE_WARNING,      /* text */
	NOTICE_STATE,        /* service */
	NOTICE_ALERT,        /* service: it has failed, or is overdue */
	NOTICE_JUDGING,      /* a service, by what edits may have caused */
	NOTICE_ACTION_BEGUN, /* action */
	NOTICE_ACTION_DONE,  /* action */
	NOTICE_TUNNEL,       /* text is its new state */
	NOTICE_DEFINITIONS,  /* the files have been read again, or applied */
	NOTICE_ENV_FILE,     /* text is one that apps read, and was edited */
	NOTICE_STARTED,      /* the services are queued */
	NOTICE_SETTLED,      /* nothing more can be done for now */
	NOTICE_BYE,
};

struct notice {
	enum notice_kind kind;
	const char *name;
	const char *text;
	const struct service *service;
	const struct action *action;
};

struct runtime {
	const struct project *project;
	char *session;
	struct event_base *loop;
	struct logdir dir;
	struct logger_client logger;
	struct jobs jobs;
	struct secret_set *secrets;
	size_t booting;   /* how many services are starting */
	size_t stepping;  /* how many are being looked at for a reaction */
	uint64_t changes; /* calls of runtime_changed() */
	struct callback settle;
	void (*notify)(void *context, const struct notice *notice);
	void *context;
};

/* Has the stack advanced, and the status written, before the loop waits. */
void runtime_changed(struct runtime *runtime);

/* Has it advanced when the status need not change. It takes the runtime. */
callback_fn runtime_wake;

void runtime_notify(struct runtime *runtime, struct notice notice);

/* A NOTICE_NOTE, or a NOTICE_WARNING if name is NULL. */
void runtime_note(struct runtime *runtime, const char *name, const char *format,
                  ...) PRINTF_LIKE(3);

/*
 * Takes the entries of environment_secrets(), which replace the last ones here
 * and in the logger, for all output that follows.
 */
void runtime_set_secrets(struct runtime *runtime, struct buf *entries);

/* A command or a URL, without the secrets in it; null for NULL. */
json_t *runtime_masked(const struct runtime *runtime, const char *text);

#endif
