#include "atlas/config/config.h"
#include "atlas/config/variables.h"
#include "unit.h"

#define CONFIG                                     \
	"name: x\nservices:\n  db: {port: 5432}\n" \
	"  my.api: {port: 3000, command: x, env: {%s}}\n"

/* The value of X for my.api, or "error: WHY". The caller frees it. */
static char *
value_of_x(const char *dotenv, const char *env, uint16_t offset)
{
	auto_error struct error err = {0};
	auto_buf struct buf yaml = {0}, out = {0};
	auto_dotenv struct dotenv files = {0};
	json_auto_t *environment =
		json_pack("{ss ss}", "SHELL", "sh", "NIL", "");

	buf_printf(&yaml, CONFIG, env);

	auto_config struct config *config =
		config_parse(buf_span(&yaml), SPAN(""),
	                     &(struct port_plan){.offset = offset}, &err);

	assert_non_null(config);
	assert_true(dotenv_parse(&files, ".env", span_of(dotenv), &err));
	if (variables_apply(environment, config,
	                    config_service(config, "my.api"), &files, &err))
		buf_puts(&out, json_get_text(environment, "X"));
	else
		buf_printf(&out, "error: %s", err.text);
	return buf_take(&out);
}

static void
assert_shifted(const char *dotenv, const char *env, uint16_t offset,
               const char *expected)
{
	auto_free char *found = value_of_x(dotenv, env, offset);

	assert_string_equal(found, expected);
}

#define assert_x(dotenv, env, expected) assert_shifted(dotenv, env, 0, expected)

TEST(forms)
{
	assert_x("X=${SHELL} $SHELL/$SHELL.x", "", "sh sh/sh.x");
	assert_x("X=pa$word$ $$ $1 $$SHELL", "", "pa$word$ $$ $1 $sh");
	assert_x("X=<${NONE}>", "", "<>");
	assert_x("X=${NONE:-a} ${NIL:-b} <${NIL-c}> ${SHELL:-d}", "",
	         "a b <> sh");
	assert_x("X=${NONE:-${NIL:-{$SHELL}}}!", "", "{sh}!");
	assert_x("X='${SHELL}'", "", "${SHELL}");
	assert_x("X=\"${SHELL}\"", "", "sh");
	assert_x("X=\\${SHELL} \\$SHELL \\$\\d", "", "${SHELL} $SHELL \\$\\d");
	assert_x("X=${a.b} ${} ${SHELL ${A:-", "", "${a.b} ${} ${SHELL ${A:-");
	assert_x("X=${db.port} ${my.api.port} $PORT ${no.port}", "",
	         "5432 3000 3000 ${no.port}");
}

TEST(which_definition_counts)
{
	assert_x("X=$A\nA=later", "", "later");
	assert_x("A=1\nX=$A\nA=2", "", "1");
	assert_x("A=1\nB=$A\nA=${B}2\nX=$A", "", "12");
	assert_x("A=file\nX=$A", "A: env", "env");
	assert_x("SHELL=a:$SHELL\nX=$SHELL", "SHELL: 'b:$SHELL'", "b:a:sh");
	assert_x("X=${X:-default}", "", "default");
	assert_x("PORT=1\nX=$PORT", "PORT: 2", "3000");
	assert_x("A='$SHELL'\nX=$A", "", "$SHELL");
	assert_x("X=${A}\nA=${X}", "",
	         "error: .env:1: X: a cycle of references leads back to it");
}

TEST(shifted_ports)
{
	assert_shifted("X=pg://u:5432@localhost:5432/a:5432 [::1]:3000", "", 1,
	               "pg://u:5432@localhost:5433/a:5432 [::1]:3001");
	assert_shifted("X='127.0.0.2:3000,a.localhost:3000,notlocalhost:3000'",
	               "", 1,
	               "127.0.0.2:3001,a.localhost:3001,notlocalhost:3000");
	assert_shifted("X=localhost:30000 localhost:03000", "", 1,
	               "localhost:30000 localhost:03000");
	assert_shifted("H=localhost\nX=$H:3000", "", 1, "localhost:3001");
	assert_shifted("X=localhost:${my.api.port}", "", 2432,
	               "localhost:5432");
	assert_shifted("A_PORT=3000\nX=localhost:$A_PORT", "", 2432,
	               "localhost:5432");
	assert_shifted("DB_PORT=5432\nDB_HOST=db.test\nX=$DB_PORT", "", 1,
	               "5432");
	assert_shifted("PGPORT=${NONE:-5432}\nPGHOST=::1\nX=$PGPORT", "", 1,
	               "5433");
	assert_shifted("X=3000", "", 1, "3000");
	assert_shifted("", "X: 3000", 1, "3001");
	assert_shifted("", "X: 'a${NIL}3000'", 1, "a3000");
}

TEST(limits)
{
	auto_buf struct buf doubling = {0}, chain = {0};

	buf_puts(&doubling, "A0=ha\n");
	for (int i = 1; i < 100; i++) {
		buf_printf(&doubling, "A%d=$A%d$A%d\n", i, i - 1, i - 1);
		buf_printf(&chain, "A%d=$A%d\n", i, i + 1);
	}
	assert_x(buf_string(&doubling), "",
	         "error: .env:24: A23: the variables come to more than 16 MiB");
	assert_x(buf_string(&chain), "",
	         "error: .env:65: A65: references go more than 64 deep");
}

/* Whatever a variable holds arrives as it is, and is not expanded again. */
TEST(any_value_survives_a_reference)
{
	static const char *const pieces[] = {"$",  "{", "}",    "SHELL", ":-",
	                                     "\\", "X", "3000", " "};
	uint64_t seed = 1;

	for (int round = 0; round < 300; round++) {
		auto_buf struct buf value = {0}, text = {0};

		for (size_t i = random_below(&seed, 10); i-- > 0;)
			buf_puts(
				&value,
				pieces[random_below(&seed, ARRAY_LEN(pieces))]);
		buf_printf(&text, "X=${NONE:-$B}\nB=${A}\nA='%s'\n",
		           buf_string(&value));
		assert_x(buf_string(&text), "", buf_string(&value));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forms),
		cmocka_unit_test(which_definition_counts),
		cmocka_unit_test(shifted_ports),
		cmocka_unit_test(limits),
		cmocka_unit_test(any_value_survives_a_reference),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
