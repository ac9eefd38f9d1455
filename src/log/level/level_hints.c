/* Collects the needles for a level from the tables of the rules themselves. */
#include "log/level/level_rules.h"

/* Every needle slows a scan, so those that share this many bytes are joined. */
#define SHARED_PREFIX 5

static size_t
shared_prefix(const struct needle *a, const struct needle *b)
{
	size_t len = 0;

	while (len < a->len && len < b->len &&
	       memcmp(&a->at[len], &b->at[len], sizeof(a->at[0])) == 0)
		len++;
	return len;
}

void
level_hint(struct level_hints *hints, enum level level, const char *pattern,
           bool any_case)
{
	struct needle needle = {0};

	if (level < hints->threshold)
		return;
	for (; *pattern != '\0'; pattern++, needle.len++) {
		struct span choice = {pattern, 1};

		if (*pattern == '#') {
			choice = SPAN("0123456789");
		} else if (*pattern == '{') {
			choice =
				span_between(pattern + 1, strchr(pattern, '}'));
			pattern = span_end(choice);
		}
		for (size_t i = 0; i < choice.len; i++)
			byte_set_add(&needle.at[needle.len],
			             (unsigned char)choice.data[i], any_case);
	}
	for (size_t i = 0; i < hints->needles.count; i++) {
		struct needle *known = &hints->needles.items[i];
		size_t len = shared_prefix(known, &needle);

		if (len >= SHARED_PREFIX || len == known->len ||
		    len == needle.len) {
			known->len = len;
			return;
		}
	}
	needles_add(&hints->needles, &needle);
}

struct needles
level_needles(enum level threshold)
{
	struct level_hints hints = {.threshold = threshold};

	level_declared_hints(&hints);
	level_json_hints(&hints);
	level_guessed_hints(&hints);
	level_hint(&hints, LEVEL_ERROR, "\x1b[", false); /* red or yellow */
	level_hint(&hints, LEVEL_ERROR, "WARNING: {DT}{Ah}",
	           false); /* a race */
	return hints.needles;
}
