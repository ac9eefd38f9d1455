#include "log/query/error_groups.h"

#include "atlas/base/alloc.h"
#include "log/level/signature.h"

void
error_groups_free(struct error_groups *groups)
{
	free(groups->items);
}

static uint64_t
add_line(uint64_t signature, struct log_file *log, size_t offset)
{
	return signature_add(signature,
	                     line_parse(log_line_at(log, offset).text).text);
}

/*
 * A head such as "Traceback" says little, so the cause counts too. So does the
 * place: the same words from two functions are two faults.
 */
static uint64_t
signature_of(const struct scan_hit *hit)
{
	const struct trace *trace = &hit->trace;
	uint64_t signature = add_line(span_hash(span_of(hit->log->stem)),
	                              hit->log, trace->head);

	if (trace->cause != trace->head)
		signature = add_line(signature, hit->log, trace->cause);
	if (trace->origin > 0)
		signature = add_line(signature, hit->log,
		                     trace->head + trace->origin);
	return signature;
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
	uint64_t signature = signature_of(hit);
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
	groups->items[*slot - 1].count++;
	groups->items[*slot - 1].oldest = *hit;
}
