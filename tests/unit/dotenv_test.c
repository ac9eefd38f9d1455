#include "atlas/base/buf.h"
#include "atlas/config/dotenv.h"
#include "unit.h"

/* Each variable as "NAME=<VALUE>". */
static void
assert_parses(const char *text, const char *expected)
{
	auto_dotenv struct dotenv env = {0};
	auto_error struct error err = {0};
	auto_buf struct buf found = {0};

	assert_true(dotenv_parse(&env, ".env", span_of(text), &err));
	for (size_t i = 0; i < env.count; i++)
		buf_printf(&found, "%s=<%s>", env.entries[i].name,
		           env.entries[i].value);
	assert_string_equal(buf_string(&found), expected);
}

TEST(lines)
{
	assert_parses("", "");
	assert_parses("\n # A=1\nno equals\nA B=1\n=1\n", "");
	assert_parses("  export  A = b c  \nB=x=y", "A=<b c>B=<x=y>");
	assert_parses("export=1\nexport =2\nexported=3",
	              "export=<1>export=<2>exported=<3>");
	assert_parses("export\u00a0A\u00a0=\u00a0b\u00a0c", "A=<b\u00a0c>");
	assert_parses("A=1\nB=2\nA=3\n", "A=<1>B=<2>A=<3>");
	assert_parses("\xef\xbb\xbf"
	              "A=1\r\nB='2'\rC=3\r\n",
	              "A=<1>B=<2>C=<3>");
}

TEST(comments)
{
	assert_parses("A=b # c\nB=b#c\nC=#fff\nD= # none\nE=b\t#c",
	              "A=<b>B=<b#c>C=<#fff>D=<>E=<b>");
}

TEST(quotes)
{
	assert_parses("A=' b # c ' # d\nB=\"it's\"junk", "A=< b # c >B=<it's>");
	assert_parses("A=\"$B\\n\"\nB=it's", "A=<$B\n>B=<it's>");
	assert_parses("A=\"\\\\n \\\\ \\t\"\nB='\\n'\nC=\\n",
	              "A=<\\n \\\\ \\t>B=<\\n>C=<\\n>");
	assert_parses("A=\"C:\\dir\\\"\nB=\"x\"", "A=<C:\\dir\\>B=<x>");
	assert_parses("A=\"{\\\"a\\\":1}\"", "A=<{\"a\":1}>");
	assert_parses("A=\"say \\\"hi\\\"\"", "A=<say \"hi\">");
}

TEST(quotes_left_open)
{
	assert_parses("A=\"b  \nB=\"c\"\nC='", "A=<b>B=<c>C=<>");
	assert_parses("A=\"b\nB=1\nC=\"\"", "A=<b>B=<1>C=<>");
	assert_parses("KEY=\"one\r\ndHdv==\r\nthree\" # pem\r\nB=1",
	              "KEY=<one\ndHdv==\nthree>B=<1>");
}

TEST(utf16_is_named)
{
	auto_dotenv struct dotenv env = {0};
	auto_error struct error err = {0};

	assert_false(dotenv_parse(&env, ".env",
	                          SPAN("\xff\xfe"
	                               "A\0=\0"),
	                          &err));
	assert_non_null(strstr(err.text, "UTF-16"));
}

TEST(any_value_survives_single_quotes)
{
	static const char alphabet[] = "ab =#\"\\$\t\n";
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		auto_buf struct buf text = {0}, expected = {0};

		for (int name = 'A'; name < 'E'; name++) {
			char value[9] = "";

			for (size_t i = random_below(&seed, sizeof(value));
			     i-- > 0;)
				value[i] = alphabet[random_below(
					&seed, strlen(alphabet))];
			buf_printf(&text, "%c='%s'\n", name, value);
			buf_printf(&expected, "%c=<%s>", name, value);
		}
		assert_parses(buf_string(&text), buf_string(&expected));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines),
		cmocka_unit_test(comments),
		cmocka_unit_test(quotes),
		cmocka_unit_test(quotes_left_open),
		cmocka_unit_test(utf16_is_named),
		cmocka_unit_test(any_value_survives_single_quotes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
