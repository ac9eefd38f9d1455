/*
 * Subscriptions to the status. Each is a request that lives on, and keeps one
 * call in the reader that returns when the stack's digest has changed. One to
 * an engine's list of tools needs no call.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/callback.h"
#include "atlas/base/utf8.h"
#include "atlas/tools/catalog.h"
#include "atlas/tools/stack_tools.h"
#include "front/methods.h"

#define SUBSCRIPTIONS_MAX 16
#define DIGEST_MAX 32
#define RETRY_MS 1000
#define SUBSCRIPTION_ID "\"" META_PREFIX "subscriptionId\":%s"

enum subscribed {
	TO_NOTHING,
	TO_STATUS,
	TO_TOOLS,
};

struct subscription {
	char *digest; /* NULL until the first is known */
	struct callback retry;
	bool of_tools;
};

static void
subscription_free(void *state)
{
	struct subscription *subscription = state;

	callback_free(&subscription->retry);
	free(subscription->digest);
	free(subscription);
}

static bool
is_subscription(const struct request *request)
{
	return request->free_state == subscription_free;
}

static void
push_about(const struct request *request, const char *method,
           const char *member)
{
	auto_buf struct buf params = {0};

	buf_printf(&params, "{%s", member);
	if (request_is_newest(request))
		buf_printf(&params, "%s\"_meta\":{" SUBSCRIPTION_ID "}",
		           member[0] != '\0' ? "," : "", request->id);
	buf_putc(&params, '}');
	request_push(request, NULL, method, buf_span(&params));
}

static void
acknowledge(struct request *request, enum subscribed to)
{
	static const char *const honoured[] = {
		[TO_NOTHING] = "\"notifications\":{}",
		[TO_STATUS] = "\"notifications\":{\"resourceSubscriptions\":["
			      "\"" URI_STATUS "\"]}",
		[TO_TOOLS] = "\"notifications\":{\"toolsListChanged\":true}",
	};

	if (!request_is_newest(request))
		request_answer(request, "", SPAN(""), "");
	else
		push_about(request, "notifications/subscriptions/acknowledged",
		           honoured[to]);
}

static void
conclude(struct request *request)
{
	auto_free char *meta = xasprintf("," SUBSCRIPTION_ID, request->id);

	if (!request->answered)
		request_answer(request, "complete", SPAN(""), meta);
	request_end(request);
}

static void watch(struct request *request);

static void
on_digest(struct request *request, struct answer answer)
{
	struct subscription *subscription = request->state;

	if (!answer.ok && subscription->digest == NULL) {
		request_fail_data(request, RPC_INTERNAL_ERROR, answer.text,
		                  NULL);
		return;
	}
	if (!answer.ok) {
		callback_after(&subscription->retry, RETRY_MS);
		return;
	}

	/* Acknowledged only now, so that no later change can be missed. */
	struct span text = utf8_prefix(answer.text, DIGEST_MAX);
	if (subscription->digest == NULL)
		acknowledge(request, TO_STATUS);
	else if (!span_is(text, subscription->digest))
		push_about(request, "notifications/resources/updated",
		           "\"uri\":\"" URI_STATUS "\"");
	free(subscription->digest);
	subscription->digest = xstrndup(text.data, text.len);
	watch(request);
}

static void
watch(struct request *request)
{
	const struct subscription *subscription = request->state;
	auto_buf struct buf args = {0};

	buf_printf(&args, "{\"timeout_s\":%d", STACK_WAIT_MAX_S);
	if (subscription->digest != NULL) {
		buf_puts(&args, ",\"seen\":");
		json_write_string(&args, span_of(subscription->digest));
	}
	buf_putc(&args, '}');
	request_call(request, LANE_WAIT, CALL_STATE_CHANGE, buf_span(&args),
	             on_digest);
}

static void
on_retry(void *request)
{
	watch(request);
}

static void
subscribe(struct request *request, enum subscribed to)
{
	struct subscription *subscription = xcalloc(1, sizeof(*subscription));
	const struct request *other;
	size_t count = 0;

	subscription->retry = callback_make(request->session->server->base,
	                                    on_retry, request);
	subscription->of_tools = to == TO_TOOLS;
	request->state = subscription;
	request->free_state = subscription_free;
	request->on_input_end = conclude;
	TAILQ_FOREACH(other, &request->session->requests, entry)
		count += is_subscription(other);
	if (count > SUBSCRIPTIONS_MAX)
		request_fail(request, RPC_INVALID_REQUEST,
		             "%d subscriptions are open already; cancel one",
		             SUBSCRIPTIONS_MAX);
	else if (to == TO_STATUS)
		watch(request);
	else
		acknowledge(request, to);
}

/* The older revisions have one subscription to a resource, or none. */
static struct request *
old_subscription(const struct session *session)
{
	struct request *request;

	TAILQ_FOREACH(request, &session->requests, entry)
		if (is_subscription(request) && !request_is_newest(request))
			break;
	return request;
}

void
method_subscribe(struct request *request, struct params params)
{
	const char *uri = json_get_string(params.value, "uri");
	auto_buf struct buf unused = {0};

	if (uri != NULL && resource_find(uri, &unused) == NULL)
		resource_not_found(request, uri, SPAN(""));
	else if (uri == NULL || strcmp(uri, URI_STATUS) != 0)
		request_fail(request, RPC_INVALID_PARAMS,
		             "only " URI_STATUS " can be subscribed to");
	else if (old_subscription(request->session) != NULL)
		request_result(request, SPAN(""));
	else
		subscribe(request, TO_STATUS);
}

void
method_unsubscribe(struct request *request, struct params params)
{
	const char *uri = json_get_string(params.value, "uri");
	struct request *subscription = old_subscription(request->session);

	if (subscription != NULL && uri != NULL && strcmp(uri, URI_STATUS) == 0)
		conclude(subscription);
	request_result(request, SPAN(""));
}

void
method_listen(struct request *request, struct params params)
{
	const json_t *asked = json_object_get(params.value, "notifications");
	bool honoured = false;
	const json_t *uri;
	size_t index;

	if (request->session->reply_only) {
		request_fail(request, RPC_INVALID_REQUEST,
		             "to listen, accept text/event-stream");
		return;
	}
	json_array_foreach(json_object_get(asked, "resourceSubscriptions"),
	                   index, uri)
		honoured |= json_is_string(uri) &&
		            strcmp(json_string_value(uri), URI_STATUS) == 0;
	if (honoured && request->session->server->toolset->has_resources)
		subscribe(request, TO_STATUS);
	else if (json_get_bool(asked, "toolsListChanged") &&
	         session_tools_may_change(request->session))
		subscribe(request, TO_TOOLS);
	else
		subscribe(request, TO_NOTHING);
}

void
subscriptions_tell_of_tools(const struct session *session)
{
	const struct request *request;

	TAILQ_FOREACH(request, &session->requests, entry) {
		const struct subscription *subscription = request->state;

		if (is_subscription(request) && subscription->of_tools)
			push_about(request, TOOLS_CHANGED, "");
	}
}
