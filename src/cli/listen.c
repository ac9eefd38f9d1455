#include "cli/listen.h"
#include "atlas/base/alloc.h"
#include "atlas/front/http.h"

static const char *const listen_only[] = {"no-auth", "allow-host",
                                          "allow-origin"};

static bool
check_identity(const struct invocation *invocation, struct error *err)
{
	bool has_file = flag_given(invocation, "token-file");
	bool has_token = flag_given(invocation, "token");
	bool no_auth = flag_given(invocation, "no-auth");

	if (flag_given(invocation, "server") &&
	    (has_token || has_file || no_auth))
		return error_set(
			err,
			"--%s cannot be used with --listen and "
			"--server: the engine judges each caller's own "
			"credential",
			has_token  ? "token"
			: has_file ? "token-file"
				   : "no-auth");
	if (has_token)
		return error_set(err, "--token cannot be used with --listen; "
		                      "use --token-file");
	if (has_file && no_auth)
		return error_set(err, "--token-file cannot be used with "
		                      "--no-auth");
	return true;
}

bool
listen_check(const struct invocation *invocation, struct error *err)
{
	if (flag_given(invocation, "listen"))
		return check_identity(invocation, err);
	for (size_t i = 0; i < ARRAY_LEN(listen_only); i++)
		if (flag_given(invocation, listen_only[i]))
			return error_set(err, "--%s needs --listen",
			                 listen_only[i]);
	return true;
}

static void
collect(const struct invocation *invocation, const char *flag,
        const char ***values, size_t *count)
{
	const char *value;

	for (size_t next = 0; (value = flag_next(invocation, flag, &next));)
		*array_push(*values, *count) = value;
}

int
listen_serve(const struct invocation *invocation, struct server *server,
             const char *subject, struct error *err)
{
	struct http_options options = {
		.address = flag_value(invocation, "listen"),
		.token_file = flag_value(invocation, "token-file"),
		.no_auth = flag_given(invocation, "no-auth"),
		.engine_authenticates = flag_given(invocation, "server"),
	};

	collect(invocation, "allow-host", &options.hosts, &options.host_count);
	collect(invocation, "allow-origin", &options.origins,
	        &options.origin_count);
	http_serve(server, &options, subject, err);
	free(options.hosts);
	free(options.origins);
	return exit_status_of(err);
}
