/* atlas mcp. */
#include "atlas/base/alloc.h"
#include "atlas/control/control.h"
#include "atlas/engine/engine.h"
#include "atlas/front/http.h"
#include "atlas/front/server.h"
#include "atlas/front/stdio.h"
#include "atlas/reader/reader.h"
#include "cli/command.h"
#include "cli/commands.h"

#include <stdio.h>

#define TOKEN_VARIABLE "ATLAS_TOKEN"
#define ROOTS_VARIABLE "ATLAS_TLS_CA"
#define DEFAULT_SERVER "http://localhost:8080"

static const struct flag flags[] = {
	FLAG_DIR,
	{.name = "read-only", .help = "offer no tool that changes anything"},
	{.name = "confirm",
         .value = "agent|user",
         .help = "whose yes an action needs (default: agent)"},
	{.name = "no-mask", .help = "show secrets in replies"},
	{.name = "server",
         .value = "URL",
         .help = "serve this BPMN engine's tools, not the dev stack's"},
	{.name = "token",
         .value = "TOKEN",
         .help = "the engine's token (default: $" TOKEN_VARIABLE ")"},
	{.name = "token-file",
         .value = "FILE",
         .help = "holds the engine's token, or a dev-stack listener's"},
	{.name = "tls-ca",
         .value = "FILE",
         .help = "also trust these CAs (default: $" ROOTS_VARIABLE ")"},
	{.name = "toolsets",
         .value = "GROUP,...",
         .help = "offer only these groups of the engine's tools"},
	{.name = "listen",
         .value = "ADDRESS",
         .help = "serve HTTP on HOST:PORT or unix:PATH, not stdio"},
	{.name = "no-auth",
         .help = "ask for no token (loopback and unix sockets only)"},
	{.name = "allow-host",
         .value = "NAME",
         .help = "answer to this public host name too; repeatable"},
	{.name = "allow-origin",
         .value = "URL",
         .help = "accept requests from this origin too; repeatable"},
	{0},
};

static const struct {
	const char *name;
	bool of_engine;
} toolset_flags[] = {
	{"dir", false},
	{"confirm", false},
	{"no-mask", false},
	{"toolsets", true},
};

static const char *const listen_only[] = {"no-auth", "allow-host",
                                          "allow-origin"};

static char *
take_secret(char *exposed)
{
	char *copy = xstrdup(exposed);

	explicit_bzero(exposed, strlen(exposed));
	return copy;
}

/* Other users can read arguments in /proc, so this comes before all else. */
static char *
take_token(const struct invocation *invocation)
{
	char *value = getenv(TOKEN_VARIABLE);
	char *token = value != NULL ? take_secret(value) : xstrdup("");

	for (size_t next = 0;
	     (value = flag_next(invocation, "token", &next));) {
		free(token);
		token = take_secret(value);
	}
	return token;
}

static bool
check_group(struct span name, struct error *err)
{
	auto_buf struct buf groups = {0};
	const struct tool *tool;

	for (size_t i = 0; (tool = toolset_at(&engine_toolset, i)) != NULL;
	     i++) {
		if (span_is(name, tool->group))
			return true;
		if (!span_ends(buf_span(&groups), tool->group))
			buf_join(&groups, ", ", tool->group);
	}
	return error_set(err,
	                 "unknown group '%.*s' in --toolsets; there are: %s",
	                 SPAN_ARGS(name), buf_string(&groups));
}

static bool
check_groups(const char *groups, struct error *err)
{
	struct span rest = span_of(groups), group;

	if (rest.len == 0)
		return check_group(rest, err);
	while (span_split(&rest, ',', &group))
		if (!check_group(span_trim(group), err))
			return false;
	return true;
}

/* The engine's own "atlas mcp" has a default server, and these flags. */
static bool
is_for_engine(const struct invocation *invocation)
{
	return flag_given(invocation, "server") ||
	       flag_given(invocation, "token") ||
	       flag_given(invocation, "tls-ca");
}

static bool
check_usage(const struct invocation *invocation, struct error *err)
{
	bool of_engine = is_for_engine(invocation);
	const char *confirm = flag_value(invocation, "confirm");

	for (size_t i = 0; i < ARRAY_LEN(toolset_flags); i++)
		if (toolset_flags[i].of_engine != of_engine &&
		    flag_given(invocation, toolset_flags[i].name))
			return error_set(err, "--%s %s", toolset_flags[i].name,
			                 of_engine ? "is for the dev stack, "
			                             "not for an engine"
			                           : "needs --server");
	if (flag_given(invocation, "token-file")) {
		if (flag_given(invocation, "token"))
			return error_set(err, "give --token or --token-file, "
			                      "not both");
		if (!of_engine && !flag_given(invocation, "listen"))
			return error_set(err, "--token-file needs --server or "
			                      "--listen");
	}
	return confirm == NULL || strcmp(confirm, "agent") == 0 ||
	       strcmp(confirm, "user") == 0 ||
	       error_set(err, "--confirm takes agent or user");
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

/* Fails on a usage error, with or without --listen. */
static bool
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

/*
 * Serves until a signal comes. Returns an exit status only if it cannot.
 * subject is what the line that tells the address says is served.
 */
static int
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

static int
serve(const struct invocation *invocation, struct server *server,
      const char *subject, struct error *err)
{
	if (flag_given(invocation, "listen"))
		return listen_serve(invocation, server, subject, err);
	stdio_serve(server, subject, err);
	return EXIT_FAILURE;
}

static int
serve_stack(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);
	const char *confirm = flag_value(invocation, "confirm");
	bool unmasked = flag_given(invocation, "no-mask");
	bool read_only = flag_given(invocation, "read-only");

	if (project == NULL)
		return EXIT_FAILURE;

	struct role roles[] = {reader_role(project, unmasked),
	                       control_role(project, unmasked)};
	struct server server = {
		.toolset = &stack_toolset,
		.read_only = read_only,
		.user_confirms =
			confirm != NULL && strcmp(confirm, "user") == 0,
		.roles = roles,
		.role_count = read_only ? 1 : 2,
	};
	bool nowhere = !flag_given(invocation, "dir") &&
	               !flag_given(invocation, "listen") &&
	               project_is_nowhere(project);

	roles[0].awaits_roots = roles[1].awaits_roots = nowhere;
	return serve(invocation, &server,
	             nowhere ? "the client's workspace" : project->root, err);
}

static bool
load_credentials(const struct invocation *invocation, const char *token,
                 struct engine *engine, struct error *err)
{
	const char *token_file = flag_value(invocation, "token-file");
	const char *roots = flag_value(invocation, "tls-ca");

	if (roots == NULL)
		roots = getenv(ROOTS_VARIABLE);
	if (roots != NULL && roots[0] != '\0' &&
	    !engine_read_roots(engine, roots, err))
		return false;
	/* A listener has no identity that it could lend to its callers. */
	if (flag_given(invocation, "listen"))
		return true;
	if (token_file != NULL)
		return engine_read_token(engine, token_file, err);
	return engine_set_token(
		engine, span_of(token),
		flag_given(invocation, "token") ? "--token" : TOKEN_VARIABLE,
		err);
}

/* Joins the values of a repeated --toolsets. NULL if there is none. */
static char *
given_groups(const struct invocation *invocation)
{
	auto_buf struct buf groups = {0};
	const char *value;

	for (size_t next = 0;
	     (value = flag_next(invocation, "toolsets", &next));)
		buf_join(&groups, ",", value);
	return flag_given(invocation, "toolsets") ? buf_take(&groups) : NULL;
}

static int
serve_engine(const struct invocation *invocation, const char *token,
             struct error *err)
{
	auto_engine struct engine engine = {0};
	auto_free char *groups = given_groups(invocation);
	const char *url = flag_value(invocation, "server");
	const struct role role = engine_role(&engine);
	struct server server = {
		.toolset = &engine_toolset,
		.read_only = flag_given(invocation, "read-only"),
		.groups = groups,
		.roles = &role,
		.role_count = 1,
	};

	if ((groups != NULL && !check_groups(groups, err)) ||
	    !upstream_parse(url != NULL ? url : DEFAULT_SERVER,
	                    &engine.upstream, err))
		return EXIT_USAGE;
	if (!load_credentials(invocation, token, &engine, err))
		return EXIT_FAILURE;
	if (!engine.upstream.tls && !upstream_is_loopback(&engine.upstream) &&
	    (engine.token.len > 0 || flag_given(invocation, "listen")))
		fprintf(stderr,
		        "warning: credentials go to %s unencrypted; use "
		        "https\n",
		        engine.upstream.host);
	engine_keep_memory();
	return serve(invocation, &server, engine.upstream.url, err);
}

static int
run(const struct invocation *invocation, struct error *err)
{
	auto_free char *token = take_token(invocation);
	bool of_engine = is_for_engine(invocation);

	/* No process that has no use for it is to inherit the copy. */
	if (!of_engine || flag_given(invocation, "listen"))
		explicit_bzero(token, strlen(token));
	if (!listen_check(invocation, err) || !check_usage(invocation, err))
		return EXIT_USAGE;
	return of_engine ? serve_engine(invocation, token, err)
	                 : serve_stack(invocation, err);
}

const struct command cmd_mcp = {
	.name = "mcp",
	.summary = "Serve the project's dev stack, or a BPMN engine, over MCP.",
	.flags = flags,
	.single_dash = true,
	.run = run,
};
