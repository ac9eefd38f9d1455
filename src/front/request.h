/* A client's request, from its arrival until it is answered or cancelled. */
#ifndef ATLAS_FRONT_REQUEST_H
#define ATLAS_FRONT_REQUEST_H

#include "front/dispatch.h"
#include "front/session.h"

#define META_PREFIX "io.modelcontextprotocol/"

struct rpc_batch;

struct request {
	struct session *session;
	struct rpc_batch *batch; /* or NULL */
	char *id;                /* as JSON text; NULL if it cannot be read */
	char *progress_token;
	unsigned progress_count;
	size_t bytes;
	struct peer peer;
	bool well_formed; /* it has got as far as the table of methods */
	bool cacheable;   /* the newest revision says for how long */
	bool waits;       /* its call is a wait */
	bool answered;    /* but not ended, as with a subscription */
	struct ticket *ticket;
	void (*on_answer)(struct request *request, struct answer answer);

	/* State of the method's handler. */
	const void *row;
	void *state;
	void (*free_state)(void *state);
	void (*on_input_end)(struct request *request); /* at the end of input */
	TAILQ_ENTRY(request) entry;
};

/* id is its raw JSON, or empty. bytes is what it counts for back-pressure. */
struct request *request_new(struct session *session, struct rpc_batch *batch,
                            struct span id, size_t bytes);

/* Frees it, answered or not, and cancels its call. */
void request_end(struct request *request);

bool request_is_newest(const struct request *request);

/*
 * Each answers and ends the request. members is the JSON text of a result
 * without its braces.
 */
void request_result(struct request *request, struct span members);
void request_result_json(struct request *request, const char *key,
                         json_t *stolen);
void request_fail(struct request *request, enum rpc_code code,
                  const char *format, ...) PRINTF_LIKE(3);
void request_fail_data(struct request *request, enum rpc_code code,
                       struct span message, json_t *stolen);

/*
 * Answers without ending. type is the newest revision's resultType, and meta
 * further members of its _meta, each after a comma.
 */
void request_answer(struct request *request, const char *type,
                    struct span members, const char *meta);

/* Sends the client a notification, or with an id a request. */
void request_push(const struct request *request, const char *id,
                  const char *method, struct span params);

/*
 * Makes a call of a worker, and passes its progress on. If the call is
 * refused, on_answer hears so at once.
 */
void request_call(struct request *request, enum lane lane, const char *name,
                  struct span args,
                  void (*on_answer)(struct request *, struct answer));

/* The replies to its requests leave together, after batch_close(). */
struct rpc_batch *batch_open(struct session *session);
void batch_close(struct rpc_batch *batch);

#endif
