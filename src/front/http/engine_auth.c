#include "front/http/engine_auth.h"
#include "atlas/base/clock.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"

/* An engine that is restarted to require credentials is heeded this soon. */
#define AUTH_OFF_CACHE_MS 1000

static const enum http_field credential_fields[] = {
	FIELD_AUTHORIZATION,
	FIELD_COOKIE,
	FIELD_VIA_MCP,
};

static int64_t auth_off_until;

struct http_fault
engine_auth_context(const struct http_head *head, struct buf *out)
{
	const char *separator = "\"";

	buf_putc(out, '{');
	for (size_t i = 0; i < ARRAY_LEN(credential_fields); i++) {
		struct span value = head->fields[credential_fields[i]];

		if (value.data == NULL)
			continue;
		if (!utf8_is_valid(value))
			return (struct http_fault){STATUS_BAD_REQUEST,
			                           "a credential is not UTF-8"};
		buf_puts(out, separator);
		buf_puts(out, http_field_name(credential_fields[i]));
		buf_puts(out, "\":");
		json_write_string(out, value);
		separator = ",\"";
	}
	buf_putc(out, '}');
	return (struct http_fault){0};
}

struct ticket *
engine_auth_verify(struct span context, answer_fn *answered, void *arg,
                   struct error *err)
{
	return dispatch_submit(
		&(struct work){.lane = LANE_ENGINE,
	                       .body = {CALL_AUTHENTICATE, SPAN("{}"), context},
	                       .answered = answered,
	                       .arg = arg},
		err);
}

void
engine_auth_note_verified(struct span text)
{
	if (span_is(rawjson_member(text, "authEnabled"), "false"))
		auth_off_until = clock_steady_ms() + AUTH_OFF_CACHE_MS;
}

bool
engine_auth_is_off(void)
{
	return clock_steady_ms() < auth_off_until;
}

static bool
is_guarded(const struct tool *tool)
{
	return tool != NULL && !tool->route.is_public;
}

bool
engine_auth_will_check(const struct toolset *toolset, struct span message)
{
	auto_buf struct buf name = {0};

	return span_is(rawjson_member(message, "method"), "\"tools/call\"") &&
	       rawjson_string(rawjson_member(rawjson_member(message, "params"),
	                                     "name"),
	                      &name) &&
	       is_guarded(toolset_find(toolset, buf_string(&name)));
}

bool
engine_auth_is_proven(const struct tool *tool, struct answer answer)
{
	/* A 5xx may be from a proxy that stands before the engine. */
	return is_guarded(tool) && (answer.ok || answer.kind == ERROR_REJECTED);
}
