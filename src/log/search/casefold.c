#include "log/search/casefold.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/utf8.h"

#include <pcre2.h>
#include <pthread.h>

/* Where the characters below U+10000 that have another case are. */
static const struct {
	uint32_t first, last;
} cased[] = {
	{.first = 'A', .last = 'z'},       {.first = 0xb5, .last = 0x58f},
	{.first = 0x10a0, .last = 0x10ff}, {.first = 0x13a0, .last = 0x13ff},
	{.first = 0x1c80, .last = 0x21ff}, {.first = 0x2460, .last = 0x24ff},
	{.first = 0x2c00, .last = 0x2d2f}, {.first = 0xa640, .last = 0xa7ff},
	{.first = 0xab30, .last = 0xabbf}, {.first = 0xfb00, .last = 0xfb0f},
	{.first = 0xff21, .last = 0xff5a},
};

/* All of those in UTF-8, for PCRE2 to say which of them it takes as equal. */
static struct buf alphabet;

static void
make_alphabet(void)
{
	for (size_t i = 0; i < ARRAY_LEN(cased); i++)
		for (uint32_t c = cased[i].first; c <= cased[i].last; c++)
			utf8_add(&alphabet, c);
}

static bool
may_have_case(uint32_t point)
{
	for (size_t i = 0; i < ARRAY_LEN(cased); i++)
		if (point >= cased[i].first && point <= cased[i].last)
			return true;
	return false;
}

/* Forms of one length share a needle, which may so admit a few more. */
static struct needle *
needle_of_length(struct char_forms *forms, size_t len)
{
	if (len == forms->usual.len)
		return &forms->usual;
	for (size_t i = 0; i < forms->rare_count; i++)
		if (forms->rare[i].len == len)
			return &forms->rare[i];

	struct needle *rare = &forms->rare[forms->rare_count++];
	*rare = (struct needle){.len = len, .rare = true};
	return rare;
}

static void
add_form(struct char_forms *forms, struct span form)
{
	struct needle *needle = needle_of_length(forms, form.len);

	for (size_t i = 0; i < form.len; i++)
		byte_set_add(&needle->at[i], (unsigned char)form.data[i], true);
}

void
char_forms_add_ascii(struct char_forms *forms, char c)
{
	forms->usual.len = 1;
	add_form(forms, (struct span){&c, 1});
	if (c == 'k' || c == 'K')
		add_form(forms, SPAN("\u212a"));
	if (c == 's' || c == 'S')
		add_form(forms, SPAN("\u017f"));
}

void
char_forms_add_digits(struct char_forms *forms)
{
	/* The first bytes of the digits of other scripts. */
	static const char leads[] = "\xd9\xdb\xdf\xe0\xe1\xea\xef\xf0";

	for (int c = '0'; c <= '9'; c++)
		char_forms_add_ascii(forms, (char)c);

	struct needle *rare = needle_of_length(forms, 2);
	for (const char *lead = leads; *lead != '\0'; lead++)
		byte_set_add(&rare->at[0], (unsigned char)*lead, false);
	rare->at[1].bits[2] = UINT64_MAX;
}

void
char_forms_add_word(struct char_forms *forms)
{
	for (int c = '0'; c <= 'z'; c++)
		if (ascii_is((char)c, ASCII_IDENT))
			char_forms_add_ascii(forms, (char)c);
	forms->open = true;
}

static pcre2_code *
compile(struct span regex, uint32_t options)
{
	int code;
	size_t at;

	return xcheck(pcre2_compile((PCRE2_SPTR)regex.data, regex.len,
	                            PCRE2_UTF | options, &code, &at, NULL));
}

static void
add_other_cases(struct char_forms *forms, struct span character)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pcre2_code *pattern = compile(character, PCRE2_CASELESS);
	pcre2_match_data *match = xcheck(pcre2_match_data_create(1, NULL));
	const size_t *found = pcre2_get_ovector_pointer(match);

	pthread_once(&once, make_alphabet);
	pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE);
	for (size_t at = 0;
	     pcre2_match(pattern, (PCRE2_SPTR)alphabet.data, alphabet.len, at,
	                 PCRE2_NO_UTF_CHECK, match, NULL) >= 0;
	     at = found[1])
		add_form(forms, (struct span){alphabet.data + found[0],
		                              found[1] - found[0]});
	pcre2_match_data_free(match);
	pcre2_code_free(pattern);
}

void
char_forms_of_wide(struct char_forms *forms, struct span character)
{
	uint32_t point;

	*forms = (struct char_forms){0};
	/* It also stands for any invalid byte. */
	if (span_is(character, UTF8_REPLACEMENT))
		return;
	utf8_decode(character, &point);
	forms->usual = needle_of(character, false);
	if (may_have_case(point))
		add_other_cases(forms, character);
	for (size_t i = 0; i < forms->rare_count; i++)
		if (forms->rare[i].len < forms->usual.len) {
			struct needle longer = forms->usual;

			forms->usual = forms->rare[i];
			forms->usual.rare = false;
			forms->rare[i] = longer;
			forms->rare[i].rare = true;
		}
	/* Up there, a letter's cases are in one block of 4096; emoji follow. */
	if (point >= 0x10000 && point < 0x1f000)
		forms->usual.at[2].bits[2] = forms->usual.at[3].bits[2] =
			UINT64_MAX;
}

/* Of a character outside ASCII: a digit, or a letter with a shorter case. */
static bool
is_rare_form(struct span character)
{
	static pcre2_code *rare;
	static pcre2_match_data *match;

	if (rare == NULL) {
		rare = compile(SPAN("\\d|(?i:[ks])|"
		                    "(?![\\0-\\x{7ff}])(?i:[\\0-\\x{7ff}])"),
		               PCRE2_UCP);
		match = xcheck(pcre2_match_data_create(1, NULL));
	}
	return pcre2_match(rare, (PCRE2_SPTR)character.data, character.len, 0,
	                   0, match, NULL) != PCRE2_ERROR_NOMATCH;
}

bool
casefold_has_rare_form(struct span text)
{
	static uint8_t usual[0x110000 / 8]; /* those met so far */

	for (size_t at = 0; at < text.len; at++) {
		uint32_t point;
		uint64_t word;

		for (; at + sizeof(word) < text.len; at += sizeof(word)) {
			memcpy(&word, text.data + at, sizeof(word));
			if ((word & 0x8080808080808080U) != 0)
				break;
		}

		size_t len = (uint8_t)text.data[at] >= 0xc0
		                     ? utf8_decode(span_skip(text, at), &point)
		                     : 0;

		if (len == 0 || (usual[point / 8] >> point % 8 & 1) != 0)
			continue;
		if (is_rare_form((struct span){text.data + at, len}))
			return true;
		usual[point / 8] |= (uint8_t)(1U << point % 8);
	}
	return false;
}
