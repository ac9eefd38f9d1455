#include "atlas/base/alloc.h"
#include "front/http/http_access.h"
#include "unit.h"

#define OPENING "POST /mcp HTTP/1.1\r\nHost: localhost\r\n"
#define CHUNKED OPENING "Transfer-Encoding: chunked\r\n\r\n"
#define WHOLE 0
#define PARTIAL 1

/* WHOLE, PARTIAL or the status of the refusal. */
static int
read_request(struct span *bytes, struct buf *body)
{
	size_t len = http_head_length(*bytes, 0);
	struct http_head head;

	if (len == 0)
		return PARTIAL;

	struct http_fault fault =
		http_head_parse((struct span){bytes->data, len}, &head);
	struct http_body framing = http_body_start(&head);

	*bytes = span_skip(*bytes, len);
	if (fault.why == NULL)
		fault = http_body_take(&framing, bytes, body, 1 << 20);
	if (fault.why != NULL)
		return (int)fault.status;
	return framing.next == BODY_WHOLE ? WHOLE : PARTIAL;
}

static const struct {
	const char *text;
	int outcome;
} requests[] = {
	{OPENING "\r\n", WHOLE},
	{"\r\n" OPENING "X:\r\nX:\t\xc3\xa9 \r\n\r\n", WHOLE},
	{OPENING "content-length: 002\r\n\r\n{}", WHOLE},
	{CHUNKED "1 ;a=\"b\"\r\n{\r\n0\r\nX: y\r\n\r\n", WHOLE},
	{OPENING, PARTIAL},
	{OPENING "Content-Length: 3\r\n\r\n{}", PARTIAL},
	{CHUNKED "0\r\n", PARTIAL},
	{"POST /mcp HTTP/1.1\r\n\r\n", 400},
	{"POST /mcp HTTP/1.1\n", 400},
	{"POST  /mcp HTTP/1.1\r\nHost: a\r\n\r\n", 400},
	{"POST /mcp HTTP/1.1 \r\nHost: a\r\n\r\n", 400},
	{"POST /m\tcp HTTP/1.1\r\nHost: a\r\n\r\n", 400},
	{"GET /mcp\r\n\r\n", 400},
	{"\r\n\r\n", 400},
	{"PRI * HTTP/2.0\r\n\r\n", 505},
	{OPENING "Host: localhost\r\n\r\n", 400},
	{OPENING "Authorization: a\r\nauthorization: b\r\n\r\n", 400},
	{OPENING "X: a\r\n b\r\n\r\n", 400},
	{OPENING "X: a\rY: b\r\n\r\n", 400},
	{OPENING "X: a\nY: b\r\n\r\n", 400},
	{OPENING ": a\r\n\r\n", 400},
	{OPENING "Content-Length : 0\r\n\r\n", 400},
	{OPENING "Content-Length: 0\r\nContent-Length: 0\r\n\r\n", 400},
	{OPENING "Content-Length: 0, 0\r\n\r\n", 400},
	{OPENING "Content-Length: -1\r\n\r\n", 400},
	{OPENING "Content-Length: 0x1\r\n\r\n", 400},
	{OPENING "Content-Length:\r\n\r\n", 400},
	{OPENING "Content-Length: 18446744073709551616\r\n\r\n", 400},
	{OPENING "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n",
         400},
	{OPENING "Transfer-Encoding: \vchunked\r\n\r\n", 400},
	{OPENING "Transfer-Encoding: gzip, chunked\r\n\r\n", 501},
	{OPENING "Transfer-Encoding:\r\n\r\n", 501},
	{"POST / HTTP/1.0\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n",
         400},
	{OPENING "Expect: more\r\n\r\n", 417},
	{CHUNKED "1\na\r\n", 400},
	{CHUNKED "1;x\ry\r\n", 400},
	{CHUNKED "1 \r\n", 400},
	{CHUNKED " 1\r\n", 400},
	{CHUNKED "0x1\r\n", 400},
	{CHUNKED "\r\n", 400},
	{CHUNKED "10000000000000001\r\na\r\n", 400},
	{CHUNKED "1\r\nab\r\n", 400},
	{CHUNKED "1\r\naX: y\r\n", 400},
	{CHUNKED "0\r\nGET / HTTP/1.1\r\n\r\n", 400},
};

TEST(framing_has_one_reading)
{
	for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
		struct span bytes = span_of(requests[i].text);
		auto_buf struct buf body = {0};
		int outcome = read_request(&bytes, &body);

		if (outcome != requests[i].outcome ||
		    (outcome == WHOLE && bytes.len > 0))
			fail_msg("%d for %s", outcome, requests[i].text);
	}
}

TEST(chunk_lines_are_bounded)
{
	auto_buf struct buf extension = {0}, trailer = {0}, body = {0};

	buf_printf(&extension, CHUNKED "1;%2000s", "");
	buf_puts(&trailer, CHUNKED "0\r\n");
	for (int i = 0; i < 20; i++)
		buf_printf(&trailer, "X:%1000s\r\n", "");

	struct span texts[] = {buf_span(&extension), buf_span(&trailer)};
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		assert_int_equal(read_request(&texts[i], &body), 400);
}

static void
add_chunks(uint64_t *seed, struct buf *wire, struct buf *data)
{
	static const char alphabet[] = "\r\n0a;";

	for (size_t count = random_below(seed, 6); count > 0; count--) {
		size_t size = 1 + random_below(seed, 300);

		buf_printf(wire, count % 2 ? "%zx\r\n" : "%04zX;e\r\n", size);
		for (size_t i = 0; i < size; i++) {
			char c = alphabet[random_below(seed, sizeof(alphabet))];

			buf_putc(wire, c);
			buf_putc(data, c);
		}
		buf_puts(wire, "\r\n");
	}
	buf_puts(wire, "0\r\n\r\n");
}

TEST(chunks_give_their_data_and_end_exactly)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		auto_buf struct buf wire = {0}, data = {0}, got = {0};

		buf_puts(&wire, CHUNKED);
		add_chunks(&seed, &wire, &data);

		struct span cut = {wire.data, random_below(&seed, wire.len)};
		assert_int_equal(read_request(&cut, &got), PARTIAL);

		got.len = 0;
		buf_puts(&wire, "next");

		struct span bytes = buf_span(&wire);
		assert_int_equal(read_request(&bytes, &got), WHOLE);
		assert_true(span_is(bytes, "next"));
		assert_int_equal(got.len, data.len);
		assert_memory_equal(buf_string(&got), buf_string(&data),
		                    data.len + 1);
	}
}

static int
status_from_public_access(const char *field, const char *value)
{
	auto_free char *text = xasprintf(
		"POST /mcp HTTP/1.1\r\n%s: %s\r\n%s\r\n", field, value,
		strcmp(field, "Host") == 0 ? "" : "Host: localhost\r\n");
	struct http_head head;

	assert_null(http_head_parse(span_of(text), &head).why);
	return (int)http_access_check(
		       &(struct http_access){.any_address = true}, &head)
	        .status;
}

TEST(a_public_listener_answers_to_its_addresses)
{
	assert_int_equal(status_from_public_access("Host", "192.0.2.1:80"), 0);
	assert_int_equal(status_from_public_access("Host", "[2001:db8::1]"), 0);
	assert_int_equal(status_from_public_access("Host", "1.example"), 403);
	assert_int_equal(status_from_public_access("Host", "[x.example]"), 403);
	assert_int_equal(
		status_from_public_access("Origin", "http://192.0.2.1"), 403);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(framing_has_one_reading),
		cmocka_unit_test(chunk_lines_are_bounded),
		cmocka_unit_test(chunks_give_their_data_and_end_exactly),
		cmocka_unit_test(a_public_listener_answers_to_its_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
