/* A request gives the same result however the network cuts it up. */
#include "front/http/engine_auth.h"
#include "front/http/http_access.h"
#include "front/http/mcp_headers.h"
#include "fuzz.h"

#define BODY_MAX 512
#define TOKEN "made-up"

struct outcome {
	size_t head_len;
	struct http_fault fault;
	struct http_body framing;
	struct buf body;
	size_t used;
};

static size_t
at_most(size_t count, size_t most)
{
	return count < most ? count : most;
}

static void
check_fields(struct span text, const struct http_head *head)
{
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		struct span value = head->fields[i];

		REQUIRE(value.data == NULL ||
		        (value.data > text.data &&
		         span_end(value) < span_end(text)));
		for (size_t at = 0; at < value.len; at++)
			REQUIRE((uint8_t)value.data[at] >= ' ' ||
			        value.data[at] == '\t');
	}
	REQUIRE(!head->chunked ||
	        head->fields[FIELD_CONTENT_LENGTH].data == NULL);
}

static void
check_access(const struct http_head *head)
{
	struct http_access access = {
		.hosts = (const char *[]){"mcp.example"},
		.host_count = 1,
		.origins = (const char *[]){"https://app.example"},
		.origin_count = 1,
		.token = TOKEN};
	struct span host = head->fields[FIELD_HOST];

	http_check_post(head);
	if (http_access_check(&access, head).why != NULL)
		return;
	REQUIRE(span_ends(head->fields[FIELD_AUTHORIZATION], TOKEN));
	span_split(&(struct span){host.data, host.len}, ':', &host);
	REQUIRE(http_is(host, "localhost") || http_is(host, "mcp.example") ||
	        span_is(host, "127.0.0.1") || span_is(host, "["));
}

static void
check_forwarding(const struct http_head *head)
{
	auto_buf struct buf text = {0};
	struct span cookie = head->fields[FIELD_COOKIE];

	if (engine_auth_context(head, &text).why != NULL)
		return;

	json_auto_t *context = json_loadb(text.data, text.len, 0, NULL);
	const char *sent = json_get_string(context, "Cookie");
	REQUIRE(json_is_object(context));
	REQUIRE(sent != NULL ? span_is(cookie, sent) : cookie.data == NULL);
}

static void
check_labels(const struct http_head *head)
{
	struct mcp_headers headers = {head->fields[FIELD_MCP_VERSION],
	                              head->fields[FIELD_MCP_METHOD],
	                              head->fields[FIELD_MCP_NAME]};
	json_auto_t *params = json_pack("{s:s}", "name", "ab");

	mcp_headers_version_unknown(&headers);
	if (mcp_headers_mismatch(&headers, "2026-07-28", "tools/call",
	                         params) == NULL)
		REQUIRE(span_is(headers.name, "ab") ||
		        span_is(headers.name, "=?base64?YWI=?="));
}

static void
read_body(struct span input, size_t step, struct outcome *outcome)
{
	size_t come = outcome->used = outcome->head_len;

	do {
		come = at_most(come + step, input.len);

		struct span rest = span_between(input.data + outcome->used,
		                                input.data + come);
		outcome->fault = http_body_take(&outcome->framing, &rest,
		                                &outcome->body, BODY_MAX);
		outcome->used = come - rest.len;
	} while (come < input.len && outcome->fault.why == NULL);
	REQUIRE(outcome->body.len <= BODY_MAX);
}

static struct outcome
read_request(struct span input, size_t step)
{
	struct outcome outcome = {0};
	struct http_head head;

	for (size_t come = 0; outcome.head_len == 0 && come < input.len;
	     come += step)
		outcome.head_len = http_head_length(
			(struct span){input.data,
		                      at_most(come + step, input.len)},
			come);
	if (outcome.head_len == 0)
		return outcome;

	struct span text = {input.data, outcome.head_len};
	outcome.fault = http_head_parse(text, &head);
	if (outcome.fault.why != NULL)
		return outcome;
	REQUIRE(span_ends(text, "\r\n\r\n"));
	check_fields(text, &head);
	check_access(&head);
	check_forwarding(&head);
	check_labels(&head);
	outcome.framing = http_body_start(&head);
	read_body(input, step, &outcome);
	return outcome;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = {(const char *)data, size};
	struct outcome whole = read_request(input, size + 1);
	struct outcome cut = read_request(input, 1 + size % 7);

	REQUIRE(whole.head_len == cut.head_len && whole.used == cut.used);
	REQUIRE(whole.fault.why == cut.fault.why);
	REQUIRE(whole.framing.next == cut.framing.next);
	REQUIRE(whole.body.len == cut.body.len &&
	        memcmp(buf_string(&whole.body), buf_string(&cut.body),
	               cut.body.len) == 0);
	buf_free(&whole.body);
	buf_free(&cut.body);
	return 0;
}
