#include "atlas/base/clock.h"
#include "atlas/reader/log_calls.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait.h"
#include "atlas/status/summary.h"

#include <inttypes.h>

/* A timeout explains this many services; the states name the rest. */
#define LATE_MAX 3

void
wait_add_elapsed(const struct wait *wait, struct buf *out)
{
	buf_printf(out, "%.1fs",
	           (double)(clock_steady_ms() - wait->started_ms) / 1000);
}

/* "api: exit code 1, gave up after 5 restarts", then what its log says. */
static void
explain(const struct call *call, const struct service_status *service,
        struct buf *out)
{
	auto_buf struct buf why = {0};

	summary_explain(service, &why);
	if (why.len > 0) {
		buf_printf(out, "\n%s: ", service->name);
		reply_text(call, buf_span(&why), out);
	}
	if (status_has_run(service))
		logs_write_ending(call, service->name, true, out);
}

void
wait_add_problem(const struct call *call, const struct stack_status *status,
                 struct buf *out)
{
	if (status->problem == NULL)
		return;
	buf_puts(out, "\nproblem: ");
	reply_text(call, span_of(status->problem), out);
}

void
wait_add_kill(const struct service_status *service, struct buf *out)
{
	if (service != NULL && service->killed_after_s >= 0)
		buf_printf(out, "\nwarning: %s " STATUS_KILLED, service->name,
		           (unsigned)service->killed_after_s);
}

bool
wait_covers(const char *only, const struct service_status *service)
{
	return only != NULL ? strcmp(service->name, only) == 0
	                    : status_is_wanted(service);
}

bool
wait_ready(const struct wait *wait, const struct stack_status *status,
           struct buf *out)
{
	buf_puts(out, "ready after ");
	wait_add_elapsed(wait, out);
	buf_putc(out, '\n');
	summary_states(status, out);
	return true;
}

bool
wait_failed(const struct wait *wait, const struct stack_status *status,
            const struct service_status *service, struct error *err)
{
	auto_buf struct buf text = {0};

	buf_printf(&text, "service '%s' %s\n", service->name,
	           service->waits_for_input ? "is waiting for input"
	                                    : "failed");
	summary_states(status, &text);
	/* Bounded, since another runner's file could hold a cycle. */
	for (size_t i = 0; service != NULL && i < status->service_count; i++) {
		explain(wait->call, service, &text);
		service = service->blocked_by != NULL
		                  ? status_find(status, STATUS_OF_SERVICE,
		                                service->blocked_by)
		                  : NULL;
	}
	wait_add_problem(wait->call, status, &text);
	return error_set(err, "%s", buf_string(&text));
}

bool
wait_timed_out(const struct wait *wait, const struct stack_status *status,
               const char *only, struct error *err)
{
	auto_buf struct buf text = {0};
	size_t explained = 0;

	buf_printf(&text,
	           "timed out after %" PRId64 "s waiting for readiness\n",
	           (wait->deadline_ms - wait->started_ms) / 1000);
	summary_states(status, &text);
	for (size_t i = 0; i < status->service_count; i++) {
		const struct service_status *service = &status->rows[i];

		if (wait_covers(only, service) &&
		    (only != NULL || !status_is_ready(service)) &&
		    explained++ < LATE_MAX)
			explain(wait->call, service, &text);
	}
	wait_add_problem(wait->call, status, &text);
	return error_of_kind(err, ERROR_TIMED_OUT, "%s", buf_string(&text));
}
