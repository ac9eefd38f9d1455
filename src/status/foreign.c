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
