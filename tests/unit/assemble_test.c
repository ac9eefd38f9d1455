#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "logger/assemble.h"

#include "unit.h"

#define BAD UTF8_REPLACEMENT

/* In a script of chunks, this stands for the idle timer. */
#define IDLE "(idle)"
#define SETTLE "(settle)"
#define SCRIPT(...) ((const char *const[]){__VA_ARGS__, NULL})

static char *const environment[] = {
	"PAY_API_KEY=madeup-key-90210-xyz",
	"DB_PASSWORD=p@ss/w\"rd 77",
	"SHORT_TOKEN=abc12",
	"DATABASE_URL=postgres://shop:Kq7%40url9@db/shop",
	"CACHE_URL=redis://shop_dev:shop_dev@cache",
	"ALERTS=https://example.com/in/Zk4hook7Qw2Lm9Xc1Vb5?team=payments",
	"ODBC=Server=db;Pwd=odbc-4471;Database=shop",
	"RANDOM_KEY=Xa9?~~Lk2Pq8Zm4Rt7Vw1Yb6Nc3",
	"CA_KEY=/etc/shop/ca.pem",
	"WORD_SECRET=development",
	"HOME=/home/somebody",
	"PWD=/srv/shop/api",
	"TOKEN_URL=http://localhost/token",
	"LONGER_KEY=madeup-key-90210-xyz-and-more",
	"OVERLAP_KEY=90210-xyz-tail",
	"TLS_PRIVATE_KEY=first line 1\n  second line 2\nend3\n",
	"no equals sign",
	NULL,
};

static struct secret_set *secrets;

static void
check(const char *const *script, const char *expected)
{
	struct assembler *assembler = assembler_new(secrets);
	auto_buf struct buf out = {0};

	assembler_set_size(assembler, 24, 80);
	for (; *script != NULL; script++)
		if (strcmp(*script, IDLE) == 0)
			assemble_idle(assembler, SPAN(""), &out);
		else if (strcmp(*script, SETTLE) == 0)
			assemble_settle(assembler, SPAN(""), &out);
		else
			assemble_chunk(assembler, span_of(*script), SPAN(""),
			               &out);
	assemble_end(assembler, SPAN(""), &out);
	assembler_free(assembler);
	assert_string_equal(buf_string(&out), expected);
}

TEST(line_endings)
{
	check(SCRIPT("a\nb\r\n\nc"), "a\nb\n\nc\n");
	check(SCRIPT("a\r", "\nb\r\r\n"), "a\nb\n");
	check(SCRIPT("10%\r50%\r", "100%\n"), "100%\n");
	check(SCRIPT("\r\033[K1/2\r\033[K2/2\r\033[K\n"), "2/2\n");
}

TEST(escapes_and_controls)
{
	check(SCRIPT("\033[1;3", "1mred\033", "[0m\n"), "red\n");
	check(SCRIPT("\033]8;;http://x/é\033\\link\033]8;;\a\n"), "link\n");
	check(SCRIPT("\033(Ba\0337b\033Pq#0\033\\c\n"), "abc\n");
	check(SCRIPT("a\tb\b\a\177\302\233c\n"), "a\tc\n");
	check(SCRIPT("\033]never closed\nnext\n"), "\nnext\n");
}

TEST(a_spinner_is_logged_when_its_words_change)
{
	check(SCRIPT("| load", IDLE, "\r/ load", IDLE, "\033[1G\033[K- load",
	             IDLE, "\r\\ link", IDLE, "\rdone\n"),
	      "| load\n\\ link\ndone\n");
	check(SCRIPT("at 1%", IDLE, "\rat 2%", IDLE, "\rat 3%", IDLE, SETTLE,
	             SETTLE, "\rat 100%\n", "next\n"),
	      "at 1%\nat 3%\nat 100%\nnext\n");
	check(SCRIPT("same", IDLE, "\rsame", IDLE, "\rsame\n"), "same\n");
	check(SCRIPT("wait |\b/\b-\bok\n"), "wait ok\n");
}

#define UP "\033[2K\033[1A\033[2K\033[G"

TEST(a_redrawn_block_is_logged_first_and_last)
{
	check(SCRIPT("\033[?25l", "⠋ a\n◼ b\n", UP UP "⠙ a\n◼ b\n",
	             UP UP "✔ a\n⠋ b\n", UP UP "✔ a\n✔ b\n"),
	      "⠋ a\n◼ b\n✔ a\n✔ b\n");
	/* Lines that pass above a status bar are no redrawing. */
	check(SCRIPT("\033[?25l", "bar 1\n", UP "GET /\nbar 2\n",
	             UP "GET /\nbar 3\n"),
	      "bar 1\nGET /\nGET /\nbar 3\n");
	check(SCRIPT("\033[?25lerror\n", UP "building\n", UP "error\n"),
	      "error\nbuilding\nerror\n");
}

TEST(what_follows_a_cleared_screen_is_logged_again)
{
	check(SCRIPT("\033[?25lerror\n", "\033[2J\033[Herror\n"),
	      "error\nerror\n");
	check(SCRIPT("a\n\n\n", "\n\n\n", "\033[1;1H\033[0Jb\n"), "a\nb\n");
}

TEST(typing_makes_one_line)
{
	check(SCRIPT("> ", IDLE, "p", IDLE, " y", IDLE, "\b \b", IDLE, "x\r\n"),
	      "> \np x\n");
}

TEST(a_full_screen_is_logged_by_its_panes)
{
	check(SCRIPT("\033[?1049h\033[1;1Hapi│one\033[2;4H│two\033[2;9H2", IDLE,
	             "\033[1;5Htwo 2\033[2;5Hthree", IDLE, "\033[1;9H3", IDLE,
	             "\033[1;9H4", IDLE, "\033[2;1H\033[Kkey ",
	             "madeup-key\033[2;15H-90210-xyz\033[?1049lafter\n"),
	      "api\none\ntwo 2\nthree\ntwo 4\nkey "
	      "[masked:PAY_API_KEY]\nafter\n");
}

TEST(utf8_is_repaired)
{
	check(SCRIPT("\342", "\234", IDLE, "\223 ok\n"), "✓ ok\n");
	check(SCRIPT("a\377b\342\234\n\300\200"),
	      "a" BAD "b" BAD BAD "\n" BAD BAD "\n");
}

TEST(idle_gives_the_unfinished_line_once)
{
	check(SCRIPT("wait... ", IDLE, IDLE, "ok\n"), "wait... \nok\n");
	check(SCRIPT("prompt>", IDLE, "\r\n", "\n"), "prompt>\n\n");
	check(SCRIPT("ab", "cd\n"), "abcd\n");
	check(SCRIPT("from", IDLE, "\n"), "from\n");
}

TEST(values_are_masked)
{
	check(SCRIPT("<madeup-key-90210-xyz>\n"), "<[masked:PAY_API_KEY]>\n");
	check(SCRIPT("madeup-key-90210-xyz-and-more\n"),
	      "[masked:LONGER_KEY]\n");
	check(SCRIPT("madeup-key-90210-xyz-tail\n"),
	      "[masked:PAY_API_KEY][masked:OVERLAP_KEY]\n");
	check(SCRIPT("madeup-\033[1mkey-90210-xyz\n"),
	      "[masked:PAY_API_KEY]\n");
	check(SCRIPT("p%40ss%2Fw%22rd%2077 p@ss/w\\\"rd 77\n"),
	      "[masked:DB_PASSWORD] [masked:DB_PASSWORD]\n");

	const char *plain = "abc12 development shop_dev payments "
			    "/etc/shop/ca.pem /home/somebody /srv/shop/api "
			    "http://localhost/token\n";
	check(SCRIPT(plain), plain);
}

TEST(secrets_inside_values_are_masked)
{
	check(SCRIPT("Kq7%40url9 Kq7@url9\n"),
	      "[masked:DATABASE_URL] [masked:DATABASE_URL]\n");
	check(SCRIPT("POST /in/Zk4hook7Qw2Lm9Xc1Vb5\n"),
	      "POST /in/[masked:ALERTS]\n");
	check(SCRIPT("odbc-4471\n"), "[masked:ODBC]\n");
	/* Too common to hide anywhere else. */
	check(SCRIPT("redis://shop_dev:shop_dev@cache SHORT_TOKEN=abc12\n"),
	      "redis://shop_dev:[masked:CACHE_URL]@cache "
	      "SHORT_TOKEN=[masked:SHORT_TOKEN]\n");
}

TEST(encoded_values_are_masked)
{
	static const char *const forms[] = {
		"p%40ss/w%22rd+77",
		"p%2540ss%252fw%2522rd%252077",
		"p\\u0040ss\\/w\\\\\\\"rd 77",
		"p@ss&#x2F;w&quot;rd&#32;77",
		"p\\x40ss/w\\\"rd\\ 77",
		"cEBzcy93InJkIDc3IQ",
		"YXBAc3MvdyJyZCA3NyE",
		"dTpwQHNzL3cicmQgNzch",

	};

	for (size_t i = 0; i < ARRAY_LEN(forms); i++)
		check(SCRIPT("<", forms[i], ">\n"), "<[masked:DB_PASSWORD]>\n");
}

TEST(parts_of_random_values_are_masked)
{
	check(SCRIPT("got 'q8Zm4Rt7Vw1Yb6' for\n"),
	      "got '[masked:RANDOM_KEY]' for\n");
	check(SCRIPT("madeup-key-8\n"), "madeup-key-8\n");
}

/* Wherever the line is broken, at most three bytes of the secret show. */
TEST(wrapped_values_are_masked)
{
	static const char *const breaks[] = {"\n", "\r\n    ", "   │\n│ ",
	                                     "' +\n  '"};
	static const char secret[] = "odbc-4471";

	for (size_t i = 0; i < ARRAY_LEN(breaks); i++) {
		for (int len = 1; len < (int)strlen(secret); len++) {
			auto_buf struct buf first = {0}, shown = {0};
			const char *margin = strchr(breaks[i], '\n') + 1;
			int end = (int)(margin - breaks[i]);

			buf_printf(&first, "is %.*s%.*s", len, secret, end,
			           breaks[i]);
			if (len < SECRET_START_MIN)
				buf_printf(&shown, "is %.*s%.*s\n", len, secret,
				           (int)strcspn(breaks[i], "\r\n"),
				           breaks[i]);
			else
				buf_puts(&shown, "is ");
			buf_puts(&shown, "[masked:ODBC].\n");
			check(SCRIPT(buf_string(&first), margin, secret + len,
			             ".\n"),
			      buf_string(&shown));
		}
	}
	/* A line that only looks like the start of one is not kept back. */
	check(SCRIPT("using odbc\n", IDLE, "done\n"), "using odbc\ndone\n");
}

/* They share a long prefix, which is the worst case for a table of samples. */
TEST(each_of_many_secrets_is_masked)
{
	enum {
		COUNT = 3000
	};
	char *many[COUNT + 1] = {0};
	auto_buf struct buf scratch = {0};
	uint64_t seed = 5;

	for (size_t i = 0; i < COUNT; i++)
		many[i] = xasprintf("K%zu_TOKEN=shared-prefix-%zu-%zx", i, i,
		                    random_below(&seed, 1 << 30));

	struct secret_set *set = secret_set_new(many);
	for (size_t i = 0; i < COUNT; i++) {
		auto_free char *text = xasprintf("%*s%s", (int)(i % 7), "",
		                                 strchr(many[i], '=') + 1);
		auto_free char *mark = xasprintf("[masked:K%zu_TOKEN]", i);

		assert_true(span_is(span_trim(secret_set_mask(
					    set, span_of(text), &scratch)),
		                    mark));
		free(many[i]);
	}
	secret_set_free(set);
}

TEST(values_are_masked_across_pauses)
{
	check(SCRIPT("key madeup-key", IDLE, "-90210-xyz.\n"),
	      "key \n[masked:PAY_API_KEY].\n");
	check(SCRIPT("key ma", IDLE, "deup-key-90210-xyz.\n"),
	      "key ma\n[masked:PAY_API_KEY].\n");
	check(SCRIPT("p%40ss%2", IDLE, "Fw%22rd%2077\n"),
	      "[masked:DB_PASSWORD]\n");
	check(SCRIPT("not madeup", IDLE, " at all\n"), "not \nmadeup at all\n");
}

TEST(values_are_masked_across_lines)
{
	check(SCRIPT("is first line 1\n", "  second line 2\n", IDLE, "end3\n"),
	      "is \n[masked:TLS_PRIVATE_KEY]\n");
	check(SCRIPT("> first line 1\n> second line 2\n"),
	      "> [masked:TLS_PRIVATE_KEY]\n> [masked:TLS_PRIVATE_KEY]\n");
}

static void
check_long(size_t filler, const char *tail, const char *expected_tail)
{
	auto_buf struct buf in = {0}, expected = {0};

	buf_printf(&in, "%*s%s\nnext\n", (int)filler, "", tail);
	buf_printf(&expected, "%*s%s\nnext\n", (int)filler, "", expected_tail);
	check(SCRIPT(buf_string(&in)), buf_string(&expected));
}

TEST(long_lines_are_cut)
{
	check_long(ASSEMBLE_LINE_MAX - 1, "x", "x");
	check_long(ASSEMBLE_LINE_MAX - 1, "xy", "x" ASSEMBLE_CUT_MARK);
	check_long(ASSEMBLE_LINE_MAX - 1, "é", ASSEMBLE_CUT_MARK);
	check_long(ASSEMBLE_LINE_MAX - 15, "madeup-key-90210-xyz",
	           ASSEMBLE_CUT_MARK);
}

static void
feed_randomly(struct span in, uint64_t *seed, bool pauses, struct buf *out)
{
	struct assembler *assembler = assembler_new(secrets);

	while (in.len > 0) {
		size_t len = 1 + random_below(seed, in.len < 30 ? in.len : 30);

		assemble_chunk(assembler, (struct span){in.data, len}, SPAN(""),
		               out);
		if (pauses && assemble_waiting(assembler))
			assemble_idle(assembler, SPAN(""), out);
		in = span_skip(in, len);
	}
	assemble_end(assembler, SPAN(""), out);
	assembler_free(assembler);
}

TEST(chunk_edges_change_nothing_and_pauses_leak_nothing)
{
	static const char *const pieces[] = {
		"text ",
		"\n",
		"\r\n",
		"\r",
		"\033[31m",
		"\033]0;t\a",
		"é",
		"\342",
		"\t",
		"m",
		"madeup-key-90210-xyz",
		"madeup-",
		"first line 1\n  second line 2\nend3",
	};
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		auto_buf struct buf in = {0}, split = {0}, paused = {0};

		for (int i = 0; i < 25; i++)
			buf_puts(
				&in,
				pieces[random_below(&seed, ARRAY_LEN(pieces))]);
		feed_randomly(buf_span(&in), &seed, false, &split);
		check(SCRIPT(buf_string(&in)), buf_string(&split));

		feed_randomly(buf_span(&in), &seed, true, &paused);
		assert_null(strstr(buf_string(&paused), "90210"));
		assert_null(strstr(buf_string(&paused), "line"));
	}
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(line_endings),
		cmocka_unit_test(escapes_and_controls),
		cmocka_unit_test(a_spinner_is_logged_when_its_words_change),
		cmocka_unit_test(a_redrawn_block_is_logged_first_and_last),
		cmocka_unit_test(what_follows_a_cleared_screen_is_logged_again),
		cmocka_unit_test(typing_makes_one_line),
		cmocka_unit_test(a_full_screen_is_logged_by_its_panes),
		cmocka_unit_test(utf8_is_repaired),
		cmocka_unit_test(idle_gives_the_unfinished_line_once),
		cmocka_unit_test(values_are_masked),
		cmocka_unit_test(secrets_inside_values_are_masked),
		cmocka_unit_test(encoded_values_are_masked),
		cmocka_unit_test(parts_of_random_values_are_masked),
		cmocka_unit_test(wrapped_values_are_masked),
		cmocka_unit_test(each_of_many_secrets_is_masked),
		cmocka_unit_test(values_are_masked_across_pauses),
		cmocka_unit_test(values_are_masked_across_lines),
		cmocka_unit_test(long_lines_are_cut),
		cmocka_unit_test(
			chunk_edges_change_nothing_and_pauses_leak_nothing),
	};

	secrets = secret_set_new(environment);

	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	secret_set_free(secrets);
	return failed;
}
