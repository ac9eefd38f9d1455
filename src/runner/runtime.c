#include "runner/runtime.h"

void
runtime_wake(void *context)
{
	struct runtime *runtime = context;

	if (!callback_pending(&runtime->settle))
		callback_after(&runtime->settle, 0);
}

void
runtime_changed(struct runtime *runtime)
{
	runtime->changes++;
	runtime_wake(runtime);
}

void
runtime_notify(struct runtime *runtime, struct notice notice)
{
	runtime->notify(runtime->context, &notice);
}

void
runtime_note(struct runtime *runtime, const char *name, const char *format, ...)
{
	auto_buf struct buf text = {0};

	buf_add_formatted(&text, format);
	runtime_notify(runtime,
	               (struct notice){.kind = name != NULL ? NOTICE_NOTE
	                                                    : NOTICE_WARNING,
	                               .name = name,
	                               .text = buf_string(&text)});
}

json_t *
runtime_masked(const struct runtime *runtime, const char *text)
{
	auto_buf struct buf masked = {0};

	if (text == NULL)
		return json_null();
	return json_from_bytes(
		secret_set_mask(runtime->jobs.secrets, span_of(text), &masked));
}

void
runtime_set_secrets(struct runtime *runtime, struct buf *entries)
{
	secret_set_free(runtime->secrets);
	runtime->secrets = secret_set_from_list(buf_span(entries));
	runtime->jobs.secrets = runtime->secrets;
	logger_client_set_secrets(&runtime->logger, entries);
}
