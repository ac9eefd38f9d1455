/* atlas-engine: the engine worker, apart so that only it loads libcurl. */
#include "atlas/base/alloc.h"
#include "atlas/base/callback.h"
#include "atlas/base/loop.h"
#include "atlas/engine/engine.h"
#include "atlas/privsep/worker.h"
#include "engine/engine_call.h"
#include "engine/transfer.h"
#include "engine/trust.h"

#include <strings.h>

#define MASKED_MIN 6 /* a shorter token is also part of ordinary words */

struct engine_task {
	struct engine_exchange exchange; /* first, so that it leads here */
	struct engine_call call;
	struct task *task;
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

static struct buf offer;

static void
explain(const struct engine_task *work, enum transfer_end end,
        const char *detail, struct buf *out)
{
	const struct engine_exchange *exchange = &work->exchange;
	const struct failure *failure = &failures[end];
	const struct tool *tool = work->call.tool;

	buf_printf(out, "%s %s%s%s. %s", failure->what, settings.url,
	           failure->detailed ? ": " : "",
	           failure->detailed ? detail : "", failure->advice);
	if (tool == NULL || tool->effect == EFFECT_READ)
		return;
	if (!exchange->sent || work->call.step != STEP_TOOL)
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
mask_token(struct error *err)
{
	size_t len = strlen(settings.token);
	auto_buf struct buf safe = {0};
	const char *text = err->text, *found;

	while (len >= MASKED_MIN &&
	       (found = strstr(text, settings.token)) != NULL) {
		buf_add(&safe, span_between(text, found));
		buf_puts(&safe, "[masked]");
		text = found + len;
	}
	error_reword(err, "%s%s", buf_string(&safe), text);
}

static void
finish(struct engine_task *work)
{
	struct engine_call *call = &work->call;

	if (call->err.text != NULL) {
		mask_token(&call->err);
		task_fail(work->task, &call->err);
	} else {
		task_finish(work->task, buf_span(&call->reply));
	}
	engine_request_free(&work->exchange.request);
	engine_call_free(call);
	free(work);
}

static void advance(struct engine_task *work);

static void
on_ended(struct engine_exchange *exchange, enum transfer_end end,
         const char *detail)
{
	struct engine_task *work = (struct engine_task *)exchange;
	auto_buf struct buf why = {0};

	if (end == TRANSFER_ANSWERED) {
		engine_call_answered(&work->call, &exchange->response);
	} else {
		explain(work, end, detail, &why);
		engine_call_lost(&work->call, buf_string(&why));
	}
	engine_request_free(&exchange->request);
	engine_response_free(&exchange->response);
	advance(work);
}

static bool
prepare(struct engine_task *work)
{
	struct engine_exchange *exchange = &work->exchange;
	struct engine_call *call = &work->call;

	*exchange = (struct engine_exchange){
		.method = call->asked->route.method,
		.repeatable = call->asked->effect == EFFECT_READ,
		.limit_s = call->limit_s,
		.ended = on_ended};
	return engine_request_build(&exchange->request, call->asked,
	                            call->asked_args, &call->err) &&
	       engine_request_identify(&exchange->request,
	                               work->task->body.context, settings.token,
	                               &call->err);
}

static void
advance(struct engine_task *work)
{
	if (work->call.step != STEP_DONE && prepare(work))
		transfer_start(&work->exchange);
	else
		finish(work);
}

static void
on_cancel(struct task *task)
{
	transfer_cancel(task->data);
}

static void
start(struct task *task)
{
	struct engine_task *work = xcalloc(1, sizeof(*work));

	work->task = task;
	task->data = &work->exchange;
	task->on_cancel = on_cancel;
	engine_call_begin(&work->call, task->body.name, task->body.args,
	                  &offer);
	advance(work);
}

static void
on_readable(void *context)
{
	(void)context;
	worker_receive();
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
	if (!transfer_init(base, PROGRAM_BROKER, settings.url, &err) ||
	    !trust_load(roots, tls, &err))
		worker_refuse(err.text);

	struct callback readable = callback_make(base, on_readable, NULL);

	callback_on(&readable, PROGRAM_CHANNEL, EV_READ);
	worker_begin(&engine_policy, start);
	event_base_dispatch(base);
	_exit(EXIT_FAILURE);
}
