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

static void
add_bytes(struct byte_set *set, const char *bytes)
{
	for (; *bytes != '\0'; bytes++)
		byte_set_add(set, (unsigned char)*bytes, false);
}

void
char_forms_add_digits(struct char_forms *forms)
{
	/* The first bytes of the digits of other scripts. */
	static const char leads[] = "\xd9\xdb\xdf\xe0\xe1\xea\xef\xf0";

	for (int c = '0'; c <= '9'; c++)
		char_forms_add_ascii(forms, (char)c);

	struct needle *rare = needle_of_length(forms, 2);
	add_bytes(&rare->at[0], leads);
	rare->at[1].bits[2] = UINT64_MAX;
}

void
char_forms_add_spaces(struct char_forms *forms)
{
	/* No line holds a newline. */
	for (const char *c = " \t\v\f\r"; *c != '\0'; c++)
		char_forms_add_ascii(forms, *c);
	add_form(forms, SPAN("\xc2\x85"));
	add_form(forms, SPAN("\xc2\xa0"));

	/* U+1680, U+180E, U+3000, and those from U+2000 to U+205F. */
	struct needle *rare = needle_of_length(forms, 3);
	add_bytes(&rare->at[0], "\xe1\xe2\xe3");
	add_bytes(&rare->at[1], "\x80\x81\x9a\xa0");
	add_bytes(&rare->at[2], "\x80\x81\x82\x83\x84\x85\x86\x87\x88\x89\x8a"
	                        "\x8e\x9f\xa8\xa9\xaf");
}

void
char_forms_add_word(struct char_forms *forms)
{
	for (int c = '0'; c <= 'z'; c++)
		if (ascii_is((char)c, ASCII_IDENT))
			char_forms_add_ascii(forms, (char)c);
	forms->open = true;
}

static void
add_other_cases(struct char_forms *forms, struct span character)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int code;
	size_t at;
	pcre2_code *pattern = xcheck(
		pcre2_compile((PCRE2_SPTR)character.data, character.len,
	                      PCRE2_UTF | PCRE2_CASELESS, &code, &at, NULL));
	pcre2_match_data *match = xcheck(pcre2_match_data_create(1, NULL));
	const size_t *found = pcre2_get_ovector_pointer(match);

	pthread_once(&once, make_alphabet);
	pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE);
	for (at = 0;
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
	/* Up there, a letter's cases are in one block of 4096; emoji follow. */
	if (point >= 0x10000 && point < 0x1f000)
		forms->usual.at[2].bits[2] = forms->usual.at[3].bits[2] =
			UINT64_MAX;
}
