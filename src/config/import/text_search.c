#include "config/import/text_search.h"
#include "atlas/base/alloc.h"

#include <pcre2.h>

bool
text_next(struct span *rest, const char *pattern, struct span *found)
{
	int problem;
	size_t offset;

	if (rest->len == 0)
		return false;

	pcre2_code *code =
		xcheck(pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
	                             PCRE2_MULTILINE, &problem, &offset, NULL));
	pcre2_match_data *match =
		xcheck(pcre2_match_data_create_from_pattern(code, NULL));
	const size_t *at = pcre2_get_ovector_pointer(match);
	int groups = pcre2_match(code, (PCRE2_SPTR)rest->data, rest->len, 0,
	                         PCRE2_NOTEMPTY, match, NULL);

	if (groups > 0) {
		size_t group = groups > 1 && at[2] != PCRE2_UNSET ? 2 : 0;

		*found = span_between(rest->data + at[group],
		                      rest->data + at[group + 1]);
		*rest = span_skip(*rest, at[1]);
	}
	pcre2_match_data_free(match);
	pcre2_code_free(code);
	return groups > 0;
}

struct span
text_find(const char *text, const char *pattern)
{
	struct span rest = span_of(text != NULL ? text : ""), found = SPAN("");

	text_next(&rest, pattern, &found);
	return found;
}

bool
text_has(const char *text, const char *pattern)
{
	struct span rest = span_of(text != NULL ? text : ""), found;

	return text_next(&rest, pattern, &found);
}

uint16_t
text_port(struct span digits)
{
	uint64_t port;

	return span_to_u64(digits, &port) && port <= UINT16_MAX ? (uint16_t)port
	                                                        : 0;
}
