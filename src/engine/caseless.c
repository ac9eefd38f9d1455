/* Not log/pattern.h, which compiles to machine code: this worker may map none.
 */
#include "engine/caseless.h"
#include "atlas/base/alloc.h"

struct caseless
caseless_new(struct span wanted, bool whole)
{
	uint32_t options = PCRE2_LITERAL | PCRE2_CASELESS |
	                   PCRE2_MATCH_INVALID_UTF | PCRE2_UTF |
	                   (whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
	PCRE2_SIZE at;
	int code;

	return (struct caseless){
		.code = pcre2_compile((PCRE2_SPTR)wanted.data, wanted.len,
	                              options, &code, &at, NULL),
		.match = xcheck(pcre2_match_data_create(1, NULL))};
}

bool
caseless_matches(const struct caseless *caseless, struct span text)
{
	return caseless->code != NULL &&
	       pcre2_match(caseless->code, (PCRE2_SPTR)text.data, text.len, 0,
	                   0, caseless->match, NULL) >= 0;
}

void
caseless_free(struct caseless *caseless)
{
	pcre2_code_free(caseless->code);
	pcre2_match_data_free(caseless->match);
}
