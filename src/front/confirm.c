#include "front/confirm.h"
#include "atlas/base/alloc.h"

#include <inttypes.h>

void
confirm_question(struct span label, struct span text, struct buf *out)
{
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
confirm_key(struct span question)
{
	return xasprintf("confirm_%" PRIx64, span_hash(question));
}

bool
confirm_is_yes(const json_t *response)
{
	const char *action = json_get_string(response, "action");

	return action != NULL && strcmp(action, "accept") == 0 &&
	       json_get_bool(json_object_get(response, "content"), "confirm");
}
