/*
 * The runner's hold on its logger. Calls wait for their reply, so the status
 * never runs ahead of the logs. A logger that dies, hangs or breaks the
 * protocol is replaced, and the new one is told all that the last one knew.
 */
#ifndef ATLAS_RUNNER_LOGGER_CLIENT_H
#define ATLAS_RUNNER_LOGGER_CLIENT_H

#include "atlas/base/callback.h"
#include "atlas/privsep/logger_protocol.h"
#include "atlas/privsep/program.h"
#include "runner/logdir.h"

struct output;

struct logger_client {
	/* The caller sets these, and leaves the rest zero. */
	struct event_base *loop;
	struct logdir *dir;
	struct logger_settings settings;
	bool detached;        /* standard error is about to be replaced */
	callback_fn *changed; /* the number of subscribers, or its troubles */
	void *context;

	bool started;
	struct program program;
	pid_t pid;  /* 0 while there is none */
	int socket; /* while there is one */
	int64_t spawned_ms;
	int64_t logs_made_ms; /* tells which .logs it is confined to */
	const char *loss; /* what became of the last one, until that is said */
	struct logger_state state;
	struct buf secrets;
	struct buf parts;
	struct output **outputs; /* by id; NULL where there is none */
	size_t output_count;
	struct callback readable;
	struct callback respawn;
	struct callback news; /* tells owners what came during a call */
};

/* Fails if the logger cannot be started, or cannot confine itself. */
bool logger_client_start(struct logger_client *logger, struct error *err);

/* Lets the logger finish, and waits for that. */
void logger_client_free(struct logger_client *logger);

/* Call each second: a .logs that was made again needs a new logger. */
void logger_client_recover(struct logger_client *logger);

/* Call for each child that has been reaped. */
void logger_client_reaped(struct logger_client *logger, pid_t pid);

/*
 * Sends a request that gets no reply, and fd with it unless that is -1. It is
 * lost if the logger is.
 */
void logger_client_send(struct logger_client *logger,
                        struct logger_message request, int fd);

/*
 * Sends a request and waits until it is done, by a new logger if need be. reply
 * may be NULL. False if no logger can be had.
 */
bool logger_client_call(struct logger_client *logger,
                        struct logger_message request, int fd,
                        struct buf *reply);

/* Takes "NAME=value" strings, each with its NUL, in place of the last ones. */
void logger_client_set_secrets(struct logger_client *logger,
                               struct buf *entries);

void logger_client_set_limits(struct logger_client *logger,
                              struct store_limits limits);

/* Sends events to subscribers. One who lags goes without the skippable. */
void logger_client_publish(struct logger_client *logger, struct span events,
                           bool skippable);

#endif
