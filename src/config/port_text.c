#include "config/port_text.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/config/config.h"

#include <limits.h>

#define SUFFIX ".port}"

size_t
port_text_reference(const struct config *config, struct span text,
                    uint16_t *port)
{
	size_t len = 2;

	if (!span_starts(text, "${"))
		return 0;
	while (len < text.len && len < NAME_MAX &&
	       !ascii_among(text.data[len], "${}"))
		len++;
	text.len = len += len < text.len;
	if (!span_ends(text, SUFFIX))
		return 0;

	auto_free char *name =
		xstrndup(text.data + 2, len - 2 - strlen(SUFFIX));
	const struct service_config *service = config_service(config, name);

	*port = service != NULL ? service->port : 0;
	return len;
}

uint16_t
port_text_moved(const struct config *config, struct span digits)
{
	uint64_t port;

	if (config->moved_ports == NULL || !span_to_u64(digits, &port) ||
	    digits.data[0] == '0' || port > UINT16_MAX ||
	    !config->moved_ports[port])
		return 0;
	return (uint16_t)(port + config->port_offset);
}

bool
port_text_ends_in_loopback(struct span text)
{
	text = span_skip(text, text.len > NAME_MAX ? text.len - NAME_MAX : 0);

	struct span host = ascii_take_last(text, ASCII_NAME);

	if (span_starts(host, "127."))
		return ascii_all(host, ASCII_DIGIT | ASCII_DOT);
	return ascii_listed(host, "localhost 0.0.0.0 host.docker.internal ") ||
	       span_ends(host, ".localhost") || span_ends(text, "[::1]") ||
	       span_ends(text, "[::]") || span_is(text, "::1");
}

bool
port_text_is_local(struct span before)
{
	if (!span_ends(before, ":"))
		return false;
	before.len--;
	return before.len == 0 || port_text_ends_in_loopback(before);
}
