#include "atlas/config/compose_files.h"
#include "atlas/base/alloc.h"
#include "atlas/base/arena.h"
#include "atlas/base/ascii.h"
#include "atlas/base/io.h"
#include "atlas/config/config.h"
#include "atlas/config/variables.h"

/* Overrides are in the order that Compose tries them. */
static const char *const usual_names[] = {
	"compose.yaml",
	"compose.yml",
	"docker-compose.yml",
	"docker-compose.yaml",
};
static const char *const override_names[] = {
	"compose.override.yml",
	"compose.override.yaml",
	"docker-compose.override.yml",
	"docker-compose.override.yaml",
};

/* Names that begin so choose which programs and settings Compose runs with. */
static const char *const steering_prefixes[] = {
	"BASH_ENV",     "BUILDX_", "CONTAINER", "DOCKER_", "GIT_", "LD_",
	"NODE_OPTIONS", "PODMAN_", "PYTHON",    "SSH_",    "XDG_",
};

static const char *
beside(struct compose_files *files, const char *path, struct span name)
{
	int dir_len = span_starts(name, "/") ? 0 : (int)(basename(path) - path);

	return arena_printf(&files->arena, "%.*s%.*s", dir_len, path,
	                    SPAN_ARGS(name));
}

static void
trust(struct compose_files *files, const char *path)
{
	for (size_t i = 0; i < files->trusted.count; i++)
		if (strcmp(files->trusted.items[i], path) == 0)
			return;
	if (files->trusted.count < COMPOSE_MAX_FILES)
		*array_push(files->trusted.items, files->trusted.count) = path;
}

static void
add_override(struct compose_files *files, int root, const char *path)
{
	for (size_t i = 0; i < ARRAY_LEN(override_names); i++) {
		const char *other =
			beside(files, path, span_of(override_names[i]));

		trust(files, other);
		if (files->given.count == 1 &&
		    faccessat(root, other, F_OK, 0) == 0)
			*array_push(files->given.items, files->given.count) =
				other;
	}
}

static void
add_variable(struct compose_files *files, struct span name)
{
	auto_free char *key = xstrndup(name.data, name.len);

	json_object_set_new_nocheck(files->variables, key, json_true());
}

/*
 * A variable is named after a dollar sign, or stands alone to be passed on, as
 * in "- NAME", "NAME:" and "[A, B]". Another file is named by its extension.
 */
static void
scan_line(struct compose_files *files, int root, const char *path,
          struct span line)
{
	line = span_trim(ascii_before(line, " #"));
	for (size_t at = 0; at < line.len && !span_starts(line, "#");) {
		struct span before = {line.data, at};
		struct span name = ascii_take(span_skip(line, at), ASCII_IDENT);
		struct span after = ascii_skip(span_skip(line, at + name.len),
		                               ASCII_QUOTE | ASCII_COLON);

		if (name.len > 0 &&
		    (span_ends(before, "$") || span_ends(before, "${") ||
		     after.len == 0 || ascii_among(after.data[0], ",]")))
			add_variable(files, name);
		at += name.len > 0 ? name.len : 1;
	}
	while (line.len > 0) {
		struct span word =
			ascii_take(line, ASCII_NAME | ASCII_PLUS_SLASH);

		line = span_skip(line, word.len + 1);
		if (!span_ends(word, ".yml") && !span_ends(word, ".yaml"))
			continue;

		/* A file that is mounted, as in ./app.yml:/etc/app.yml, is
		 * data. */
		const char *other = beside(files, path, word);

		if (!span_starts(span_between(span_end(word), span_end(line)),
		                 ":") &&
		    !span_starts(word, "/") &&
		    faccessat(root, other, F_OK, 0) == 0)
			trust(files, other);
	}
}

struct compose_files
compose_files_find(int root, const struct infra_config *infra)
{
	struct compose_files files = {.variables = json_object()};
	struct text_list named = infra->compose_files;

	for (size_t i = 0; i < named.count; i++) {
		*array_push(files.given.items, files.given.count) =
			named.items[i];
		trust(&files, named.items[i]);
	}
	for (size_t i = 0; named.count == 1 && i < ARRAY_LEN(usual_names); i++)
		if (strcmp(basename(named.items[0]), usual_names[i]) == 0)
			add_override(&files, root, named.items[0]);
	add_variable(&files, SPAN("COMPOSE_PROJECT_NAME"));
	add_variable(&files, SPAN("COMPOSE_PROFILES"));
	for (size_t i = 0; i < files.trusted.count; i++) {
		auto_buf struct buf text = {0};
		const char *path = files.trusted.items[i];
		struct span rest, line;

		io_read_file(root, path, CONFIG_MAX_BYTES, &text);
		for (rest = buf_span(&text); span_split(&rest, '\n', &line);)
			scan_line(&files, root, path, line);
	}
	return files;
}

void
compose_files_free(struct compose_files *files)
{
	free(files->given.items);
	free(files->trusted.items);
	json_decref(files->variables);
	arena_free(&files->arena);
}

static bool
steers_compose(struct span name)
{
	for (size_t i = 0; i < ARRAY_LEN(steering_prefixes); i++)
		if (span_starts(name, steering_prefixes[i]))
			return true;
	return span_is(name, "PATH") || span_is(name, "HOME");
}

json_t *
compose_files_environment(const struct compose_files *files,
                          const struct config *config,
                          const struct dotenv *env_files)
{
	auto_error struct error err = {0};
	json_t *environment = variables_inherited(), *value;
	json_auto_t *all = json_copy(environment);
	const char *name;

	variables_apply(all, config, NULL, env_files, &err);
	json_object_foreach(all, name, value)
		if (json_object_get(files->variables, name) != NULL &&
		    !steers_compose(span_of(name)))
			json_object_set_nocheck(environment, name, value);
	return environment;
}
