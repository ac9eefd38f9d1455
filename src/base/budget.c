#include "atlas/base/budget.h"

#include <event2/event.h>

void
budget_set(struct budget_share *share, size_t bytes)
{
	struct budget *budget = share->budget;
	bool makes_way = share->waiting || bytes < share->bytes;

	if (bytes < share->bytes && budget->overdrawn == share)
		budget->overdrawn = NULL;
	if (share->waiting)
		TAILQ_REMOVE(&budget->waiting, share, entry);
	share->waiting = false;
	budget->used = budget->used - share->bytes + bytes;
	share->bytes = bytes;
	if (makes_way && !TAILQ_EMPTY(&budget->waiting))
		event_active(TAILQ_FIRST(&budget->waiting)->wake, 0, 0);
}

bool
budget_take(struct budget_share *share, size_t more)
{
	struct budget *budget = share->budget;
	bool its_turn = TAILQ_EMPTY(&budget->waiting) ||
	                TAILQ_FIRST(&budget->waiting) == share;
	bool fits = budget_fits(budget, more);

	if (its_turn && !fits && budget->may_overdraw &&
	    budget->overdrawn == NULL)
		budget->overdrawn = share;
	if ((its_turn && fits) || budget->overdrawn == share) {
		budget_set(share, share->bytes + more);
		return true;
	}
	if (!share->waiting)
		TAILQ_INSERT_TAIL(&budget->waiting, share, entry);
	share->waiting = true;
	return false;
}
