#include "atlas/base/alloc.h"
#include "atlas/base/buf.h"
#include "log/search/casefold.h"
#include "log/search/prefilter.h"
#include "log/search/regex_dfa.h"
#include "log/search/regex_literals.h"
#include "log/search/regex_relax.h"

#include "unit.h"

#include <pcre2.h>

#define PICK(seed, choices) (choices)[random_below(seed, ARRAY_LEN(choices))]

static bool
passes(struct span regex, struct span line)
{
	struct literals literals = regex_literals(regex);
	bool all = true;

	for (size_t i = 0; i < literals.count; i++) {
		struct prefilter *prefilter = prefilter_new(&literals.sets[i]);

		all &= prefilter_find(prefilter, line) != NULL;
		prefilter_free(prefilter);
	}
	return all;
}

/* The line lies among others, far enough in to be run beside some. */
static bool
passes_dfa(struct span regex, struct span line, size_t before)
{
	auto_free struct regex_dfa *dfa = regex_dfa_new(regex);
	auto_buf struct buf text = {0};
	size_t start = 0;

	for (size_t i = 0; i < 90; i++) {
		if (i == before % 90) {
			start = text.len;
			buf_add(&text, line);
			buf_puts(&text, before % 3 == 0 ? "\r\n" : "\n");
		}
		buf_printf(&text, "%.100s\n", (char[101]){[0 ... 99] = '~'});
	}

	struct span rest = buf_span(&text);
	while (dfa != NULL &&
	       (rest = regex_dfa_skip(dfa, rest)).data < text.data + start)
		span_split(&rest, '\n', &line);
	return dfa == NULL || rest.data == text.data + start;
}

static pcre2_code *
compile(struct span regex)
{
	int code;
	size_t at;

	return pcre2_compile((PCRE2_SPTR)regex.data, regex.len,
	                     PCRE2_UTF | PCRE2_UCP | PCRE2_CASELESS, &code, &at,
	                     NULL);
}

static bool
matches(const pcre2_code *code, struct span line)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	int result = pcre2_match(code, (PCRE2_SPTR)line.data, line.len, 0, 0,
	                         match, NULL);

	pcre2_match_data_free(match);
	return result >= 0;
}

TEST(common_patterns_rule_lines_out)
{
	static const struct {
		const char *regex, *in, *out;
	} cases[] = {
		{"timeout", "a TimeOut", "time out"},
		{"EADDRINUSE|segfault|out of memory", "Segfault", "default"},
		{"took \\d+ms", "took 12ms", "took a ms"},
		{"user=\\w+ denied", "user=x denied", "user=x allowed"},
		{"(GET|POST) /orders", "post /orders", "PUT /orders"},
		{"\\d{4}-\\d\\d", "2027-01", "27-01"},
		{"[0-9a-f]{12}", "0123456789ab", "0123456789a"},
		{"\\w{12,}", "ünïcödé_wörd", "short words"},
		{"took=(9|8)\\d\\.", "took=91.", "took=191."},
		{"(a|bc)(1|23)x", "bc1x", "a bc 1 23 x"},
		{"(\u212b|åb)1", "\u212bb1", "a1"},
		{"\\[vite\\]", "[vite] ready", "[next] ready"},
		{"ошибка", "ОШИБКА", "успех"},
		{"(?i)(?<name>colou?r)(?!s)", "color", "column"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(
			passes(span_of(cases[i].regex), span_of(cases[i].in)));
		assert_false(
			passes(span_of(cases[i].regex), span_of(cases[i].out)));
	}
}

TEST(the_dfa_rules_lines_out)
{
	static const struct {
		const char *regex, *in, *out;
	} cases[] = {
		{"^.{0,5}$", "12345", "123456"},
		{"(\\w+\\s+){2}\\d+$", "a b  12", "a b  12 "},
		{"\\b[a-f]{2,3}(\\d|-)x?\\s", "AB- ", "a1 ab1xx "},
		{"^\\d|\\d$", "a1", "a1a"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases) * 90; i++) {
		struct span regex = span_of(cases[i / 90].regex);

		assert_true(passes_dfa(regex, span_of(cases[i / 90].in), i));
		assert_false(passes_dfa(regex, span_of(cases[i / 90].out), i));
	}
}

TEST(no_literal_lies_in_the_mask)
{
	static const char *const regexes[] = {
		"masked",   "ask",     "key=\\[m",  "ed\\] x",
		"[A-z]{3}", "zzz|ske", "(zzz|a)sk", "(ma|zz)(sk|zz)",
	};

	for (size_t i = 0; i < ARRAY_LEN(regexes); i++)
		assert_true(passes(span_of(regexes[i]), SPAN("key=1 x")));
}

TEST(a_matching_line_has_every_literal)
{
	static const char *const parts[] = {
		"a",         "b",           "ab",     "k",        "s",
		"1",         "é",           "ß",      "Σ",        " ",
		"-",         "{",           "}",      "]",        ".",
		"^",         "$",           "|",      "|",        "(",
		"(",         ")",           ")",      "(?:",      "(?!",
		"(?=",       "(?<=",        "(?>",    "(?x)",     "(?-i)",
		"?",         "*",           "+",      "+?",       "{2}",
		"{0}",       "{1,2}",       "{,2}",   "{12}",     "[ab]",
		"[^a]",      "[a-k]",       "[]a]",   "[a-]",     "[\\d]",
		"[é1]",      "[[:alpha:]]", "\\d",    "\\w",      "\\s",
		"\\b",       "\\.",         "\\x61",  "\\x{e9}",  "\\p{L}",
		"\\pL",      "\\Q",         "\\E",    "\\1",      "\\141",
		"(*ACCEPT)", "(?#a)",       "(a|b)",  "(ab|1|é)", "(s|k1)",
		"(b|)",      "(ſ|-)",       "[\\s1]",
	};
	static const char *const letters[] = {
		"a", "A",           "b",  "ab",     "k", "\u212a", "s",
		"ſ", "1",           "٣",  "é",      "É", "ß",      "ẞ",
		"σ", "ς",           " ",  "-",      "{", "}",      "]",
		".", "aaaaaaaaaaa", "\t", "\u2003",
	};
	size_t matched = 0;

	for (uint64_t round = 0; round < 20000; round++) {
		uint64_t seed = round;
		auto_buf struct buf regex = {0};

		for (size_t n = 1 + random_below(&seed, 6); n > 0; n--)
			buf_puts(&regex, PICK(&seed, parts));

		pcre2_code *code = compile(buf_span(&regex));
		for (size_t left = 2, i = 0; code != NULL && left > 0 && i < 40;
		     i++) {
			auto_buf struct buf line = {0};

			for (size_t n = random_below(&seed, 8); n > 0; n--)
				buf_puts(&line, PICK(&seed, letters));
			if (!matches(code, buf_span(&line)))
				continue;
			if (!passes(buf_span(&regex), buf_span(&line)) ||
			    !passes_dfa(buf_span(&regex), buf_span(&line),
			                round))
				fail_msg("/%s/ on %s", buf_string(&regex),
				         buf_string(&line));
			matched++;
			left--;
		}
		pcre2_code_free(code);
	}
	assert_true(matched > 5000);
}

static pcre2_code *
compile_relaxed(struct span regex, enum relaxation kind)
{
	auto_buf struct buf outline = {0};

	return regex_relax(&outline, regex, kind) ? compile(buf_span(&outline))
	                                          : NULL;
}

TEST(relaxed_forms_lie_on_both_sides_of_their_regex)
{
	static const char *const parts[] = {
		".*",      ".*",     ".+",    ".*?",    ".+?", ".*+", "\\.*",
		"[.*]",    "a",      "b",     "ab",     "a+",  "b*",  "b++",
		"(aba|b)", "(a.*b)", "(?!a)", "(?<=b)", "|",   "^",   "$",
		"\\b",     "(?i)",   "(?-i)", "[^A]",   "\\1",
	};
	static const char *const letters[] = {"a", "b", "A", " ", "."};
	size_t decided = 0;

	for (uint64_t round = 0; round < 10000; round++) {
		uint64_t seed = round;
		auto_buf struct buf regex = {0};

		for (size_t n = 2 + random_below(&seed, 5); n > 0; n--)
			buf_puts(&regex, PICK(&seed, parts));

		pcre2_code *code = compile(buf_span(&regex));
		pcre2_code *strict =
			compile_relaxed(buf_span(&regex), RELAX_STRICT);
		pcre2_code *loose =
			compile_relaxed(buf_span(&regex), RELAX_LOOSE);

		for (size_t i = 0; code != NULL && strict != NULL && i < 20;
		     i++) {
			auto_buf struct buf line = {0};

			for (size_t n = random_below(&seed, 7); n > 0; n--)
				buf_puts(&line, PICK(&seed, letters));

			struct span text = span_of(buf_string(&line));
			if (matches(code, text) ? !matches(loose, text)
			                        : matches(strict, text))
				fail_msg("/%s/ on %s", buf_string(&regex),
				         text.data);
			decided +=
				matches(strict, text) == matches(loose, text);
		}
		pcre2_code_free(code);
		pcre2_code_free(strict);
		pcre2_code_free(loose);
	}
	assert_true(decided > 40000);
}

static struct span
encode(char bytes[4], uint32_t point)
{
	size_t len = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

	for (size_t i = len - 1; i > 0; i--, point >>= 6)
		bytes[i] = (char)(0x80 | (point & 0x3f));
	bytes[0] = (char)(0xff00U >> len | point);
	return (struct span){bytes, len};
}

/* This fails if a newer PCRE2 knows digits or cases that the tables lack. */
TEST(every_digit_and_other_case_passes)
{
	pcre2_code *digit = compile(SPAN("\\d")), *any = compile(SPAN("(.)"));

	for (uint32_t point = 0x80; point < 0x20000; point++) {
		char bytes[4], other[16];
		struct span character = encode(bytes, point);
		size_t len = sizeof(other);

		if (matches(digit, character))
			assert_true(passes(SPAN("\\d"), character));
		if (matches(digit, character))
			assert_true(casefold_has_rare_form(character));
		if (pcre2_substitute(any, (PCRE2_SPTR)bytes, character.len, 0,
		                     PCRE2_SUBSTITUTE_EXTENDED, NULL, NULL,
		                     (PCRE2_SPTR) "\\U$1",
		                     PCRE2_ZERO_TERMINATED,
		                     (PCRE2_UCHAR *)other, &len) < 0 ||
		    span_is(character, other))
			continue;
		assert_true(passes(character, span_of(other)));
		assert_true(passes(span_of(other), character));
		if (len != character.len)
			assert_true(casefold_has_rare_form(
				len > character.len ? span_of(other)
						    : character));
	}
	pcre2_code_free(digit);
	pcre2_code_free(any);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(common_patterns_rule_lines_out),
		cmocka_unit_test(the_dfa_rules_lines_out),
		cmocka_unit_test(no_literal_lies_in_the_mask),
		cmocka_unit_test(a_matching_line_has_every_literal),
		cmocka_unit_test(
			relaxed_forms_lie_on_both_sides_of_their_regex),
		cmocka_unit_test(every_digit_and_other_case_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
