#include "front/rpc.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/rawjson.h"
#include "front/methods.h"
#include "front/roots.h"

/* Together they bound what jansson allocates for a message. */
#define DEPTH_MAX 128
#define VALUES_MAX 250000

#define BATCH_MAX 128
#define ID_MAX 4096

void
rpc_refuse(struct session *session, enum rpc_code code, const char *why)
{
	request_fail(request_new(session, NULL, SPAN(""), 0), code, "%s", why);
}

/* The raw text of an id or a progress token; empty if it is not one. */
static struct span
identifier(const json_t *object, struct span raw, const char *key)
{
	const json_t *value = json_object_get(object, key);
	struct span text = json_is_string(value) || json_is_number(value)
	                           ? rawjson_member(raw, key)
	                           : SPAN("");

	return text.len <= ID_MAX ? text : SPAN("");
}

static void
cancel(struct session *session, struct params params)
{
	struct span id = identifier(params.value, params.raw, "requestId");
	struct request *request;

	TAILQ_FOREACH(request, &session->requests, entry) {
		if (!request->answered && span_is(id, request->id)) {
			request_end(request);
			return;
		}
	}
}

/* A request of the newest revision uses nothing that came before it. */
static bool
adopt_newest(struct request *request, const char *method, const json_t *params)
{
	const struct mcp_headers *headers = request->session->headers;
	const json_t *meta = json_object_get(params, "_meta");
	const char *newest = revision_name(REVISION_2026_07_28);
	const char *version =
		json_get_string(meta, META_PREFIX "protocolVersion");
	const json_t *capabilities =
		json_object_get(meta, META_PREFIX "clientCapabilities");

	request->peer.revision = REVISION_2026_07_28;
	if (version == NULL || !json_is_object(capabilities)) {
		request_fail(request, RPC_INVALID_PARAMS,
		             "_meta lacks " META_PREFIX "%s",
		             version == NULL ? "protocolVersion"
		                             : "clientCapabilities");
		return false;
	}

	const char *header =
		headers != NULL
			? mcp_headers_mismatch(headers, version, method, params)
			: NULL;
	if (header != NULL) {
		request_fail(request, RPC_HEADER_MISMATCH,
		             "the %s header is missing, or unlike the message",
		             header);
		return false;
	}
	if (strcmp(version, newest) != 0) {
		request_fail_data(request, RPC_UNSUPPORTED_VERSION,
		                  SPAN("unsupported protocol version"),
		                  json_pack("{s:[s], s:s}", "supported", newest,
		                            "requested", version));
		return false;
	}
	peer_describe(&request->peer, capabilities,
	              json_object_get(meta, META_PREFIX "clientInfo"));
	return true;
}

/* initialize is how a client finds a version that both sides know. */
static bool
adopt_older(struct request *request, const char *method)
{
	const struct mcp_headers *headers = request->session->headers;

	if (headers == NULL || !mcp_headers_version_unknown(headers) ||
	    strcmp(method, "initialize") == 0)
		return true;
	request_fail(request, RPC_INVALID_REQUEST, MCP_VERSION_UNKNOWN);
	return false;
}

static void
start_request(struct request *request, const char *method, struct params params)
{
	const json_t *meta = json_object_get(params.value, "_meta");
	bool newest =
		request_is_newest(request) ||
		strcmp(method, "server/discover") == 0 ||
		json_object_get(meta, META_PREFIX "protocolVersion") != NULL;

	if (newest ? !adopt_newest(request, method, params.value)
	           : !adopt_older(request, method))
		return;
	if (json_object_get(meta, "progressToken") != NULL) {
		struct span token =
			identifier(meta, rawjson_member(params.raw, "_meta"),
		                   "progressToken");

		if (token.len > 0)
			request->progress_token =
				xstrndup(token.data, token.len);
	}
	peer_add_thread(&request->peer, meta);
	method_dispatch(request, method, params);
}

/* Why a message is not a request or a notification, or NULL. */
static const char *
envelope_fault(const json_t *message, struct span id)
{
	const char *version = json_get_string(message, "jsonrpc");

	if (!json_is_object(message))
		return "a message must be a JSON object";
	if (json_object_get(message, "id") != NULL && id.len == 0)
		return "id must be a string or a number, of at most 4 KiB";
	if (version == NULL || strcmp(version, "2.0") != 0)
		return "jsonrpc must be \"2.0\"";
	if (json_get_string(message, "method") == NULL)
		return "method must be a string";
	return NULL;
}

static void
receive_message(struct session *session, struct rpc_batch *batch,
                const json_t *message, struct span raw)
{
	struct span id = identifier(message, raw, "id");
	const char *method = json_get_string(message, "method");
	const char *fault = envelope_fault(message, id);
	const json_t *result = json_object_get(message, "result");
	struct params params = {json_object_get(message, "params"),
	                        rawjson_member(raw, "params")};

	if (method == NULL &&
	    (result != NULL || json_object_get(message, "error") != NULL)) {
		roots_response(id, result);
		toolcall_response(session, id, result);
		return;
	}
	if (fault == NULL && id.len == 0) {
		if (strcmp(method, "notifications/cancelled") == 0)
			cancel(session, params);
		return;
	}

	struct request *request = request_new(session, batch, id, raw.len);
	if (json_is_null(params.value))
		params.value = NULL;
	if (fault != NULL)
		request_fail(request, RPC_INVALID_REQUEST,
		             "invalid request: %s", fault);
	else if (params.value != NULL && !json_is_object(params.value))
		request_fail(request, RPC_INVALID_PARAMS,
		             "params must be an object");
	else
		start_request(request, method, params);
}

static void
receive_batch(struct session *session, const json_t *messages, struct span raw)
{
	struct span items = rawjson_items(raw), item;

	if (session->peer.revision != REVISION_2025_03_26) {
		rpc_refuse(session, RPC_INVALID_REQUEST,
		           "only revision 2025-03-26 has batches");
	} else if (json_array_size(messages) == 0 ||
	           json_array_size(messages) > BATCH_MAX) {
		rpc_refuse(session, RPC_INVALID_REQUEST,
		           "a batch must hold 1 to 128 messages");
	} else {
		struct rpc_batch *batch = batch_open(session);

		for (size_t i = 0; rawjson_next(&items, &item); i++)
			receive_message(session, batch,
			                json_array_get(messages, i), item);
		batch_close(batch);
	}
}

/* The id of text that is not parsed, or the client would wait for ever. */
static struct span
raw_id(struct span text)
{
	struct span id = rawjson_member(text, "id");
	json_auto_t *value =
		id.len <= ID_MAX
			? json_loadb(id.data, id.len, JSON_DECODE_ANY, NULL)
			: NULL;

	return json_is_string(value) || json_is_number(value) ? id : SPAN("");
}

/* As reals, integers cannot overflow. Their digits are taken raw. */
static json_t *
parse(struct span text, json_error_t *why)
{
	return json_loadb(text.data, text.len,
	                  JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL |
	                          JSON_ALLOW_NUL,
	                  why);
}

/* Whether text starts with \uD, and then one of those digits and two more. */
static bool
is_surrogate(struct span text, const char *digits)
{
	return span_starts(text, "\\u") && ascii_starts(text, "\\ud") &&
	       ascii_among(ascii_lower(ascii_at(text, 3)), digits) &&
	       ascii_is(ascii_at(text, 4), ASCII_HEX) &&
	       ascii_is(ascii_at(text, 5), ASCII_HEX);
}

/*
 * JavaScript writes half a surrogate pair when it cuts a string inside an
 * emoji. Appends text with U+FFFD for each; false if there is none.
 */
static bool
repair_surrogates(struct span text, struct buf *out)
{
	const size_t escape = strlen("\\uFFFD");
	struct span rest = text;

	for (const char *at; (at = memchr(rest.data, '\\', rest.len));) {
		rest = span_between(at, span_end(rest));
		if (is_surrogate(rest, "89ab") &&
		    is_surrogate(span_skip(rest, escape), "cdef")) {
			rest = span_skip(rest, 2 * escape);
		} else if (is_surrogate(rest, "89abcdef")) {
			buf_add(out, span_between(text.data, at));
			buf_puts(out, "\\uFFFD");
			text = rest = span_skip(rest, escape);
		} else {
			rest = span_skip(rest, 2);
		}
	}
	if (out->len > 0)
		buf_add(out, text);
	return out->len > 0;
}

static void
refuse_unparsed(struct session *session, struct span text,
                const json_error_t *why)
{
	enum json_error_code code = json_error_code(why);
	/* With these faults the text still has the shape of JSON. */
	bool has_shape = code == json_error_numeric_overflow ||
	                 code == json_error_null_byte_in_key ||
	                 code == json_error_invalid_utf8;
	/* What follows "near" quotes the input. */
	const char *near = strstr(why->text, " near ");
	size_t len =
		near != NULL ? (size_t)(near - why->text) : strlen(why->text);

	request_fail(request_new(session, NULL,
	                         has_shape ? raw_id(text) : SPAN(""), 0),
	             RPC_PARSE_ERROR, "parse error at byte %d: %.*s",
	             why->position, (int)len, why->text);
}

void
rpc_receive(struct session *session, struct span text)
{
	auto_buf struct buf repaired = {0};
	json_error_t why;

	if (!rawjson_within(text, DEPTH_MAX, VALUES_MAX)) {
		request_fail(request_new(session, NULL, raw_id(text), 0),
		             RPC_INVALID_REQUEST,
		             "the message nests deeper than %d or holds more "
		             "than %d values",
		             DEPTH_MAX, VALUES_MAX);
		return;
	}

	json_auto_t *message = parse(text, &why);
	if (message == NULL && repair_surrogates(text, &repaired)) {
		text = buf_span(&repaired);
		message = parse(text, &why);
	}
	if (message == NULL)
		refuse_unparsed(session, text, &why);
	else if (json_is_array(message))
		receive_batch(session, message, text);
	else
		receive_message(session, NULL, message, text);
}
