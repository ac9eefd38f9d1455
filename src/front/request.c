#include "front/request.h"
#include "atlas/base/alloc.h"
#include "atlas/base/budget.h"
#include "atlas/base/utf8.h"
#include "front/roots.h"

/* An error may quote a name, which may be of any length. */
#define ERROR_TEXT_MAX 8192

struct rpc_batch {
	struct session *session;
	struct buf replies;
	struct budget_share memory;
	size_t open; /* requests not answered, and one for batch_close() */
};

/* Of all open batches: each HTTP connection may have one. */
static struct budget batch_budget = BUDGET(batch_budget, .limit = 32 << 20);

struct rpc_batch *
batch_open(struct session *session)
{
	struct rpc_batch *batch = xmalloc(sizeof(*batch));

	*batch = (struct rpc_batch){
		.session = session, .memory.budget = &batch_budget, .open = 1};
	return batch;
}

void
batch_close(struct rpc_batch *batch)
{
	if (batch == NULL || --batch->open > 0)
		return;
	budget_set(&batch->memory, 0);
	if (batch->replies.len > 0) {
		buf_putc(&batch->replies, ']');
		batch->session->transport->reply(
			batch->session, buf_span(&batch->replies), RPC_OK);
	}
	buf_free(&batch->replies);
	free(batch);
}

struct request *
request_new(struct session *session, struct rpc_batch *batch, struct span id,
            size_t bytes)
{
	struct request *request = xmalloc(sizeof(*request));

	*request = (struct request){.session = session,
	                            .batch = batch,
	                            .id = id.len > 0 ? xstrndup(id.data, id.len)
	                                             : NULL,
	                            .bytes = bytes,
	                            .peer = session->peer};
	json_incref(request->peer.info);
	if (batch != NULL)
		batch->open++;
	TAILQ_INSERT_TAIL(&session->requests, request, entry);
	session->request_count++;
	session->request_bytes += bytes;
	return request;
}

void
request_end(struct request *request)
{
	struct session *session = request->session;

	if (request->ticket != NULL)
		dispatch_cancel(request->ticket);
	if (request->free_state != NULL)
		request->free_state(request->state);
	batch_close(request->batch);
	TAILQ_REMOVE(&session->requests, request, entry);
	session->request_count--;
	session->request_bytes -= request->bytes;
	json_decref(request->peer.info);
	free(request->progress_token);
	free(request->id);
	free(request);
	session->transport->settled(session);
}

bool
request_is_newest(const struct request *request)
{
	return request->peer.revision == REVISION_2026_07_28;
}

static void
begin_reply(const struct request *request, struct buf *out)
{
	buf_puts(out, "{\"jsonrpc\":\"2.0\",");
	if (request->id != NULL)
		buf_printf(out, "\"id\":%s,", request->id);
	else if (request->peer.revision < REVISION_2025_11_25)
		buf_puts(out, "\"id\":null,");
}

static void
write_error(const struct request *request, enum rpc_code code,
            struct span message, const json_t *data, struct buf *out)
{
	begin_reply(request, out);
	buf_printf(out, "\"error\":{\"code\":%d,\"message\":", code);
	json_write_string(out, utf8_prefix(message, ERROR_TEXT_MAX));
	if (data != NULL) {
		buf_puts(out, ",\"data\":");
		json_write(out, data, JSON_COMPACT);
	}
	buf_puts(out, "}}");
}

static void
deliver(struct request *request, struct span reply, enum rpc_code code)
{
	struct rpc_batch *batch = steal(&request->batch);

	request->answered = true;
	if (batch == NULL) {
		request->session->transport->reply(request->session, reply,
		                                   code);
		return;
	}
	buf_putc(&batch->replies, batch->replies.len > 0 ? ',' : '[');
	if (budget_fits(&batch_budget, reply.len))
		buf_add(&batch->replies, reply);
	else
		write_error(request, RPC_INTERNAL_ERROR,
		            SPAN("the batch's replies are too large; send this "
		                 "request alone"),
		            NULL, &batch->replies);
	budget_set(&batch->memory, batch->replies.len);
	batch_close(batch);
}

void
request_answer(struct request *request, const char *type, struct span members,
               const char *meta)
{
	auto_buf struct buf reply = {0};

	buf_room(&reply, members.len + 256);
	begin_reply(request, &reply);
	buf_puts(&reply, "\"result\":{");
	buf_add(&reply, members);
	if (request_is_newest(request))
		buf_printf(&reply,
		           "%s\"resultType\":\"%s\",%s\"_meta\":{\"" META_PREFIX
		           "serverInfo\":{\"name\":\"%s\",\"version\":"
		           "\"" PACKAGE_VERSION "\"}%s}",
		           members.len > 0 ? "," : "", type,
		           request->cacheable
		                   ? "\"ttlMs\":0,\"cacheScope\":\"private\","
		                   : "",
		           request->session->server->toolset->server_name,
		           meta);
	buf_puts(&reply, "}}");
	deliver(request, buf_span(&reply), RPC_OK);
}

void
request_result(struct request *request, struct span members)
{
	request_answer(request, "complete", members, "");
	request_end(request);
}

void
request_result_json(struct request *request, const char *key, json_t *stolen)
{
	auto_buf struct buf members = {0};

	buf_printf(&members, "\"%s\":", key);
	json_write(&members, stolen, JSON_COMPACT);
	json_decref(stolen);
	request_result(request, buf_span(&members));
}

void
request_fail_data(struct request *request, enum rpc_code code,
                  struct span message, json_t *stolen)
{
	auto_buf struct buf reply = {0};

	write_error(request, code, message, stolen, &reply);
	json_decref(stolen);
	deliver(request, buf_span(&reply), code);
	request_end(request);
}

void
request_fail(struct request *request, enum rpc_code code, const char *format,
             ...)
{
	auto_buf struct buf message = {0};

	buf_add_formatted(&message, format);
	request_fail_data(request, code, buf_span(&message), NULL);
}

void
request_push(const struct request *request, const char *id, const char *method,
             struct span params)
{
	auto_buf struct buf message = {0};

	buf_puts(&message, "{\"jsonrpc\":\"2.0\",");
	if (id != NULL)
		buf_printf(&message, "\"id\":%s,", id);
	buf_printf(&message, "\"method\":\"%s\",\"params\":%.*s}", method,
	           SPAN_ARGS(params));
	request->session->transport->push(request->session, buf_span(&message));
}

static void
on_progress(void *arg, struct span text)
{
	struct request *request = arg;
	auto_buf struct buf params = {0};

	if (request->progress_token == NULL || request->answered)
		return;
	buf_printf(&params, "{\"progressToken\":%s,\"progress\":%u",
	           request->progress_token, ++request->progress_count);
	if (request->peer.revision >= REVISION_2025_03_26) {
		buf_puts(&params, ",\"message\":");
		json_write_string(&params, utf8_prefix(text, ERROR_TEXT_MAX));
	}
	buf_putc(&params, '}');
	request_push(request, NULL, "notifications/progress",
	             buf_span(&params));
}

static void
on_answered(void *arg, struct answer answer)
{
	struct request *request = arg;

	request->ticket = NULL;
	request->on_answer(request, answer);
}

void
request_call(struct request *request, enum lane lane, const char *name,
             struct span args,
             void (*on_answer)(struct request *, struct answer))
{
	auto_buf struct buf context = {0};
	auto_error struct error err = {0};

	if (lane == LANE_CONTROL && request->peer.info != NULL)
		json_write(&context, request->peer.info, JSON_COMPACT);
	else if (lane == LANE_ENGINE && request->session->credentials.len > 0)
		buf_add(&context, request->session->credentials);
	else
		buf_puts(&context, "{}");
	roots_ask(request->session);
	request->waits = lane == LANE_WAIT;
	request->on_answer = on_answer;
	request->ticket = dispatch_submit(
		&(struct work){.lane = lane,
	                       .body = {name, args, buf_span(&context)},
	                       .answered = on_answered,
	                       .progressed = on_progress,
	                       .arg = request},
		&err);
	if (request->ticket == NULL)
		on_answer(request, answer_lost(err.text));
}
