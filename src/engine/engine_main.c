/* atlas-engine: the engine worker, apart so that only it loads libcurl. */
#include "atlas/base/alloc.h"
#include "atlas/base/loop.h"
#include "atlas/engine/engine.h"
#include "atlas/privsep/worker.h"
#include "engine/transfer.h"
#include "engine/trust.h"

#include <strings.h>

#define CALL_LIMIT_S 30
#define AUTHENTICATE_LIMIT_S 5
#define MASKED_MIN 6 /* a shorter token is also part of ordinary words */
#define STATUS_UNAUTHORIZED 401
#define STATUS_FORBIDDEN 403

struct engine_call {
	struct engine_exchange
		exchange; /* first, so that it leads to the call */
	const struct tool *tool;
	struct task *task;
};

/* The listener asks this of a caller's credential. */
static const struct tool authenticate = {
	.name = CALL_AUTHENTICATE,
	.effect = EFFECT_READ,
	.route = {.method = "GET", .path = "/auth/me"},
};

/* Each reads "WHAT URL[: DETAIL]. ADVICE". */
static const struct failure {
	const char *what;
	bool detailed;
	const char *advice;
} failures[] = {
	[TRANSFER_UNREACHABLE] = {.what = "cannot reach the atlas server at",
                                  .detailed = true,
                                  .advice = "Check that the engine is running, "
                                            "and the --server URL."},
	[TRANSFER_UNTRUSTED] = {.what = "cannot verify the certificate of",
                                .detailed = true,
                                .advice = "Use the host name that it was "
                                          "issued for; if a private CA issued "
                                          "it, name that with --tls-ca."},
	[TRANSFER_NO_TLS] = {.what = "cannot set up TLS with",
                             .detailed = true,
                             .advice = "Check that this port serves https."},
	[TRANSFER_TIMED_OUT] = {.what = "timed out waiting for",
                                .detailed = true,
                                .advice = "Check the engine's load, or ask for "
                                          "less at a time."},
	[TRANSFER_TOO_LARGE] = {.what = "the reply is too large, over 8 MiB, "
                                        "from",
                                .advice = "Ask for less, with a limit or a "
                                          "filter."},
	[TRANSFER_BROKEN] = {.what = "lost the connection to",
                             .detailed = true,
                             .advice = "Check the engine's log, and the "
                                       "--server URL."},
	[TRANSFER_CANCELLED] = {.what = "cancelled the call to",
                                .advice = "Its reply is dropped."},
};

static struct {
	const char *url;
	const char *token;
} settings;

static void
explain(const struct engine_exchange *exchange, enum transfer_end end,
        const char *detail, struct buf *out)
{
	const struct failure *failure = &failures[end];

	buf_printf(out, "%s %s%s%s. %s", failure->what, settings.url,
	           failure->detailed ? ": " : "",
	           failure->detailed ? detail : "", failure->advice);
	if (exchange->repeatable)
		return;
	if (!exchange->sent)
		buf_puts(out, " The request was not sent.");
	else if (exchange->response.status / 100 == 2)
		buf_puts(out, " The engine did accept the request: do not "
		              "repeat it.");
	else
		buf_puts(out, " The outcome is unknown: check whether the "
		              "request took effect before you repeat it.");
}

/* A server may quote the credential that it refuses. */
static void
fail(struct task *task, enum error_kind kind, struct span text)
{
	size_t len = strlen(settings.token);
	auto_buf struct buf safe = {0};
	const char *found;

	while (len >= MASKED_MIN &&
	       (found = memmem(text.data, text.len, settings.token, len))) {
		buf_add(&safe, span_between(text.data, found));
		buf_puts(&safe, "[masked]");
		text = span_between(found + len, span_end(text));
	}
	buf_add(&safe, text);
	/* An error's text is a string, so a NUL would cut it short. */
	for (size_t i = 0; i < safe.len; i++)
		if (safe.data[i] == '\0')
			safe.data[i] = ' ';

	auto_error struct error err = {.kind = kind, .text = buf_take(&safe)};
	task_fail(task, &err);
}

static void
answer(struct engine_call *call)
{
	struct engine_response *response = &call->exchange.response;
	struct buf *text = &response->body;

	/* To authenticate, 403 is a valid credential with a narrow scope. */
	if (engine_response_render(response, call->tool,
	                           call->task->body.args) ||
	    (call->tool == &authenticate &&
	     response->status == STATUS_FORBIDDEN)) {
		task_finish(call->task, buf_span(text));
	} else if (response->status == STATUS_UNAUTHORIZED) {
		buf_puts(text,
		         "\nThe engine needs a valid credential: from "
		         "--token-file or ATLAS_TOKEN on stdio, or in the "
		         "caller's own headers over HTTP.");
		fail(call->task, ERROR_UNAUTHORIZED, buf_span(text));
	} else {
		fail(call->task,
		     response->status / 100 == 4 ? ERROR_REJECTED : ERROR_OTHER,
		     buf_span(text));
	}
}

static void
call_free(struct engine_call *call)
{
	engine_request_free(&call->exchange.request);
	engine_response_free(&call->exchange.response);
	free(call);
}

static void
on_ended(struct engine_exchange *exchange, enum transfer_end end,
         const char *detail)
{
	struct engine_call *call = (struct engine_call *)exchange;
	auto_buf struct buf text = {0};

	if (end == TRANSFER_ANSWERED) {
		answer(call);
	} else {
		explain(exchange, end, detail, &text);
		fail(call->task, ERROR_OTHER, buf_span(&text));
	}
	call_free(call);
}

static void
on_cancel(struct task *task)
{
	transfer_cancel(task->data);
}

static bool
prepare(struct engine_call *call, struct error *err)
{
	const struct call_body *body = &call->task->body;
	struct engine_exchange *exchange = &call->exchange;

	call->tool = strcmp(body->name, authenticate.name) == 0
	                     ? &authenticate
	                     : toolset_find(&engine_toolset, body->name);
	if (call->tool == NULL)
		return error_set(err, "unknown tool: %s", body->name);
	exchange->method = call->tool->route.method;
	exchange->repeatable = call->tool->effect == EFFECT_READ;
	exchange->limit_s = call->tool == &authenticate ? AUTHENTICATE_LIMIT_S
	                                                : CALL_LIMIT_S;
	exchange->ended = on_ended;
	return engine_request_build(&exchange->request, call->tool, body->args,
	                            err) &&
	       engine_request_identify(&exchange->request, body->context,
	                               settings.token, err);
}

static void
start(struct task *task)
{
	struct engine_call *call = xcalloc(1, sizeof(*call));
	auto_error struct error err = {0};

	call->task = task;
	if (!prepare(call, &err)) {
		fail(task, ERROR_OTHER, span_of(err.text));
		call_free(call);
		return;
	}
	task->data = &call->exchange;
	task->on_cancel = on_cancel;
	transfer_start(&call->exchange);
}

int
main(void)
{
	struct span roots = program_begin(), url, token;
	struct error err = {0};

	if (!span_split(&roots, '\0', &url) ||
	    !span_split(&roots, '\0', &token))
		return EXIT_FAILURE;
	settings.url = url.data;
	settings.token = token.data;
	json_init();
	engine_keep_memory();

	struct event_base *base = loop_new_polling();
	bool tls = strncasecmp(settings.url, "https:", strlen("https:")) == 0;
	if (!transfer_init(base, PROGRAM_BROKER, settings.url, tls, &err) ||
	    !trust_load(roots, tls, &err))
		worker_refuse(err.text);
	worker_serve(&(struct worker){
		.policy = &engine_policy, .base = base, .start = start});
}
