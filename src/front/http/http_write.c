#include "front/http/http_write.h"
#include "atlas/base/clock.h"
#include "front/session.h"

#include <event2/util.h>
#include <stdio.h>
#include <time.h>

/* The status line's reason, and the fields that the status calls for. */
static const char *
status_text(enum http_status status)
{
	switch (status) {
	case STATUS_OK:
		return "OK";
	case STATUS_ACCEPTED:
		return "Accepted";
	case STATUS_NO_CONTENT:
		return "No Content";
	case STATUS_BAD_REQUEST:
		return "Bad Request";
	case STATUS_UNAUTHORIZED:
		return "Unauthorized\r\n"
		       "WWW-Authenticate: Bearer realm=\"atlas\"";
	case STATUS_FORBIDDEN:
		return "Forbidden";
	case STATUS_NOT_FOUND:
		return "Not Found";
	case STATUS_BAD_METHOD:
		return "Method Not Allowed\r\nAllow: POST, DELETE";
	case STATUS_NOT_ACCEPTABLE:
		return "Not Acceptable";
	case STATUS_TIMEOUT:
		return "Request Timeout";
	case STATUS_BODY_TOO_LARGE:
		return "Content Too Large";
	case STATUS_BAD_MEDIA_TYPE:
		return "Unsupported Media Type";
	case STATUS_BAD_EXPECTATION:
		return "Expectation Failed";
	case STATUS_HEAD_TOO_LARGE:
		return "Request Header Fields Too Large";
	case STATUS_NOT_IMPLEMENTED:
		return "Not Implemented";
	case STATUS_BAD_GATEWAY:
		return "Bad Gateway";
	case STATUS_UNAVAILABLE:
		return "Service Unavailable\r\nRetry-After: 1";
	case STATUS_BAD_VERSION:
		return "HTTP Version Not Supported";
	}
	return "";
}

static const char *
date(void)
{
	static char text[32];
	static time_t made;
	time_t now = (time_t)(clock_wall_ms() / 1000);
	struct tm parts;

	if (now != made && gmtime_r(&now, &parts) != NULL)
		evutil_date_rfc1123(text, sizeof(text), &parts);
	made = now;
	return text;
}

void
http_write_init(void)
{
	date();
}

static void
write_opening(struct buf *out, enum http_status status, bool keep_alive)
{
	buf_room(out, 255);
	buf_printf(out,
	           "HTTP/1.1 %d %s\r\nDate: %s\r\nCache-Control: no-store\r\n"
	           "Connection: %s\r\n",
	           status, status_text(status), date(),
	           keep_alive ? "keep-alive" : "close");
}

void
http_write_head(struct buf *out, enum http_status status, size_t length,
                bool keep_alive)
{
	write_opening(out, status, keep_alive);
	if (length > 0)
		buf_puts(out, "Content-Type: application/json\r\n");
	if (status != STATUS_NO_CONTENT)
		buf_printf(out, "Content-Length: %zu\r\n", length);
	buf_puts(out, "\r\n");
}

void
http_write_stream_head(struct buf *out, bool chunked, bool keep_alive)
{
	write_opening(out, STATUS_OK, keep_alive);
	if (chunked)
		buf_puts(out, "Transfer-Encoding: chunked\r\n");
	/* nginx would hold the events back. */
	buf_puts(out, "Content-Type: text/event-stream\r\n"
	              "X-Accel-Buffering: no\r\n\r\n");
}

struct http_event
http_event(size_t length, bool chunked, bool last)
{
	const char *fields = length > 0 ? "event: message\ndata: " : ":";
	struct http_event event = {.closing = "\n\n"};

	if (!chunked) {
		snprintf(event.opening, sizeof(event.opening), "%s", fields);
		return event;
	}
	snprintf(event.opening, sizeof(event.opening), "%zx\r\n%s",
	         strlen(fields) + length + strlen(event.closing), fields);
	event.closing = last ? "\n\n\r\n0\r\n\r\n" : "\n\n\r\n";
	return event;
}

void
http_write_refusal(struct buf *out, struct http_fault fault)
{
	bool ours = fault.status == STATUS_BAD_GATEWAY ||
	            fault.status == STATUS_UNAVAILABLE;

	buf_printf(out,
	           "{\"jsonrpc\":\"2.0\",\"error\":{\"code\":%d,\"message\":",
	           ours ? RPC_INTERNAL_ERROR : RPC_INVALID_REQUEST);
	json_write_string(out, span_of(fault.why));
	buf_puts(out, "}}");
}
