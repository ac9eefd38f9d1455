#include "log/query/error_groups.h"

#include "atlas/base/alloc.h"

void
error_groups_free(struct error_groups *groups)
{
	free(groups->items);
}

/* The slot that has the signature, or the empty one where it would go. */
static uint16_t *
find_slot(struct error_groups *groups, uint64_t signature)
{
	for (size_t at = (size_t)(signature >> 40);; at++) {
		uint16_t *slot = &groups->slots[at % ARRAY_LEN(groups->slots)];

		if (*slot == 0 ||
		    groups->items[*slot - 1].signature == signature)
			return slot;
	}
}

void
error_groups_add(struct error_groups *groups, const struct scan_hit *hit)
{
	uint64_t signature =
		hit->signature ^ span_hash(span_of(hit->log->stem));
	uint16_t *slot = find_slot(groups, signature);

	if (*slot == 0 && groups->count == ERROR_GROUPS_MAX) {
		groups->overflowed = true;
		return;
	}
	if (*slot == 0) {
		*array_push(groups->items, groups->count) =
			(struct error_group){.signature = signature,
		                             .newest = *hit};
		*slot = (uint16_t)groups->count;
	}
	groups->items[*slot - 1].count += hit->count;
	groups->items[*slot - 1].oldest = *hit;
}
