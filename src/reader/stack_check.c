/*
 * atlas_check. The runner follows edits and reloads; this asks it to catch up,
 * waits until its status has settled, and then reads the current errors.
 */
#include "atlas/reader/stack_check.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/utf8.h"
#include "atlas/log/errors.h"
#include "atlas/project/names.h"
#include "atlas/reader/log_calls.h"
#include "atlas/reader/reply.h"
#include "atlas/reader/wait.h"
#include "atlas/status/summary.h"
#include "atlas/tools/stack_tools.h"
#include "reader/reader_calls.h"

#include <inttypes.h>

#define OK_BYTES 299
#define NAMES_BYTES 48
#define FILE_BYTES 56
#define LINE_CHARACTERS 500
#define ENTRIES_MAX 5         /* of each service */
#define ENTRIES_BYTES 4000    /* likewise */
#define EXPLAINED_BYTES 12000 /* past this, services are only named */

struct service_finding {
	const struct service_status *row;
	bool is_container; /* so the row has only its name */
	struct error_report errors;
	size_t fresh; /* the first so many entries came after the edit */
	bool down;
	bool unmoved; /* it has neither reloaded nor started since the edit */
};

struct stack_verdict {
	struct call *call;
	const struct check_request *request;
	const struct stack_status *status;
	bool follows_edits;
	struct error_facts *facts;
	struct service_finding *findings;
	size_t count;
	struct service_status *containers;
};

static void
verdict_free(struct stack_verdict *verdict)
{
	while (verdict->count > 0)
		error_report_free(&verdict->findings[--verdict->count].errors);
	free(verdict->findings);
	free(verdict->containers);
	error_facts_free(&verdict->facts);
}

/* It will not come up unless somebody does something. */
static bool
is_stuck(const struct project *project, const struct service_status *row)
{
	if (row->phase == PHASE_BOOTING && !row->port_taken)
		return !row->settling && status_count_errors(project, row) > 0;
	return summary_tone(row) == TONE_BAD || row->port_taken ||
	       (row->phase == PHASE_BACKOFF && row->stale == NULL);
}

static bool
is_on_its_way(const struct service_status *row)
{
	return row->phase == PHASE_GATED || row->phase == PHASE_SUSPENDED ||
	       (phase_is_active(row->phase) && !status_is_ready(row) &&
	        row->phase != PHASE_DEGRADED);
}

/* Names those that a verdict has to wait for. Once one is stuck, starts do not
 * count. */
static void
name_unsettled(const struct project *project, const struct stack_status *status,
               const char *only, struct buf *names)
{
	bool any_stuck = false;

	for (size_t i = 0; i < status->service_count; i++)
		any_stuck |= wait_covers(only, &status->rows[i]) &&
		             is_stuck(project, &status->rows[i]);
	for (size_t i = 0; i < status->service_count; i++) {
		const struct service_status *row = &status->rows[i];

		if (wait_covers(only, row) &&
		    (row->pending ||
		     (row->settling && row->phase != PHASE_BOOTING) ||
		     (!any_stuck && is_on_its_way(row))))
			buf_join(names, ", ", row->name);
	}
}

/* Stable, so that the most useful entry of each kind stays first. */
static size_t
put_fresh_first(struct error_list *report, int64_t edited_us)
{
	size_t fresh = 0;

	for (size_t i = 0; i < report->count; i++) {
		struct error_entry entry = report->entries[i];

		if (entry.first.us < edited_us)
			continue;
		memmove(report->entries + fresh + 1, report->entries + fresh,
		        (i - fresh) * sizeof(entry));
		report->entries[fresh++] = entry;
	}
	return fresh;
}

static bool
examine(struct stack_verdict *verdict, const struct service_status *row,
        struct error *err)
{
	const struct call *call = verdict->call;
	int64_t edited_us = verdict->status->edited_us;
	struct service_finding *finding =
		array_push(verdict->findings, verdict->count);
	struct log_query query = {.project = call->project,
	                          .service = row->name,
	                          .current_only = true,
	                          .facts = verdict->facts,
	                          .terms = {.unmasked = call->unmasked,
	                                    .cancelled = &call->cancelled},
	                          .limit = ERRORS_DEFAULT_LIMIT,
	                          .clip = LINE_CHARACTERS,
	                          .max_bytes = ENTRIES_BYTES};

	finding->row = row;
	finding->down = row->probe_missed ||
	                !(row->phase == PHASE_DONE ||
	                  (row->phase == PHASE_UP && !row->oneshot));
	if (!log_query_errors(&query, &finding->errors, err) &&
	    err->code != ENOENT)
		return false;
	error_clear(err);
	finding->fresh = put_fresh_first(&finding->errors.current, edited_us);
	finding->unmoved = verdict->status->edited_file != NULL &&
	                   row->reloaded_us < edited_us;
	if (verdict->request->only_new) {
		finding->down &= !finding->unmoved || finding->fresh > 0;
		finding->errors.current.distinct = finding->fresh;
	}
	return true;
}

/* These are no services, so they have a finding only if something is wrong. */
static bool
examine_rest(struct stack_verdict *verdict, struct error *err)
{
	const struct stack_status *status = verdict->status;
	const struct service_status *tunnel =
		status_find(status, STATUS_OF_TUNNEL, STEM_TUNNEL);
	json_t *name;
	size_t index;

	if (tunnel != NULL && phase_has_failed(tunnel->phase) &&
	    !examine(verdict, tunnel, err))
		return false;
	verdict->containers = xcalloc(json_array_size(status->containers) + 1,
	                              sizeof(*verdict->containers));
	json_array_foreach(status->containers, index, name) {
		struct service_status *row = &verdict->containers[index];

		*row = (struct service_status){.name = json_string_value(name),
		                               .phase = PHASE_DONE};
		if (row->name == NULL)
			continue;
		if (!examine(verdict, row, err))
			return false;

		struct service_finding *last =
			&verdict->findings[verdict->count - 1];

		last->is_container = true;
		if (last->errors.current.distinct == 0)
			error_report_free(
				&verdict->findings[--verdict->count].errors);
	}
	return true;
}

/* Services start all the same, and only a new runner tries it again. */
static void
add_setup_failure(const struct call *call, struct buf *out)
{
	auto_error struct error err = {0};
	auto_close int fd =
		project_open(call->project, FILE_SETUP, NULL, NULL, &err);
	json_auto_t *setup =
		fd >= 0 ? json_read_object(fd, STATUS_MAX_BYTES, &err) : NULL;

	if (strcmp(json_get_text(setup, "state"), "failed") != 0)
		return;
	buf_puts(out, "\nproblem: the setup step failed: ");
	reply_text(call, span_of(json_get_text(setup, "reason")), out);
}

static void
add_clipped(struct buf *out, struct span text, size_t max)
{
	struct span start = utf8_within(text, max);

	buf_printf(out, "%.*s%s", SPAN_ARGS(start),
	           start.len < text.len ? "…" : "");
}

/* The end of a path says the most. */
static void
add_file(struct buf *out, const char *path)
{
	for (const char *slash;
	     strlen(path) > FILE_BYTES && (slash = strchr(path, '/')) != NULL;)
		path = slash + 1;
	add_clipped(out, span_of(path), FILE_BYTES);
}

/* Appends a line on the services that run old code. False if there is none. */
static bool
add_stale(const struct stack_verdict *verdict, const char *opening,
          struct buf *out)
{
	auto_buf struct buf names = {0};
	const char *file = NULL;
	size_t count = 0;

	for (size_t i = 0; i < verdict->count; i++) {
		const struct service_status *row = verdict->findings[i].row;

		if (row->stale != NULL && phase_is_probed(row->phase)) {
			buf_join(&names, ", ", row->name);
			file = row->stale;
			count++;
		}
	}
	if (file == NULL)
		return false;
	buf_puts(out, opening);
	add_clipped(out, buf_span(&names), NAMES_BYTES);
	buf_printf(out,
	           " did not reload, and %s still running code older than the "
	           "edit of ",
	           count == 1 ? "is" : "are");
	add_file(out, file);
	buf_printf(out, ". Restart %s to test the edit.",
	           count == 1 ? "it" : "them");
	return true;
}

static void
add_reloads(const struct stack_verdict *verdict, struct buf *out)
{
	const struct stack_status *status = verdict->status;
	auto_buf struct buf names = {0};

	for (size_t i = 0; i < verdict->count; i++)
		if (verdict->findings[i].row->reloaded_us >= status->edited_us)
			buf_join(&names, ", ", verdict->findings[i].row->name);
	buf_putc(out, '\n');
	add_clipped(out, names.len > 0 ? buf_span(&names) : SPAN("nothing"),
	            NAMES_BYTES);
	buf_puts(out, " reloaded after the edit of ");
	add_file(out, status->edited_file);
}

static bool
write_ok(const struct stack_verdict *verdict, struct buf *out)
{
	const struct stack_status *status = verdict->status;
	auto_buf struct buf text = {0}, masked = {0};

	if (verdict->count == 1)
		buf_printf(&text, "ok: %s is %s",
		           verdict->findings[0].row->name,
		           summary_state(verdict->findings[0].row));
	else
		buf_printf(&text, "ok: %zu services are up", verdict->count);
	buf_puts(&text, ", with no current errors");
	if (!add_stale(verdict, ". But ", &text) && status->edited_file != NULL)
		add_reloads(verdict, &text);
	for (size_t i = 0; i < verdict->count; i++)
		if (json_get_bool(verdict->findings[i].row->source,
		                  "unparsed_edit"))
			buf_printf(
				&text,
				"\nBut node could not parse %s's .js files: a "
				"syntax error would show only in the browser.",
				verdict->findings[i].row->name);
	if (!verdict->follows_edits)
		buf_puts(&text, "\nthis runner does not follow edits, so a "
		                "reload may still be to come");
	else if (status->edits_partial)
		buf_puts(&text, "\nthe project has too many directories for "
		                "all edits to be seen");
	if (status->problem != NULL)
		buf_printf(&text, "\nproblem: %s", status->problem);
	reply_text(verdict->call, buf_span(&text), &masked);
	add_setup_failure(verdict->call, &masked);
	add_clipped(out, buf_span(&masked), OK_BYTES - strlen("…"));
	return true;
}

/* "api failed (its program exited with code 1), 2 errors". */
static void
add_summary(const struct service_finding *finding, struct buf *out)
{
	const struct service_status *row = finding->row;
	size_t errors = finding->errors.current.distinct;
	auto_buf struct buf why = {0};

	buf_printf(out, "\n%s: %s", row->name,
	           finding->is_container ? "container" : summary_state(row));
	if (finding->down)
		summary_explain(row, &why);
	if (why.len == 0 && row->probe_missed)
		buf_puts(&why, "but its port is closed");
	if (why.len > 0)
		buf_printf(out, ", %s", buf_string(&why));
	if (errors > 0)
		buf_printf(out, "; %zu current error%s", errors,
		           errors == 1 ? "" : "s");
	if (row->stale != NULL && row->phase == PHASE_FAILED)
		buf_puts(out, "; it has not run since the edit, so restart it");
	else if (finding->unmoved && row->stale == NULL &&
	         phase_is_probed(row->phase))
		buf_puts(out, "; it has not reloaded since the edit");
}

static void
add_entries(const struct stack_verdict *verdict, bool fresh, struct buf *out)
{
	bool edited = verdict->status->edited_file != NULL;
	const char *heading = !fresh   ? "from before the edit"
	                      : edited ? "new since the edit"
	                               : "current errors";

	for (size_t i = 0; i < verdict->count && out->len < EXPLAINED_BYTES;
	     i++) {
		const struct service_finding *finding = &verdict->findings[i];
		size_t count =
			fresh ? finding->fresh
			      : finding->errors.current.count - finding->fresh;
		size_t shown = count < ENTRIES_MAX ? count : ENTRIES_MAX;

		if (count == 0)
			continue;
		if (heading != NULL)
			buf_printf(out, "\n--- %s ---", steal(&heading));
		buf_putc(out, '\n');
		error_report_write(
			out,
			&(struct error_report){
				.current = {.entries = finding->errors.current
		                                               .entries +
		                                       (fresh ? 0
		                                              : finding->fresh),
		                            .count = shown,
		                            .distinct = shown}},
			ENTRIES_BYTES);
		if (shown < count)
			buf_printf(out, "\n(atlas_errors has %zu more of %s)",
			           count - shown, finding->row->name);
	}
}

/* False if there is nothing to say. */
static bool
add_causes(const struct stack_verdict *verdict, struct buf *out)
{
	auto_buf struct buf text = {0};

	for (int fresh = 1; fresh >= 0; fresh--)
		for (size_t i = 0; i < verdict->count; i++) {
			const struct service_finding *finding =
				&verdict->findings[i];

			if ((finding->fresh > 0) == fresh &&
			    (finding->down ||
			     finding->errors.current.distinct > 0))
				add_summary(finding, &text);
		}
	if (text.len == 0)
		return false;
	add_stale(verdict, "\n", &text);
	reply_text(verdict->call, buf_span(&text), out);
	add_entries(verdict, true, out);
	if (!verdict->request->only_new)
		add_entries(verdict, false, out);
	for (size_t i = 0; i < verdict->count && out->len < EXPLAINED_BYTES;
	     i++) {
		const struct service_finding *finding = &verdict->findings[i];

		if (finding->down && finding->errors.current.count == 0 &&
		    finding->row->phase != PHASE_SUSPENDED &&
		    status_has_run(finding->row))
			logs_write_ending(verdict->call, finding->row->name,
			                  false, out);
	}
	wait_add_problem(verdict->call, verdict->status, out);
	add_setup_failure(verdict->call, out);
	return true;
}

/* late names what did not settle in time, or is NULL. */
static bool
conclude(struct stack_verdict *verdict, const char *late, struct buf *out,
         struct error *err)
{
	const struct stack_status *status = verdict->status;
	auto_buf struct buf text = {0}, file = {0};

	verdict->facts = error_facts_read(verdict->call->project);
	for (size_t i = 0; i < status->service_count; i++)
		if (wait_covers(verdict->request->service, &status->rows[i]) &&
		    !examine(verdict, &status->rows[i], err))
			return false;
	if (verdict->request->service == NULL && !examine_rest(verdict, err))
		return false;
	if (late != NULL)
		buf_printf(&text,
		           "could not tell within %" PRId64
		           "s: still waiting for %s. Check again.",
		           verdict->request->timeout_s, late);
	else
		buf_puts(&text, status->edited_file != NULL
		                        ? "not ok after the edit of "
		                        : "not ok");
	if (late == NULL && status->edited_file != NULL) {
		add_file(&file, status->edited_file);
		reply_text(verdict->call, buf_span(&file), &text);
	}
	if (!add_causes(verdict, &text) && late == NULL)
		return write_ok(verdict, out);
	return error_of_kind(err, late != NULL ? ERROR_TIMED_OUT : ERROR_UNWELL,
	                     "%s", buf_string(&text));
}

/* The runner sees the file being opened, so this needs no right to write. */
static bool
ask_runner(const struct project *project)
{
	auto_error struct error err = {0};
	auto_close int fd = project_open(project, FILE_CHECK, NULL, NULL, &err);

	return fd >= 0;
}

bool
check_stack(struct call *call, const struct check_request *request,
            struct buf *out, struct error *err)
{
	struct wait wait = wait_begin(call, CHANGE_STATUS, request->timeout_s);
	int64_t asked_us = clock_read_us(CLOCK_MONOTONIC);

	for (bool asked = ask_runner(call->project);;) {
		auto_status struct stack_status status = {0};
		auto_buf struct buf late = {0};

		if (!wait_look(&wait, &status, err) ||
		    (request->service != NULL &&
		     status_service(&status, request->service, err) == NULL))
			return false;

		CLEANUP(verdict_free)
		struct stack_verdict verdict = {.call = call,
		                                .request = request,
		                                .status = &status,
		                                .follows_edits =
		                                        status.checked_us >= 0};
		bool caught_up =
			verdict.follows_edits
				? status.checked_us >= asked_us
				: clock_steady_ms() - wait.started_ms >=
					  WAIT_SETTLE_MS;

		name_unsettled(call->project, &status, request->service, &late);
		if (caught_up && late.len == 0)
			return conclude(&verdict, NULL, out, err);
		if (late.len == 0)
			buf_puts(&late, PROGRAM " dev");

		auto_free char *progress =
			xasprintf("waiting for %s", buf_string(&late));

		if (!wait_next(&wait, progress))
			return conclude(&verdict, buf_string(&late), out, err);
		/* A runner that has only just started may have missed the
		 * request. */
		if (!caught_up &&
		    (!asked || clock_steady_ms() - wait.started_ms > 100))
			asked = ask_runner(call->project);
	}
}

bool
tool_check(struct call *call, struct buf *out, struct error *err)
{
	struct check_request request = {
		.service = json_get_string(call->args, "service"),
		.timeout_s =
			json_get_int(call->args, "timeout_s", STACK_WAIT_S)};

	return check_stack(call, &request, out, err);
}
