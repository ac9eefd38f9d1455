#include "atlas/project/names.h"
#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"

#include <limits.h>
#include <pcre2.h>

#define STEM_MAX (NAME_MAX - strlen(SUFFIX_PREVIOUS))

bool
names_valid_stem(const char *name)
{
	for (const char *c = name; *c != '\0'; c++)
		if (*c == '/' || *c == '\\' || (unsigned char)*c < ' ')
			return false;
	return name[0] != '\0' && strcmp(name, ".") != 0 &&
	       strcmp(name, "..") != 0 && strlen(name) <= STEM_MAX;
}

char *
names_log(const char *stem, bool previous)
{
	return xasprintf("%s%s", stem, previous ? SUFFIX_PREVIOUS : SUFFIX_LOG);
}

/*
 * PCRE2 does this because it carries Unicode's tables; the C library reads
 * them from locale files, which a confined worker cannot open.
 */
static void
add_slug(struct buf *out, struct span label)
{
	static const char words[] =
		"[^\\p{L}\\p{N}]*+([\\p{L}\\p{N}]+)|[^\\p{L}\\p{N}]+";
	int code;
	size_t offset, len = label.len * 4 + 1;
	pcre2_code *pattern =
		xcheck(pcre2_compile((PCRE2_SPTR)words, PCRE2_ZERO_TERMINATED,
	                             PCRE2_UTF, &code, &offset, NULL));

	if (pcre2_substitute(
		    pattern, (PCRE2_SPTR)label.data, label.len, 0,
		    PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED, NULL,
		    NULL, (PCRE2_SPTR) "${1:+-\\L$1}", PCRE2_ZERO_TERMINATED,
		    (PCRE2_UCHAR *)buf_room(out, len), &len) >= 0)
		out->len += len;
	pcre2_code_free(pattern);
}

char *
names_action_stem(const char *label)
{
	struct buf stem = {0};

	buf_puts(&stem, "action");
	add_slug(&stem, span_of(label));
	if (stem.len == strlen("action"))
		buf_puts(&stem, "-unnamed");
	while (stem.len > STEM_MAX)
		while ((stem.data[--stem.len] & 0xc0) == 0x80)
			continue;
	return buf_take(&stem);
}
