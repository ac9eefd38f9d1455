#include "atlas/status/foreign.h"
#include "atlas/base/alloc.h"

/* What stands between before and after; data is NULL if text is not so. */
static struct span
inside(const char *before, struct span text, const char *after)
{
	struct span rest = span_skip(text, strlen(before));

	if (!span_starts(text, before) || !span_ends(rest, after))
		return (struct span){0};
	return (struct span){rest.data, rest.len - strlen(after)};
}

void
foreign_refusal(struct error *err)
{
	static const char middle[] = "' requires confirmation: \"";
	struct span both =
		inside("action '", span_of(err->text),
	               "\". Ask the user, then retry with confirmed: true.");
	const char *at = both.data != NULL ? memmem(both.data, both.len, middle,
	                                            strlen(middle))
	                                   : NULL;

	if (at == NULL)
		return;
	err->kind = ERROR_UNCONFIRMED;
	err->subject = xstrndup(both.data, (size_t)(at - both.data));
	at += strlen(middle);
	err->detail = xstrndup(at, (size_t)(span_end(both) - at));
}

static enum phase
failed_phase(json_t *row, struct span note)
{
	struct span dependency = inside("dependency ", note, " failed");

	if (dependency.data != NULL) {
		json_object_set_new(row, "blocked_by",
		                    json_from_bytes(dependency));
		return PHASE_BLOCKED;
	}
	return json_get_int(row, "unhealthy_since", -1) >= 0 ? PHASE_LOST
	                                                     : PHASE_FAILED;
}

enum phase
foreign_phase(enum status_kind kind, json_t *row)
{
	static const enum phase plain[] = {PHASE_UP, PHASE_DISABLED,
	                                   PHASE_SUSPENDED, PHASE_DEGRADED,
	                                   PHASE_UNHEALTHY};
	struct span state = span_of(json_get_text(row, "state"));
	struct span note = span_of(json_get_text(row, "note"));

	if (span_is(note, "done") || span_is(note, "exited with error"))
		json_object_set_new(row, "exit_only", json_true());
	if (span_is(state, "failed"))
		return failed_phase(row, note);
	if (span_is(state, "starting"))
		return span_starts(note, "restarting in ") ? PHASE_BACKOFF
		                                           : PHASE_BOOTING;
	if (kind == STATUS_OF_ACTION && span_is(state, "ok"))
		return PHASE_DONE;
	if (kind != STATUS_OF_ACTION && span_is(state, "stopped"))
		return json_get_int(row, "exit_code", -1) == 0 ? PHASE_DONE
		       : note.len > 0                          ? PHASE_GATED
		                                               : PHASE_IDLE;
	for (size_t i = 0; i < ARRAY_LEN(plain); i++)
		if (span_is(state, phase_state(plain[i])))
			return plain[i];
	return PHASE_UNKNOWN;
}
