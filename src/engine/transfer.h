/* HTTP exchanges with the engine, many at once, on connections kept alive. */
#ifndef ATLAS_ENGINE_TRANSFER_H
#define ATLAS_ENGINE_TRANSFER_H

#include "engine/engine_request.h"
#include "engine/engine_response.h"

struct event_base;
struct transfer;

enum transfer_end {
	TRANSFER_ANSWERED,
	TRANSFER_UNREACHABLE,
	TRANSFER_UNTRUSTED,
	TRANSFER_NO_TLS,
	TRANSFER_TIMED_OUT,
	TRANSFER_TOO_LARGE,
	TRANSFER_BROKEN,
	TRANSFER_CANCELLED,
};

struct engine_exchange {
	const char *method;
	int limit_s;
	bool repeatable; /* it changes nothing */
	struct engine_request request;
	struct engine_response response;
	bool sent; /* the engine may have seen the request */
	/* Called once, perhaps at once; it may start anew. detail may be empty.
	 */
	void (*ended)(struct engine_exchange *exchange, enum transfer_end end,
	              const char *detail);
	struct transfer *transfer;
};

/* Before the process is confined. The url must outlive it. */
bool transfer_init(struct event_base *base, int broker, const char *url,
                   struct error *err);

void transfer_start(struct engine_exchange *exchange);
void transfer_cancel(struct engine_exchange *exchange);

#endif
