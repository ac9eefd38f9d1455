/* A service's reply. The first byte says in what pieces the rest arrives. */
#include "atlas/base/utf8.h"
#include "fuzz.h"
#include "runner/request/service_reply.h"

#define SECRET "zebra-lantern-42"

static void
read_reply(struct service_reply *reply, struct span bytes, size_t piece)
{
	for (; bytes.len > 0; bytes = span_skip(bytes, piece))
		if (!service_reply_take(
			    reply,
			    (struct span){bytes.data, piece < bytes.len
		                                              ? piece
		                                              : bytes.len}))
			return;
	service_reply_end(reply);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct secret_set *secrets;
	struct span bytes =
		span_skip((struct span){(const char *)data, size}, 1);
	auto_service_reply struct service_reply whole = {0}, pieces = {0};
	auto_buf struct buf text = {0}, same = {0};

	if (size == 0 || size > 1 << 16)
		return 0;
	if (secrets == NULL)
		secrets = secret_set_from_list(SPAN("API_TOKEN=" SECRET "\0"));
	read_reply(&whole, bytes, size);
	read_reply(&pieces, bytes, 1 + data[0]);
	service_reply_write(&whole, secrets, true, &text);
	service_reply_write(&pieces, secrets, true, &same);
	REQUIRE(text.len < 20000 && utf8_is_valid(buf_span(&text)));
	REQUIRE(memmem(buf_span(&text).data, text.len, SECRET,
	               strlen(SECRET)) == NULL);
	REQUIRE(whole.status == pieces.status);
	REQUIRE(strcmp(buf_string(&text), buf_string(&same)) == 0);
	return 0;
}
