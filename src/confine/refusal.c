#include "atlas/confine/refusal.h"
#include "atlas/base/alloc.h"
#include "atlas/config/needs.h"
#include "confine/confinement.h"
#include "confine/places.h"

#include <libgen.h>
#include <sys/stat.h>

/* A complaint further back than this has not been fatal. */
#define RECENT_LINES 80

static bool
withholds(const struct confinement *confinement, enum confine_use use,
          const char *written)
{
	auto_free char *path = sandbox_key_path(confinement->root, written);

	return path != NULL && access(path, F_OK) == 0 &&
	       path_rule_fault(path_rules_find(&confinement->rules, path),
	                       use) != NULL;
}

static bool
blame(const struct confinement *confinement, const char *what,
      const char *value, struct buf *out)
{
	buf_printf(out, "the sandbox %s. ", what);
	confinement_advise(confinement, value, out);
	return true;
}

static bool
blame_like(const struct confinement *confinement, const char *what,
           const char *program, struct buf *out)
{
	auto_free char *value = needs_sandbox_value(needs_of_command(program));

	return blame(confinement, what, value, out);
}

/* Whether to grant a directory would be to grant much else. */
static bool
is_broad(const struct confinement *confinement, const char *dir)
{
	const struct path_rules *rules = &confinement->rules;
	auto_arena struct arena *arena = NULL;
	struct text_list shared = places_of(
		"$XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME", &arena);

	for (size_t i = 0; i < shared.count; i++)
		if (path_within(shared.items[i], dir))
			return true;
	for (size_t i = 0; i < rules->count; i++)
		if (path_within(rules->items[i].path, dir))
			return true;
	return path_within(place_home(), dir);
}

/* The least that has to be writable. It ends in "/" if it must be a directory.
 */
static char *
wanted_for_write(const struct confinement *confinement, const char *path,
                 bool directory)
{
	const struct path_rule *rule =
		path_rules_find(&confinement->rules, path);
	auto_free char *wanted = xstrdup(path);
	struct stat stat;

	if (rule->topic != TOPIC_SYSTEM && rule->form == FORM_HOST &&
	    strcmp(rule->path, "/run") != 0 && strcmp(rule->path, "/dev") != 0)
		return xstrdup(rule->path);
	for (;; directory = true) {
		auto_free char *copy = xstrdup(wanted);
		const char *parent = dirname(copy);
		bool there = lstat(wanted, &stat) == 0;
		bool suffixed =
			strchr(strrchr(wanted, '/') + (wanted[1] != '\0'),
		               '.') != NULL &&
			strrchr(wanted, '.')[-1] != '/';

		if (access(parent, F_OK) < 0 &&
		    !is_broad(confinement, parent)) {
			wanted[strlen(parent)] = '\0';
			continue;
		}
		if (there ? S_ISDIR(stat.st_mode) : directory)
			return xasprintf("%s%s", wanted,
			                 !there && suffixed ? "/" : "");
		/* Programs make lock files and drafts beside their files. */
		return xstrdup(is_broad(confinement, parent) ? wanted : parent);
	}
}

/* Whether the user could write it outside. */
static bool
is_writable(const char *path)
{
	auto_free char *walk = xstrdup(path);

	for (char *at = walk;; at = dirname(at))
		if (access(at, W_OK) == 0 || errno != ENOENT)
			return access(at, W_OK) == 0;
}

/* What the command must have tried, for the sandbox to be the cause. */
static bool
find_use(const struct confinement *confinement, const struct refusal_clue *clue,
         const char *path, enum confine_use *use)
{
	const struct path_rule *rule =
		path_rules_find(&confinement->rules, path);
	bool mounted = confinement->layers->bubblewrap != NULL;
	struct stat stat;
	bool there = lstat(path, &stat) == 0;

	/* Landlock denies where a mount is read-only, or busy. */
	bool written = clue->kind == REFUSAL_DENIED &&
	               (!mounted || rule->topic != TOPIC_SYSTEM);

	*use = USE_WRITE;
	/* Node's recursive mkdir reports ENOENT for EROFS. */
	if (clue->kind == REFUSAL_READ_ONLY || (clue->of_directory && !there) ||
	    (there && S_ISCHR(stat.st_mode)))
		written = true;
	else if (there && S_ISSOCK(stat.st_mode))
		*use = USE_CONNECT;
	else if (there && path_rule_on_host(rule) == GRANT_HIDDEN)
		*use = USE_READ;
	if (*use == USE_WRITE && !written)
		return false;
	if (rule->form == FORM_PRIVATE && (*use == USE_WRITE || !there))
		return false;
	/* Without mounts, nothing in the project is withheld. */
	if (!mounted && path_within(path, confinement->root))
		return false;
	return path_rule_fault(rule, *use) != NULL &&
	       (*use == USE_READ ? access(path, R_OK) == 0 : is_writable(path));
}

/* Without mounts, a cache that holds a protected file can get no new entry. */
static bool
explain_new_entry(const struct confinement *confinement,
                  const struct refusal_clue *clue, const char *path,
                  struct buf *out)
{
	const struct path_rule *rule =
		path_rules_find(&confinement->rules, path);
	auto_free char *entry = xstrndup(
		path,
		(size_t)(strchrnul(path + strlen(rule->path) +
	                                   (strcmp(path, rule->path) != 0),
	                           '/') -
	                 path));
	auto_buf struct buf value = {0};

	if (confinement->layers->bubblewrap != NULL ||
	    clue->kind != REFUSAL_DENIED || rule->topic != TOPIC_CACHE ||
	    access(entry, F_OK) == 0 || !is_writable(entry))
		return false;
	buf_puts(&value, "{write: [");
	place_write(&value, confinement->root, entry);
	buf_puts(&value, "]}");
	return blame(confinement,
	             "cannot let it add to that cache without bubblewrap",
	             buf_string(&value), out);
}

static bool
explain_path(const struct confinement *confinement,
             const struct refusal_clue *clue, const char *named,
             struct buf *out)
{
	auto_free char *path = sandbox_key_path(confinement->dir, named);
	enum confine_use use;

	if (path == NULL)
		return false;
	if (!find_use(confinement, clue, path, &use))
		return explain_new_entry(confinement, clue, path, out);

	const struct path_rule *rule =
		path_rules_find(&confinement->rules, path);
	bool store = use == USE_READ &&
	             (rule->topic == TOPIC_CREDENTIALS ||
	              rule->topic == TOPIC_ATLAS) &&
	             rule->form == FORM_HOST;
	auto_free char *wanted =
		use == USE_WRITE ? wanted_for_write(confinement, path,
	                                            clue->of_directory != 0)
				 : xstrdup(store ? rule->path : path);

	confinement_explain(confinement, use, path, wanted, out);
	return true;
}

static bool
explain(const struct confinement *confinement, const struct refusal_clue *clue,
        struct buf *out)
{
	auto_free char *path = xstrndup(clue->path, sizeof(clue->path));

	for (const char *c = path; *c != '\0'; c++)
		if ((unsigned char)*c < ' ' || *c == '\x7f')
			return false;
	switch ((enum refusal_kind)clue->kind) {
	case REFUSAL_NONE:
		break;
	case REFUSAL_READ_ONLY:
	case REFUSAL_DENIED:
	case REFUSAL_MISSING:
	case REFUSAL_CREDENTIALS:
		return path[0] != '\0' &&
		       explain_path(confinement, clue, path, out);
	case REFUSAL_PRIVILEGE:
		return blame(confinement,
		             "does not let a program gain privileges", "false",
		             out);
	case REFUSAL_DOCKER:
		return withholds(confinement, USE_CONNECT,
		                 needs_docker_socket()) &&
		       blame_like(confinement, "hides Docker", "docker", out);
	case REFUSAL_SSH:
		return (withholds(confinement, USE_READ, "~/.ssh") ||
		        withholds(confinement, USE_CONNECT,
		                  "$SSH_AUTH_SOCK")) &&
		       blame_like(confinement, "hides ssh's keys and agent",
		                  "ssh", out);
	case REFUSAL_DISPLAY:
		return (getenv("DISPLAY") != NULL ||
		        getenv("WAYLAND_DISPLAY") != NULL) &&
		       blame(confinement, "hides the display", "false", out);
	}
	return false;
}

bool
refusal_explain(const struct confinement *confinement,
                const struct refusal_clues *clues, struct buf *out)
{
	bool read_only = false;

	if (confinement->mode == SANDBOX_OFF ||
	    confinement->layers->layers == LAYERS_NONE)
		return false;
	for (uint32_t back = 0;
	     back < clues->count && back < ARRAY_LEN(clues->ring); back++) {
		const struct refusal_clue *clue =
			&clues->ring[(clues->count - 1 - back) %
		                     ARRAY_LEN(clues->ring)];

		if (clues->lines - clue->line > RECENT_LINES)
			break;
		if (explain(confinement, clue, out))
			return true;
		read_only |= clue->kind == REFUSAL_READ_ONLY &&
		             clue->path[0] == '\0';
	}
	return read_only && confinement->layers->bubblewrap != NULL &&
	       blame(confinement,
	             "is the likely cause, as it lets little outside the "
	             "project be written",
	             "{write: [PATH]}", out);
}
