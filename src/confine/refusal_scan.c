/* Finds the complaints of programs in their output, and the paths in those. */
#include "atlas/confine/refusal.h"

#define LINE_MAX_BYTES 2048
#define LINES_BACK 4
#define BATCH_MAX_BYTES 8192
#define WINDOW_BYTES 512
#define QUOTES "'\"`"
#define PATH_ENDS QUOTES " \t,;()[]<>"

/* The first that a line holds counts. Initials are left out, as case varies. */
static const struct complaint {
	const char *text;
	enum refusal_kind kind;
	const char *path;
} complaints[] = {
	{"no new privileges", REFUSAL_PRIVILEGE, ""},
	{"must be owned by uid 0", REFUSAL_PRIVILEGE, ""},
	{"snap-confine", REFUSAL_PRIVILEGE, ""},
	{"newuidmap", REFUSAL_PRIVILEGE, ""},
	{"SUID sandbox helper", REFUSAL_PRIVILEGE, ""},
	{"No usable sandbox", REFUSAL_PRIVILEGE, ""},
	{"ocker daemon", REFUSAL_DOCKER, ""},
	{"docker.sock", REFUSAL_DOCKER, ""},
	{"valid Docker environment", REFUSAL_DOCKER, ""},
	{"working container runtime", REFUSAL_DOCKER, ""},
	{"fetching server API version", REFUSAL_DOCKER, ""},
	{"denied (publickey", REFUSAL_SSH, ""},
	{"Host key verification failed", REFUSAL_SSH, ""},
	{"authentication agent", REFUSAL_SSH, ""},
	{"rror connecting to agent", REFUSAL_SSH, ""},
	{"open display", REFUSAL_DISPLAY, ""},
	{"Missing X server", REFUSAL_DISPLAY, ""},
	{"connect to display", REFUSAL_DISPLAY, ""},
	{"Unable to locate credentials", REFUSAL_CREDENTIALS, "~/.aws"},
	{"credentials from any", REFUSAL_CREDENTIALS, "~/.aws"},
	{"config profile", REFUSAL_CREDENTIALS, "~/.aws"},
	{"no EC2 IMDS role", REFUSAL_CREDENTIALS, "~/.aws"},
	{"default credentials", REFUSAL_CREDENTIALS, "$XDG_CONFIG_HOME/gcloud"},
	{"DefaultAzureCredential", REFUSAL_CREDENTIALS, "~/.azure"},
	{"kube-config", REFUSAL_CREDENTIALS, "~/.kube"},
	{"server localhost:8080 was refused", REFUSAL_CREDENTIALS, "~/.kube"},
	{"gh auth login", REFUSAL_CREDENTIALS, "$XDG_CONFIG_HOME/gh"},
	{"could not read Username", REFUSAL_CREDENTIALS, "~/.git-credentials"},
	{"no password supplied", REFUSAL_CREDENTIALS, "~/.pgpass"},
	{"code E401", REFUSAL_CREDENTIALS, "~/.npmrc"},
	{"ENEEDAUTH", REFUSAL_CREDENTIALS, "~/.npmrc"},
	{"ERR_PNPM_FETCH_401", REFUSAL_CREDENTIALS, "~/.npmrc"},
	{"ould not transfer artifact", REFUSAL_CREDENTIALS,
         "~/.m2/settings.xml"},
	{"ead-only file system", REFUSAL_READ_ONLY, NULL},
	{"EROFS", REFUSAL_READ_ONLY, NULL},
	{"is not writable", REFUSAL_READ_ONLY, NULL},
	{"evice or resource busy", REFUSAL_DENIED, NULL},
	{"esource busy", REFUSAL_DENIED, NULL},
	{"ermission denied", REFUSAL_DENIED, NULL},
	{"EACCES", REFUSAL_DENIED, NULL},
	{"AccessDeniedException", REFUSAL_DENIED, NULL},
	{"o such file or directory", REFUSAL_MISSING, NULL},
	{"ENOENT", REFUSAL_MISSING, NULL},
	{"NoSuchFileException", REFUSAL_MISSING, NULL},
	{"irectory nonexistent", REFUSAL_MISSING, NULL},
	{"No such file", REFUSAL_MISSING, NULL},
	{"onnection refused", REFUSAL_MISSING, NULL},
	{"ECONNREFUSED", REFUSAL_MISSING, NULL},
	{"does not exist", REFUSAL_MISSING, NULL},
	{"not found", REFUSAL_MISSING, NULL},
};

struct clue_search {
	struct refusal_clues *clues;
	enum refusal_kind kind;
	bool of_directory;
	size_t found;
};

static const char *
find(struct span line, const char *text)
{
	return memmem(line.data, line.len, text, strlen(text));
}

static void
add(struct clue_search *search, struct span path)
{
	struct refusal_clues *clues = search->clues;
	struct refusal_clue clue = {.line = clues->lines,
	                            .kind = (uint8_t)search->kind,
	                            .of_directory = search->of_directory};

	if (path.len >= sizeof(clue.path))
		return;
	memcpy(clue.path, path.data, path.len);
	clues->ring[clues->count++ % ARRAY_LEN(clues->ring)] = clue;
	search->found++;
}

/* Most missing files are the project's, and would only push out other clues. */
static void
add_path(struct clue_search *search, struct span path)
{
	static const char *const schemes[] = {"unix://", "unix:", "file://"};

	for (size_t i = 0; i < ARRAY_LEN(schemes); i++)
		if (span_starts(path, schemes[i]))
			path = span_skip(path, strlen(schemes[i]));
	while (path.len > 1 && strchr(":.", path.data[path.len - 1]) != NULL)
		path.len--;
	if (span_starts(path, "/") || span_starts(path, ".") ||
	    span_starts(path, "~/") ||
	    (search->kind != REFUSAL_MISSING &&
	     (find(path, "/") != NULL || find(path, ".") != NULL)))
		add(search, path);
}

static bool
is_in(char c, const char *set)
{
	return c != '\0' && strchr(set, c) != NULL;
}

/* "cannot open 'PATH': ", "open PATH: " or "PATH (" before the complaint. */
static void
add_before(struct clue_search *search, const char *line, const char *end)
{
	while (end > line && !is_in(end[-1], " ("))
		end--;
	while (end > line && is_in(end[-1], " (:"))
		end--;
	if (span_ends(span_between(line, end), " failed"))
		end -= strlen(" failed");
	if (span_ends(span_between(line, end), ": connect"))
		end -= strlen(": connect");

	bool curly = span_ends(span_between(line, end), "’");
	bool quoted = end > line && is_in(end[-1], QUOTES);
	const char *start = end -= curly ? strlen("’") : quoted;

	while (start > line &&
	       !(curly ? span_ends(span_between(line, start), "‘")
	               : is_in(start[-1], quoted ? QUOTES : PATH_ENDS)))
		start--;
	add_path(search, span_between(start, end));
}

/* What is quoted, and words that start with a slash. */
static void
add_within(struct clue_search *search, struct span text, size_t max)
{
	const char *end = span_end(text);

	max += search->found;
	for (const char *at = text.data; at < end && search->found < max;
	     at++) {
		bool quoted = is_in(*at, QUOTES);
		const char *start = at + quoted;

		if (at > text.data && !is_in(at[-1], " (=:["))
			continue;
		if (!quoted && (*at != '/' || (at + 1 < end && at[1] == '/')))
			continue;
		for (at = start;
		     at < end && !is_in(*at, quoted ? QUOTES : PATH_ENDS);)
			at++;
		add_path(search, span_between(start, at));
	}
}

/* Rust's tools name the path some lines earlier, and a traceback's source may.
 */
static void
add_earlier(struct clue_search *search, const char *first, const char *line)
{
	for (size_t back = 0;
	     search->found == 0 && back < LINES_BACK && line > first; back++) {
		const char *end = line - 1;

		line = memrchr(first, '\n', (size_t)(end - first));
		line = line != NULL ? line + 1 : first;

		struct span text = span_between(line, end);
		if (text.len <= LINE_MAX_BYTES &&
		    find(text, "File \"") == NULL &&
		    find(text, "  at ") == NULL)
			add_within(search, text, 1);
	}
}

static void
scan_line(struct refusal_clues *clues, const char *first, struct span line)
{
	const struct complaint *complaint = complaints;
	const char *at;

	while ((at = find(line, complaint->text)) == NULL)
		if (++complaint == complaints + ARRAY_LEN(complaints))
			return;

	struct clue_search search = {
		.clues = clues,
		.kind = complaint->kind,
		.of_directory = find(line, "mkdir") != NULL ||
	                        find(line, "create directory") != NULL};

	if (complaint->path != NULL) {
		add(&search, span_of(complaint->path));
		return;
	}
	add_within(&search, span_between(at, span_end(line)), 2);
	if (search.found == 0)
		add_before(&search, line.data, at);
	if (search.found == 0)
		add_earlier(&search, first, line.data);
	/* After a warning the program has gone on, and fails for another cause.
	 */
	if (search.found == 0 && search.kind == REFUSAL_READ_ONLY &&
	    find(line, "warning") == NULL)
		add(&search, SPAN(""));
}

/* The whole lines in at most the last max bytes. */
static struct span
last_lines(struct span lines, size_t max)
{
	return lines.len > max
	               ? span_after_line(span_skip(lines, lines.len - max))
	               : lines;
}

void
refusal_scan(struct refusal_clues *clues, struct buf *window, struct span lines)
{
	size_t old = window->len;

	buf_add(window, last_lines(lines, BATCH_MAX_BYTES));
	for (struct span line, rest = span_skip(buf_span(window), old);
	     span_split(&rest, '\n', &line); clues->lines++)
		if (line.len <= LINE_MAX_BYTES)
			scan_line(clues, window->data, line);
	buf_drop(window,
	         window->len - last_lines(buf_span(window), WINDOW_BYTES).len);
}
