#include "cli/listen.h"
#include "atlas/base/alloc.h"
#include "atlas/base/utf8.h"
#include "atlas/front/dispatch.h"
#include "atlas/front/http.h"
#include "atlas/front/token.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

static const char *const listen_only[] = {"no-auth", "allow-host",
                                          "allow-origin"};

static bool
check_each(const struct invocation *invocation, const char *flag,
           bool (*is_valid)(struct span), const char *example,
           struct error *err)
{
	const char *value;

	for (size_t next = 0; (value = flag_next(invocation, flag, &next));)
		if (!is_valid(span_of(value)))
			return error_set(err,
			                 "--%s takes a value like %s, not '%s'",
			                 flag, example, value);
	return true;
}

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
		return check_identity(invocation, err) &&
		       check_each(invocation, "allow-host", http_is_host,
		                  "mcp.example.com", err) &&
		       check_each(invocation, "allow-origin", http_is_origin,
		                  "https://app.example.com", err);
	for (size_t i = 0; i < ARRAY_LEN(listen_only); i++)
		if (flag_given(invocation, listen_only[i]))
			return error_set(err, "--%s needs --listen",
			                 listen_only[i]);
	return true;
}

static void
fill_access(const struct invocation *invocation,
            const struct listener *listener, struct http_access *access)
{
	const char *value;

	access->any_address = !listener_is_local(listener);
	if (listener->host != NULL)
		*array_push(access->hosts, access->host_count) = listener->host;
	for (size_t next = 0;
	     (value = flag_next(invocation, "allow-host", &next));)
		*array_push(access->hosts, access->host_count) = value;
	for (size_t next = 0;
	     (value = flag_next(invocation, "allow-origin", &next));)
		*array_push(access->origins, access->origin_count) = value;
}

/* NULL if the listener has no token. */
static char *
token_path(const struct invocation *invocation, const struct server *server)
{
	const char *given = flag_value(invocation, "token-file");

	if (flag_given(invocation, "server") ||
	    flag_given(invocation, "no-auth"))
		return NULL;
	return given != NULL
	               ? xstrdup(given)
	               : token_default_path(server->roles[0].project->root);
}

/* In one write, and the address last: a script may be waiting for it. */
static void
announce(const struct listener *listener, const char *subject,
         const char *token_file)
{
	auto_buf struct buf text = {0}, printable = {0};

	if (!listener_is_local(listener))
		buf_puts(&text, "warning: other machines can reach this "
		                "address, and credentials cross the network "
		                "unencrypted unless a proxy adds TLS\n");
	if (token_file != NULL)
		buf_printf(&text, "atlas mcp: the bearer token is in %s\n",
		           token_file);
	buf_printf(&text, "atlas mcp: serving %s on %s\n", subject,
	           listener->url);
	utf8_printable(&printable, buf_span(&text));
	fputs(buf_string(&printable), stderr);
}

/* The brokers come first, so that no worker inherits the token or a socket. */
static void
serve(const struct invocation *invocation, struct server *server,
      struct listener *listener, const char *subject, struct error *err)
{
	static struct http_options options;

	if (!server_fork(server, err))
		return;

	auto_free char *token_file = token_path(invocation, server);
	if (token_file != NULL &&
	    (options.access.token = token_load(token_file, err)) == NULL)
		return;
	dispatch_close_others(-1);
	options.engine_authenticates = flag_given(invocation, "server");
	fill_access(invocation, listener, &options.access);
	if (!listener_bind(listener, err) ||
	    !http_start(server, listener, &options, err))
		return;
	announce(listener, subject, token_file);
	http_serve();
}

int
listen_serve(const struct invocation *invocation, struct server *server,
             const char *subject, struct error *err)
{
	auto_listener struct listener listener = {0};

	if (!listener_parse(&listener, flag_value(invocation, "listen"), err))
		return EXIT_USAGE;
	if (flag_given(invocation, "no-auth") &&
	    !listener_is_local(&listener)) {
		error_set(err, "--no-auth is only for a loopback address or a "
		               "unix socket");
		return EXIT_USAGE;
	}
	serve(invocation, server, &listener, subject, err);
	return EXIT_FAILURE;
}
