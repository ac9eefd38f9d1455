#include "atlas/base/ascii.h"
#include "log/search/where.h"

#include "unit.h"

#define PINO                                                                 \
	"{\"level\":50,\"time\":\"2027-01-02T10:00:00Z\",\"req\":{\"id\":"   \
	"\"aBc\",\"url\":\"\\/a b\"},\"res\":{\"status\":503},\"ok\":false," \
	"\"tags\":[\"x\",\"y\"],\"log.origin\":{\"file.name\":\"a.go\"},"    \
	"\"msg\":\"status=200 {\\\"n\\\":1}\",\"id\":9007199254740993}"
#define LOGFMT                                                     \
	"level=WARN msg=\"slow status=200\" status=504 took=1.5s " \
	"req.id=abc path=/a?x=1 empty= token=[masked]"

static const struct {
	const char *where, *line;
	bool matches;
} cases[] = {
	{"res.status>=500", PINO, true},
	{"res.status > 503", PINO, false},
	{"status>=500", PINO, false},
	{"status=200", PINO, false},
	{"n=1", PINO, false},
	{"req.id=abc, level==50.0 && ok=false", PINO, true},
	{"req.id=ab", PINO, false},
	{"req.id~ab", PINO, true},
	{"req.url='/a b'", PINO, true},
	{"tags=y", PINO, true},
	{"log.origin.file.name=a.go", PINO, true},
	{"absent!=1", PINO, false},
	{"id=9007199254740993", PINO, true},
	{"id=9007199254740992", PINO, false},
	{"time>=2027-01-02 time<2027-01-02T11", PINO, true},
	{"time>2027-01-02", PINO, false},
	{"status>=500", "10:00 INFO it's done {\"status\": \"500\"} in 3ms",
         true},
	{"status>=500 AND level=warn", LOGFMT, true},
	{"status=200", LOGFMT, false},
	{"status!=200", LOGFMT, true},
	{"req.id=abc", LOGFMT, true},
	{"id=abc", LOGFMT, false},
	{"x=1", LOGFMT, false},
	{"took>900ms took<1m30s", LOGFMT, true},
	{"took>1", LOGFMT, true},
	{"empty=\"\" msg~SLOW", LOGFMT, true},
	{"token>0", LOGFMT, false},
	{"a=1 b=x", "done (a=1, b='x')", true},
	{"id=7", "GET /orders?id=7 200", false},
	{"status>=500", "status 500", false},
};

TEST(conditions_on_fields)
{
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err = {0};
		struct where *where = where_new(span_of(cases[i].where), &err);

		assert_non_null(where);
		if (where_matches(where, span_of(cases[i].line)) !=
		    cases[i].matches)
			fail_msg("%s on %s", cases[i].where, cases[i].line);
		where_free(where);
	}
}

TEST(mistakes_are_named)
{
	static const char *const mistakes[][2] = {
		{"status 500", "no field with"}, {"=1", "no field with"},
		{"status>", "no value"},         {"status=>500", "no value"},
		{"msg=\"open", "no closing"},    {"level>=warn", "no number"},
		{"a=1 or a=2", "no 'or'"},
	};

	for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
		auto_error struct error err = {0};

		assert_null(where_new(span_of(mistakes[i][0]), &err));
		assert_non_null(ascii_find(span_of(err.text), mistakes[i][1]));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(conditions_on_fields),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
