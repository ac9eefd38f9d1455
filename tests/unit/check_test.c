#include "runner/health/check.h"
#include "unit.h"

TEST(status_of_a_reply)
{
	static const struct {
		const char *reply;
		int status;
	} cases[] = {
		{"", 0},
		{"HTTP/1.1 20", 0},
		{"HTTP/1.1 200 OK\r\n", 200},
		{"HTTP/1.0 503\n", 503},
		{"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n", 0},
		{"HTTP/1.1 100 Go\r\nA: b\r\n\r\nHTTP/1.1 302 Found\r\n", 302},
		{"HTTP/1.1 2000 OK\r\n", -1},
		{"HTTP/1.1 000 OK\r\n", -1},
		{"-ERR unknown command 'GET'\r\n", -1},
		{"\r\n", -1},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_int_equal(check_http_status(span_of(cases[i].reply)),
		                 cases[i].status);
}

TEST(address_of_a_url)
{
	static const struct {
		const char *url;
		size_t endpoints;
		int port;
		bool loopback;
		const char *start; /* of the request */
	} cases[] = {
		{"http://localhost:3000", 2, 3000, true,
	         "GET / HTTP/1.1\r\nHost: localhost:3000\r\n"},
		{"HTTP://App.LocalHost/up?a=b#c", 2, 80, true,
	         "GET /up?a=b HTTP/1.1\r\nHost: App.LocalHost\r\n"},
		{"http://[::1]:8/", 1, 8, true,
	         "GET / HTTP/1.1\r\nHost: [::1]:8\r\n"},
		{"http://0.0.0.0:8/", 1, 8, true, "GET / "},
		{"http://192.0.2.1/", 1, 80, false, "GET / "},
		{"https://127.0.0.2/", 1, 443, true, NULL},
		{"http://me:pw@localhost:8/", 2, 8, true, NULL},
		{"https://localhost.example/", 0, 443, false, NULL},
		{"https://localhost@example.org/", 0, 443, false, NULL},
		{"http://localhost/a\r\nX: y", 0, 0, false, NULL},
		{"/health", 0, 0, false, NULL},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct address address = address_of_url(cases[i].url);

		assert_int_equal(address.count, cases[i].endpoints);
		assert_int_equal(address.port, cases[i].port);
		assert_int_equal(address.loopback, cases[i].loopback);
		if (cases[i].start == NULL)
			assert_null(address.request);
		else
			assert_true(span_starts(span_of(address.request),
			                        cases[i].start));
		free(address.request);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(status_of_a_reply),
		cmocka_unit_test(address_of_a_url),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
