#include "atlas/config/dotenv.h"
#include "atlas/base/alloc.h"
#include "atlas/base/arena.h"
#include "atlas/base/ascii.h"
#include "atlas/base/invisible.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/base/path.h"

#include <fcntl.h>
#include <sys/stat.h>

#define BLANKS " \t\v\f"

void
dotenv_free(struct dotenv *env)
{
	free(env->entries);
	free(env->sources);
	arena_free(&env->arena);
	*env = (struct dotenv){0};
}

static size_t
blank_length(const char *at)
{
	if (strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
		return strlen(NO_BREAK_SPACE);
	return *at != '\0' && strchr(BLANKS, *at) != NULL;
}

static const char *
skip_blanks(const char *at)
{
	while (blank_length(at) > 0)
		at += blank_length(at);
	return at;
}

/* Whether nothing but a comment follows on this line. */
static bool
ends_line(const char *at)
{
	const char *next = skip_blanks(at);

	return *next == '\0' || *next == '\n' || (*next == '#' && next > at);
}

static bool
is_escaped_quote(const char *at)
{
	return at[0] == '"' && at[-1] == '\\' && !ends_line(at + 1);
}

/*
 * A value runs to its closing quote. That is on a later line only if it ends
 * that line, as after a PEM key; a quote that was merely left open does not
 * swallow the variables below it.
 */
static const char *
closing_quote(const char *open)
{
	const char *line_end = strchrnul(open, '\n'), *close = open;

	do
		close = strchr(close + 1, *open);
	while (close != NULL && is_escaped_quote(close));
	if (close != NULL && (close < line_end || ends_line(close + 1)))
		return close;
	return span_end(span_trim(span_between(open, line_end)));
}

/* Both add the value at start to out, and return where it ends. */
static const char *
read_quoted(const char *open, struct buf *out)
{
	const char *close = closing_quote(open);

	for (const char *at = open + 1; at < close; at++) {
		struct span rest = span_between(at, close);

		bool escape = *open == '"' && *at == '\\' && rest.len > 1;

		if (escape && at[1] == 'n') {
			buf_putc(out, '\n');
			at++;
			continue;
		}
		at += escape &&
		      (span_starts(rest, "\\\\n") || is_escaped_quote(at + 1));
		buf_putc(out, *at);
	}
	return close;
}

static const char *
read_bare(const char *start, struct buf *out)
{
	const char *end = start;

	while (*end != '\0' && *end != '\n' &&
	       !(*end == '#' && strchr(BLANKS, end[-1]) != NULL))
		end++;
	buf_add(out, span_trim(span_between(start, end)));
	return end;
}

/* Returns a place on the last line that it used. */
static const char *
read_assignment(struct dotenv *env, const char *line, struct dotenv_entry entry)
{
	auto_buf struct buf value = {0};
	const char *name = skip_blanks(line);

	if (strncmp(name, "export", strlen("export")) == 0) {
		const char *after = skip_blanks(name + strlen("export"));

		if (after > name + strlen("export") && *after != '=')
			name = after;
	}

	size_t len = 0;
	while (strchr("=\n", name[len]) == NULL &&
	       blank_length(name + len) == 0)
		len++;

	const char *equals = skip_blanks(name + len);
	if (*name == '#' || len == 0 || *equals != '=')
		return line;

	const char *start = skip_blanks(equals + 1);
	const char *end = *start == '"' || *start == '\''
	                          ? read_quoted(start, &value)
	                          : read_bare(start, &value);
	entry.name = arena_text(&env->arena, (struct span){name, len});
	entry.value = arena_text(&env->arena, buf_span(&value));
	entry.literal = *start == '\'';
	*array_push(env->entries, env->count) = entry;
	return end;
}

/* Without a byte order mark, and with every kind of line end as LF. */
static void
normalize(struct buf *out, struct span text)
{
	text = without_bom(text);
	for (size_t i = 0; i < text.len; i++) {
		if (text.data[i] == '\r')
			buf_putc(out, '\n');
		else if (text.data[i] != '\n' || i == 0 ||
		         text.data[i - 1] != '\r')
			buf_putc(out, text.data[i]);
	}
}

bool
dotenv_parse(struct dotenv *env, const char *file, struct span text,
             struct error *err)
{
	auto_buf struct buf clean = {0};

	normalize(&clean, text);

	const char *at = buf_string(&clean);
	if (strlen(at) != clean.len)
		return error_set(err,
		                 "it holds NUL bytes, as UTF-16 does; save "
		                 "it as UTF-8");

	struct dotenv_entry entry = {
		.file = arena_text(&env->arena, span_of(file)), .line = 1};

	while (*at != '\0') {
		const char *end =
			strchrnul(read_assignment(env, at, entry), '\n');

		for (; at <= end && *at != '\0'; at++)
			entry.line += *at == '\n';
	}
	return true;
}

/* O_NONBLOCK keeps a FIFO from holding the open. */
static bool
load_file(struct dotenv *env, int root, const char *path, struct error *err)
{
	auto_close int fd = openat(
		root, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	auto_buf struct buf text = {0};
	struct stat stat;

	if (fd < 0)
		return errno == ENOENT || error_sys(err, "cannot open it");
	if (fstat(fd, &stat) < 0 || !S_ISREG(stat.st_mode))
		return error_set(err, "it is not a regular file");
	if (stat.st_size > DOTENV_MAX_BYTES)
		return error_set(err, "it is larger than %d MiB",
		                 DOTENV_MAX_BYTES >> 20);
	if (!io_read_all(fd, DOTENV_MAX_BYTES, &text))
		return error_sys(err, "cannot read it");

	auto_free char *real = realpath(io_fd_path(fd).text, NULL);
	if (real == NULL)
		return error_sys(err, "cannot tell where it is");
	*array_push(env->sources, env->source_count) =
		arena_text(&env->arena, span_of(real));
	return dotenv_parse(env, path, buf_span(&text), err);
}

bool
dotenv_load(struct dotenv *env, const struct project *project,
            struct text_list paths, struct error *err)
{
	for (size_t i = 0; i < paths.count; i++)
		if (!load_file(env, project->fd, paths.items[i], err))
			return error_set(err, "env_files: %s: %s",
			                 paths.items[i], err->text);
	return true;
}

bool
dotenv_is_usual(const char *path)
{
	struct span name = span_of(path_name(path));

	/* Their values are placeholders, which are meant to be read. */
	if (ascii_listed(ascii_take_last(name, ASCII_LETTER),
	                 "dist example sample schema template "))
		return false;
	return span_is(name, ".env") || span_starts(name, ".env.") ||
	       span_is(name, ".flaskenv") || span_is(name, ".dev.vars");
}

/* Looks in a directory and, down to that depth, in those inside it. */
static void
load_usual_in(struct dotenv *env, int root,
              const char *path, /* NOLINT(misc-no-recursion) */
              unsigned depth)
{
	auto_dir DIR *dir = dir_open_at(root, path);

	DIR_FOREACH(entry, dir) {
		auto_error struct error err = {0};
		struct span name = span_of(entry->d_name);
		bool inside = depth > 0 && entry->d_type == DT_DIR &&
		              name.data[0] != '.';

		if (!inside && !dotenv_is_usual(name.data))
			continue;

		auto_free char *child =
			strcmp(path, ".") == 0
				? xstrdup(name.data)
				: xasprintf("%s/%s", path, name.data);
		if (inside)
			load_usual_in(
				env, root, child,
				depth > 1 &&
					ascii_listed(
						name,
						"apps packages services "));
		else
			load_file(env, root, child, &err);
	}
}

void
dotenv_load_usual(struct dotenv *env, const struct project *project,
                  const struct config *config)
{
	json_auto_t *seen = json_pack("{sb}", ".", true);

	load_usual_in(env, project->fd, ".", 2);
	for (size_t i = 0; i < config->service_count; i++) {
		const char *dir = config->services[i].dir;

		if (dir == NULL || json_object_get(seen, dir) != NULL)
			continue;
		json_object_set_new_nocheck(seen, dir, json_true());
		load_usual_in(env, project->fd, dir, 0);
	}
}
