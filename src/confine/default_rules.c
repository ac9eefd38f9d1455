/*
 * From the tables and a subject's keys to its rules.
 *
 * An earlier command may have planted a link wherever it could write. So a path
 * in such a place is never followed in order to grant more, only to grant less.
 * The paths of atlas.yaml are the exception, and approval covers where they
 * lead.
 */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/config/compose_files.h"
#include "atlas/project/names.h"
#include "confine/confinement.h"
#include "confine/path_table.h"
#include "confine/places.h"
#include "confine/private_dirs.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

#define SETTINGS_MAX_BYTES (256 << 10)

struct rule_builder {
	struct confinement *confinement;
	struct path_rules *rules;
	const struct confine_subject *subject; /* or NULL */
	const char *command;
	const char *workspace;
	struct arena *arena;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define TEXT_FOREACH(text, list)                               \
	for (struct text_list left_ = (list); left_.count > 0; \
	     left_.items++, left_.count--)                     \
		for (const char *text = left_.items[0]; text; text = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool
exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool
is_mounted(const struct rule_builder *b)
{
	return b->confinement->layers->bubblewrap != NULL;
}

static enum path_grant
grant_at(const struct rule_builder *b, const char *path)
{
	return path_rule_on_host(path_rules_find(b->rules, path));
}

static void
set(struct rule_builder *b, const char *path, enum path_grant grant,
    enum path_topic topic)
{
	path_rules_set(b->rules, (struct path_rule){.path = path,
	                                            .grant = grant,
	                                            .topic = topic});
}

static const char *
resolved(struct rule_builder *b, const char *base, const char *path)
{
	auto_free char *real = path_resolve(base, path);

	return arena_text(&b->arena, span_of(real));
}

/* Lets a path be reached that lies in a hidden directory, or leads to one. */
static void
expose(struct rule_builder *b, const char *path, enum path_grant grant,
       enum path_topic topic)
{
	const char *real = resolved(b, "/", path);
	bool linked = strcmp(real, path) != 0;
	char target[PATH_MAX];

	if (linked && path_rules_pass_writable(b->rules, path))
		return;
	for (const char *end = path; linked && is_mounted(b) && *end != '\0';) {
		end = strchrnul(end + 1, '/');

		const char *link =
			arena_text(&b->arena, span_between(path, end));
		const struct path_rule *rule = path_rules_find(b->rules, link);
		ssize_t len = readlink(link, target, sizeof(target) - 1);

		if (len > 0 && rule->grant == GRANT_HIDDEN)
			path_rules_set(
				b->rules,
				(struct path_rule){
					.path = link,
					.grant = GRANT_READ,
					.topic = topic,
					.form = FORM_LINK,
					.detail = arena_text(
						&b->arena,
						(struct span){target,
			                                      (size_t)len})});
		linked = len <= 0;
	}
	if (grant_at(b, real) < grant)
		set(b, real, grant, topic);
}

static bool
has_word(const char *text, struct span word)
{
	static const char edges[] = " \t\n;&|()/'\"";

	for (const char *at = text;
	     (at = memmem(at, strlen(at), word.data, word.len)) != NULL; at++)
		if ((at == text || strchr(edges, at[-1]) != NULL) &&
		    strchr(edges, at[word.len]) != NULL)
			return true;
	return false;
}

/* signs is a list of programs, and of files that their projects have. */
static bool
project_uses(struct rule_builder *b, const char *signs)
{
	const char *dirs[] = {b->confinement->dir, b->confinement->root,
	                      b->workspace};

	for (struct span sign, rest = span_of(signs);
	     span_split(&rest, ' ', &sign);) {
		if (has_word(b->command, sign))
			return true;
		for (size_t i = 0; i < ARRAY_LEN(dirs); i++)
			if ((i == 0 || strcmp(dirs[i], dirs[i - 1]) != 0) &&
			    exists(arena_printf(&b->arena, "%s/%.*s", dirs[i],
			                        SPAN_ARGS(sign))))
				return true;
	}
	return signs[0] == '\0';
}

static void
make_directory(struct rule_builder *b, const char *path)
{
	auto_error struct error ignored = {0};

	make_parents(arena_printf(&b->arena, "%s/", path), 0755, &ignored);
}

static void
add_granted(struct rule_builder *b, const struct granted_row *row)
{
	bool first = true;

	TEXT_FOREACH(path, places_of(row->paths, &b->arena)) {
		if (first && row->made_for != NULL && b->command[0] != '\0' &&
		    !exists(path) &&
		    (!is_mounted(b) || grant_at(b, path) < GRANT_WRITE) &&
		    project_uses(b, row->made_for))
			make_directory(b, path);
		first = false;
		if (row->built_in && is_mounted(b))
			path_rules_set(
				b->rules,
				(struct path_rule){.path = path,
			                           .grant = row->grant,
			                           .topic = row->topic,
			                           .form = FORM_BUILT_IN});
		else if (exists(path))
			expose(b, path, row->grant, row->topic);
	}
}

static void
add_private(struct rule_builder *b, const struct private_row *row)
{
	struct confinement *confinement = b->confinement;
	bool is_tmp = row == private_rows;
	auto_error struct error err = {0};

	TEXT_FOREACH(given, places_of(row->paths, &b->arena)) {
		if (row->made_for != NULL && b->command[0] != '\0' &&
		    !exists(given) && project_uses(b, row->made_for))
			make_directory(b, given);

		const char *path = resolved(b, "/", given);

		if (!exists(path) ||
		    (strcmp(path, given) != 0 &&
		     path_rules_pass_writable(b->rules, given)))
			continue;
		if (!is_mounted(b))
			set(b, path, row->otherwise,
			    row->otherwise == GRANT_READ ? TOPIC_SYSTEM
			                                 : row->topic);
		if (b->subject == NULL || (!is_mounted(b) && !is_tmp))
			continue;

		/* Shared memory is to stay in memory. */
		auto_free char *own = private_dir_make(
			path_within(path, "/dev") ? path : "/tmp",
			confinement->root, row->name, &err);
		if (own == NULL)
			confinement->objection =
				arena_text(&b->rules->arena, span_of(err.text));
		else if (is_mounted(b))
			path_rules_set(b->rules,
			               (struct path_rule){.path = path,
			                                  .grant = GRANT_WRITE,
			                                  .topic = row->topic,
			                                  .form = FORM_PRIVATE,
			                                  .detail = own});
		else
			set(b, own, GRANT_WRITE, row->topic);
		if (is_tmp && own != NULL)
			confinement->temporary =
				arena_text(&b->rules->arena,
			                   span_of(is_mounted(b) ? path : own));
	}
}

/* Takes rights away, unless atlas.yaml has given them for this very path. */
static void
restrict_to(struct rule_builder *b, struct path_rule rule)
{
	const struct path_rule *old = path_rules_find(b->rules, rule.path);
	bool same = strcmp(old->path, rule.path) == 0;

	if (same &&
	    (old->topic == TOPIC_CONFIGURED || old->topic == TOPIC_PROJECT ||
	     old->form != FORM_HOST || old == b->rules->items))
		return;
	if (rule.grant == GRANT_HIDDEN || path_rule_on_host(old) == GRANT_WRITE)
		path_rules_set(b->rules, rule);
}

static void
protect(struct rule_builder *b, const char *base, const char *name)
{
	const char *path =
		name[0] == '/' ? name
			       : arena_printf(&b->arena, "%s/%s", base, name);

	if (exists(path))
		restrict_to(b,
		            (struct path_rule){.path = resolved(b, "/", path),
		                               .grant = GRANT_READ,
		                               .topic = TOPIC_RUNS_OUTSIDE});
}

static bool
read_settings(const char *path, struct buf *text)
{
	auto_close int fd =
		open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return fd >= 0 && io_read_all(fd, SETTINGS_MAX_BYTES, text);
}

/*
 * A rule for a missing file serves only to have Landlock grant the directories
 * above it entry by entry. One such rule will do for a directory.
 */
static bool
is_covered(struct rule_builder *b, const char *missing)
{
	char *dir = dirname(arena_text(&b->arena, span_of(missing)));

	for (;; dir = dirname(dir)) {
		for (size_t i = 0; i < b->rules->count; i++)
			if (b->rules->items[i].grant == GRANT_HIDDEN &&
			    path_within(b->rules->items[i].path, dir))
				return true;
		if (exists(dir))
			return false;
	}
}

static void
hide(struct rule_builder *b, const struct hidden_row *row, const char *given)
{
	auto_buf struct buf text = {0};
	bool there = exists(given);
	const char *path = there ? resolved(b, "/", given) : given;

	if ((there || !is_covered(b, path)) &&
	    !path_within(place_home(), path) &&
	    !(there && row->shown_if != TEST_NONE &&
	      read_settings(path, &text) &&
	      settings_are_plain(row->shown_if, buf_span(&text))))
		restrict_to(b, (struct path_rule){.path = path,
		                                  .topic = row->topic,
		                                  .detail = row->empty});
}

static void
add_hidden(struct rule_builder *b, const struct hidden_row *row)
{
	const char *home = place_home(), *login = place_login_home();

	if (row->topic == TOPIC_REGISTRY && b->confinement->is_setup)
		return;
	TEXT_FOREACH(path, places_of(row->paths, &b->arena)) {
		hide(b, row, path);
		/* ssh and Java go by the account's home, whatever HOME says. */
		if (login != NULL && path_within(path, home))
			hide(b, row,
			     arena_printf(&b->arena, "%s%s", login,
			                  path + strlen(home)));
	}
}

/* Git enters submodules, and obeys the configuration that it finds there. */
static void
protect_submodules(struct rule_builder *b)
{
	auto_buf struct buf text = {0};
	struct span line, key;

	read_settings(arena_printf(&b->arena, "%s/.gitmodules", b->workspace),
	              &text);
	for (struct span rest = buf_span(&text);
	     span_split(&rest, '\n', &line);)
		if (span_split(&line, '=', &key) &&
		    span_is(span_trim(key), "path"))
			protect(b, b->workspace,
			        arena_printf(&b->arena, "%.*s/.git",
			                     SPAN_ARGS(span_trim(line))));
}

static void
protect_project(struct rule_builder *b)
{
	const struct confine_subject *subject = b->subject;
	const char *root = b->confinement->root;

	TEXT_FOREACH(name, places_of(protected_in_project, &b->arena)) {
		for (char *dir = arena_text(&b->arena, span_of(root));;
		     dir = dirname(dir)) {
			protect(b, dir, name);
			if (strcmp(dir, b->workspace) == 0)
				break;
		}
		if (!path_within(root, b->confinement->dir))
			protect(b, b->confinement->dir, name);
	}
	protect_submodules(b);
	protect(b, "/", "/proc/self/exe");
	if (subject == NULL || subject->config->infra == NULL)
		return;

	auto_compose_files struct compose_files files = compose_files_find(
		subject->project->fd, subject->config->infra);
	TEXT_FOREACH(name, files.trusted)
		protect(b, root, name);
}

/* The user's tools must be found, and must stay as they are. */
static void
add_search_path(struct rule_builder *b)
{
	const char *list = getenv("PATH");

	for (struct span entry, rest = span_of(list != NULL ? list : "");
	     span_split(&rest, ':', &entry);) {
		const char *dir = arena_text(&b->arena, entry);

		if (dir[0] != '/' || !exists(dir))
			continue;

		const struct path_rule *rule = path_rules_find(b->rules, dir);
		if (rule->topic == TOPIC_CACHE)
			protect(b, "/", dir);
		else if (rule->grant == GRANT_HIDDEN &&
		         strcmp(rule->path, dir) != 0)
			expose(b, dir, GRANT_READ, TOPIC_SYSTEM);
	}
}

/* Shows, read-only, each entry of the real /tmp that the text names. */
static void
show_from_tmp(struct rule_builder *b, const char *text)
{
	for (const char *at = text; (at = strstr(at, "/tmp/")) != NULL; at++) {
		size_t len = strlen("/tmp/") + strcspn(at + strlen("/tmp/"),
		                                       "/:;,&|<>()'\" \t\n");
		const char *path =
			arena_text(&b->arena, (struct span){at, len});
		struct stat stat;

		if (strcmp(path_rules_find(b->rules, path)->path, "/tmp") ==
		            0 &&
		    strspn(at + strlen("/tmp/"), ".") < len - strlen("/tmp/") &&
		    lstat(path, &stat) == 0 &&
		    (S_ISDIR(stat.st_mode) || S_ISREG(stat.st_mode)))
			set(b, path, GRANT_READ, TOPIC_SYSTEM);
	}
}

static void
show_link_targets(struct rule_builder *b, const char *path)
{
	auto_dir DIR *dir = opendir(path);

	DIR_FOREACH(entry, dir)
		if (entry->d_type == DT_LNK)
			show_from_tmp(b, resolved(b, path, entry->d_name));
}

/* The stack's own /tmp must not cover a project, a home or a tool in there. */
static void
show_named_in_tmp(struct rule_builder *b)
{
	const struct service_config *service = b->subject->service;
	auto_buf struct buf git = {0};

	if (path_rules_find(b->rules, "/tmp")->form != FORM_PRIVATE)
		return;
	show_from_tmp(b, b->workspace);
	show_from_tmp(b, b->confinement->dir);
	show_from_tmp(b, place_home());
	show_from_tmp(b, b->command);
	show_link_targets(b, b->confinement->dir);
	for (char **entry = environ; *entry != NULL; entry++)
		if (!span_starts(span_of(*entry), "TMPDIR=") &&
		    !span_starts(span_of(*entry), "OLDPWD="))
			show_from_tmp(b, *entry);
	for (size_t i = 0; service != NULL && i < service->env.count; i++)
		show_from_tmp(b, service->env.items[i].value);
	if (read_settings(arena_printf(&b->arena, "%s/.git", b->workspace),
	                  &git))
		show_from_tmp(b, buf_string(&git));
}

/* A path to write to has to exist. One with a suffix is taken for a file. */
static void
make_writable(struct rule_builder *b, const char *path, const char *written)
{
	auto_error struct error ignored = {0};
	const char *name = strrchr(path, '/') + 1;

	if (exists(path) || b->command[0] == '\0' ||
	    path_within(path, "/dev") || path_within(path, b->workspace))
		return;
	if (strchr(name + 1, '.') == NULL || span_ends(span_of(written), "/"))
		make_directory(b, path);
	else if (make_parents(path, 0755, &ignored))
		mknod(path, S_IFREG | 0600, 0);
}

static void
add_configured(struct rule_builder *b, struct text_list list,
               enum path_grant grant, const char *state)
{
	if (grant != GRANT_HIDDEN && b->confinement->mode != SANDBOX_WIDER)
		return;
	TEXT_FOREACH(written, list) {
		auto_free char *path =
			sandbox_key_path(b->confinement->root, written);

		if (path == NULL || path_within(path, state))
			continue;
		if (grant == GRANT_WRITE)
			make_writable(b, path, written);
		if (grant == GRANT_HIDDEN || grant == GRANT_WRITE ||
		    grant_at(b, path) < grant)
			set(b, path, grant, TOPIC_CONFIGURED);
	}
}

/* ssh refuses files of root's, who has no name in a user namespace. */
static void
copy_ssh_settings(struct rule_builder *b)
{
	if (!is_mounted(b) || geteuid() == 0 ||
	    b->confinement->mode != SANDBOX_WIDER)
		return;
	TEXT_FOREACH(path,
	             places_of("/etc/ssh/ssh_config.d/*.conf "
	                       "/etc/crypto-policies/back-ends/openssh.config",
	                       &b->arena)) {
		auto_buf struct buf text = {0};

		if (read_settings(path, &text))
			path_rules_set(b->rules,
			               (struct path_rule){
					       .path = resolved(b, "/", path),
					       .grant = GRANT_READ,
					       .topic = TOPIC_SYSTEM,
					       .form = FORM_TEXT,
					       .detail = buf_string(&text)});
	}
}

static void
add_system(struct rule_builder *b)
{
	auto_free char *resolver = realpath("/etc/resolv.conf", NULL);

	set(b, "/", GRANT_READ, TOPIC_SYSTEM);
	set(b, "/dev", GRANT_HIDDEN, TOPIC_DEVICE);
	set(b, "/run", GRANT_HIDDEN, TOPIC_SOCKET);
	/* Threads name themselves there. Root could also set sysctls. */
	if (geteuid() != 0)
		set(b, "/proc", GRANT_WRITE, TOPIC_DEVICE);
	if (resolver != NULL && grant_at(b, resolver) == GRANT_HIDDEN)
		set(b,
		    strchr(resolver + strlen("/run/"), '/') ? dirname(resolver)
		                                            : resolver,
		    GRANT_READ, TOPIC_SYSTEM);
}

/* Whoever could write the state directory could approve anything. */
static void
hide_own_files(struct rule_builder *b, const char *state)
{
	auto_free char *stacks = private_dirs_top("/tmp");

	if (grant_at(b, state) == GRANT_WRITE && b->command[0] != '\0') {
		auto_error struct error ignored = {0};

		make_parents(arena_printf(&b->arena, "%s/", state), 0700,
		             &ignored);
	}
	set(b, state, GRANT_HIDDEN, TOPIC_ATLAS);
	set(b, stacks, GRANT_HIDDEN, TOPIC_ATLAS);
	restrict_to(b,
	            (struct path_rule){.path = resolved(b, b->confinement->root,
	                                                NAME_LOGS),
	                               .topic = TOPIC_ATLAS});
}

void
confinement_build(struct confinement *confinement,
                  const struct confine_subject *subject, const char *command)
{
	auto_free char *workspace = place_workspace(confinement->root);
	auto_free char *given_state = state_path("");
	struct rule_builder builder = {.confinement = confinement,
	                               .rules = &confinement->rules,
	                               .subject = subject,
	                               .command =
	                                       command != NULL ? command : "",
	                               .workspace = workspace},
			    *b = &builder;
	const char *state = resolved(b, "/", given_state);
	struct sandbox_keys keys = subject != NULL ? sandbox_keys_of(subject)
	                                           : (struct sandbox_keys){0};
	const struct sandbox_config *level,
		*end = keys.levels + ARRAY_LEN(keys.levels);

	add_system(b);
	add_private(b, private_rows);
	set(b, workspace, GRANT_WRITE, TOPIC_PROJECT);
	for (const struct granted_row *row = granted_rows; row->paths; row++)
		add_granted(b, row);
	for (const struct private_row *row = private_rows + 1; row->paths;
	     row++)
		add_private(b, row);
	for (level = keys.levels; level < end; level++)
		add_configured(b, level->write, GRANT_WRITE, state);

	protect_project(b);
	TEXT_FOREACH(path, places_of(protected_in_home, &b->arena))
		protect(b, "/", path);
	for (const struct hidden_row *row = hidden_rows; row->paths; row++)
		add_hidden(b, row);
	hide_own_files(b, state);
	add_search_path(b);
	if (subject != NULL)
		show_named_in_tmp(b);

	for (level = keys.levels; level < end; level++) {
		add_configured(b, level->read, GRANT_READ, state);
		add_configured(b, level->sockets, GRANT_CONNECT, state);
	}
	for (level = keys.levels; level < end; level++)
		add_configured(b, level->hide, GRANT_HIDDEN, state);
	copy_ssh_settings(b);
	confinement->uses_pnpm =
		project_uses(b, "pnpm pnpm-lock.yaml pnpm-workspace.yaml");
	path_rules_sort(b->rules);
	arena_free(&b->arena);
}
