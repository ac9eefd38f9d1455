#include "log/search/findings.h"
#include "atlas/base/alloc.h"

#include <sys/param.h>

#define SLOTS (2 * FINDINGS_MERGED_MAX)

struct log_finding
finding_of_line(size_t start, size_t end)
{
	return (struct log_finding){.trace = {.start = start,
	                                      .head = start,
	                                      .cause = start,
	                                      .end = end},
	                            .count = 1,
	                            .first = start};
}

/* The slot that has the signature, or the empty one where it would go. */
static uint16_t *
find_slot(struct findings *findings, uint64_t signature)
{
	if (findings->slots == NULL)
		findings->slots = xcalloc(SLOTS, sizeof(*findings->slots));
	for (size_t at = (size_t)(signature >> 40);; at++) {
		uint16_t *slot = &findings->slots[at % SLOTS];

		if (*slot == 0 ||
		    findings->items[*slot - 1].signature == signature)
			return slot;
	}
}

void
findings_add(struct findings *findings, const struct log_finding *finding)
{
	uint16_t *slot = findings->merging
	                         ? find_slot(findings, finding->signature)
	                         : NULL;

	if (slot != NULL && *slot != 0) {
		struct log_finding *known = &findings->items[*slot - 1];

		known->count += finding->count;
		known->first = MIN(known->first, finding->first);
		if (finding->trace.head > known->trace.head)
			known->trace = finding->trace;
		return;
	}
	*array_push(findings->items, findings->count) = *finding;
	if (slot != NULL && findings->count <= FINDINGS_MERGED_MAX)
		*slot = (uint16_t)findings->count;
}

static int
oldest_first(const void *left, const void *right)
{
	const struct log_finding *a = left, *b = right;

	return COMPARE(a->trace.head, b->trace.head);
}

void
findings_finish(struct findings *findings)
{
	findings->merging = false;
	free(steal(&findings->slots));
	for (size_t i = findings->count; i-- > 0;) {
		struct log_finding *newest = &findings->items[i];
		struct log_finding oldest =
			finding_of_line(newest->first, newest->first);

		if (newest->count == 1)
			continue;
		newest->count--;
		oldest.signature = newest->signature;
		findings_add(findings, &oldest);
	}
	if (findings->count > 1)
		qsort(findings->items, findings->count,
		      sizeof(struct log_finding), oldest_first);
}

void
findings_free(struct findings *findings)
{
	free(findings->items);
	free(findings->slots);
	*findings = (struct findings){0};
}
