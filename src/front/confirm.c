#include "front/confirm.h"
#include "atlas/base/alloc.h"
#include "atlas/project/wire.h"

#include <inttypes.h>

#define OPENING "action '"

static bool
take_apart(struct span refusal, struct span *label, struct span *text)
{
	if (!span_starts(refusal, OPENING) ||
	    !span_ends(refusal, WIRE_CONFIRM_AFTER))
		return false;
	refusal.len -= strlen(WIRE_CONFIRM_AFTER);
	refusal = span_skip(refusal, strlen(OPENING));

	const char *middle =
		memmem(refusal.data, refusal.len, WIRE_CONFIRM_BEFORE,
	               strlen(WIRE_CONFIRM_BEFORE));
	if (middle == NULL)
		return false;
	*label = span_between(refusal.data, middle);
	*text = span_skip(refusal, label->len + strlen(WIRE_CONFIRM_BEFORE));
	return true;
}

bool
confirm_is_wanted(struct span refusal)
{
	struct span label, text;

	return take_apart(refusal, &label, &text);
}

void
confirm_question(struct span refusal, struct buf *out)
{
	struct span label = SPAN(""), text = SPAN("");

	take_apart(refusal, &label, &text);

	/* The form is never empty: some clients accept such a one unasked. */
	auto_free char *title = xasprintf("Run %.*s", SPAN_ARGS(label));
	json_auto_t *question = json_pack(
		"{s:o, s:{s:s, s:{s:{s:s, s:o}}, s:[s]}}", "message",
		json_from_bytes(text), "requestedSchema", "type", "object",
		"properties", "confirm", "type", "boolean", "title",
		json_from_text(title), "required", "confirm");
	json_write(out, question, JSON_COMPACT);
}

char *
confirm_key(struct span refusal)
{
	return xasprintf("confirm_%" PRIx64, span_hash(refusal));
}

bool
confirm_is_yes(const json_t *response)
{
	const char *action = json_get_string(response, "action");

	return action != NULL && strcmp(action, "accept") == 0 &&
	       json_get_bool(json_object_get(response, "content"), "confirm");
}
