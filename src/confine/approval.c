#include "atlas/confine/approval.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/base/sha256.h"
#include "atlas/config/compose_files.h"
#include "atlas/config/import.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/project/names.h"
#include "confine/confinement.h"
#include "confine/places.h"

#include <fcntl.h>
#include <stdio.h>

/* The folders in the state directory. Each has a file for a project. */
#define ALLOWED "allowed"
#define ABSENT "absent"

#define RECORD_MAX_BYTES (4 << 20)

/* One part of what is approved: exactly, and as a person is shown it. */
struct approval_part {
	struct buf exact;
	struct buf *shown; /* or NULL */
};

static void
show(struct approval_part *part, const char *key, const char *value)
{
	for (struct span line, rest = span_of(value);
	     part->shown != NULL && span_split(&rest, '\n', &line); key = "|")
		buf_printf(part->shown, "    %-13s %.*s\n", key,
		           SPAN_ARGS(line));
}

static void
cover(struct approval_part *part, const char *key, const char *value)
{
	buf_printf(&part->exact, "%s%c%s%c", key, '\0', value, '\0');
}

static void
add(struct approval_part *part, const char *key, const char *value)
{
	if (value == NULL)
		return;
	cover(part, key, value);
	show(part, key, value);
}

/*
 * A link may be pointed elsewhere, so where a path leads counts too. Not so
 * after a variable, which is the user's and may differ from login to login.
 */
static void
add_paths(struct approval_part *part, const char *key, struct text_list paths,
          const char *root)
{
	for (size_t i = 0; i < paths.count; i++) {
		const char *written = paths.items[i];
		auto_free char *real = sandbox_key_path(root, written);
		auto_buf struct buf text = {0};

		buf_puts(&text, written);
		if (real != NULL &&
		    (written[0] != '$' || strchr(written, '/') != NULL) &&
		    strcmp(real, written) != 0 && strcmp(key, "hide") != 0)
			buf_printf(&text, " (%s)", real);
		add(part, key, buf_string(&text));
	}
}

static void
add_rights(struct approval_part *part, const struct confine_subject *subject)
{
	struct sandbox_keys keys = sandbox_keys_of(subject);
	const char *root = subject->project->root;

	if (keys.off)
		add(part, "sandbox", "false: it can do all that you can");
	for (size_t i = 0; !keys.off && i < ARRAY_LEN(keys.levels); i++) {
		add_paths(part, "read", keys.levels[i].read, root);
		add_paths(part, "write", keys.levels[i].write, root);
		add_paths(part, "sockets", keys.levels[i].sockets, root);
		add_paths(part, "hide", keys.levels[i].hide, root);
	}
}

static void
add_commands(struct approval_part *part, const struct confine_subject *subject)
{
	const struct service_config *service = subject->service;
	const char *setup = subject->config->pre_command;

	if (service != NULL) {
		add(part, "command", service->command);
		add(part, "dir", service->dir);
		add(part, "ready",
		    service->ready != NULL ? service->ready->command : NULL);
		add(part, "stop_command", service->stop_command);
	} else if (subject->action != NULL) {
		add(part, "command", subject->action->command);
		add(part, "args",
		    subject->action->args ? "any that its caller gives" : NULL);
	} else {
		add(part, "command",
		    setup != NULL ? setup
		                  : "(the automatic install of packages)");
	}
}

/* Variables such as NODE_OPTIONS and LD_PRELOAD decide what runs. */
static void
add_variables(struct approval_part *part, const struct confine_subject *subject)
{
	const struct service_config *service = subject->service;
	const struct dotenv *files = subject->env_files;
	auto_buf struct buf names = {0};

	for (size_t i = 0; service != NULL && i < service->env.count; i++) {
		struct variable variable = service->env.items[i];
		auto_free char *text =
			xasprintf("%s=%s", variable.name, variable.value);
		auto_buf struct buf masked = {0};

		cover(part, "env", text);
		mask_text(&masked, span_of(text));
		show(part, "env", buf_string(&masked));
	}
	for (size_t i = 0; files != NULL && i < files->count; i++) {
		const struct dotenv_entry *entry = &files->entries[i];

		cover(part, entry->literal ? "literal" : "file", entry->name);
		cover(part, "", entry->value);
		buf_join(&names, " ", entry->name);
	}
	show(part, "env_files set", buf_string(&names));
}

static const struct {
	const char *name;
	void (*add)(struct approval_part *part,
	            const struct confine_subject *subject);
} parts[] = {
	{"rights", add_rights},
	{"command", add_commands},
	{"environment", add_variables},
};

static json_t *
digests_of(const struct confine_subject *subject, struct buf *shown)
{
	json_t *digests = json_object();

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		struct approval_part part = {.shown = shown};

		parts[i].add(&part, subject);
		json_object_set_new(
			digests, parts[i].name,
			json_string(sha256_hex(buf_span(&part.exact)).text));
		buf_free(&part.exact);
	}
	return digests;
}

static char *
record_path(const struct project *project, const char *kind)
{
	auto_free char *name = xasprintf(
		"%s/%s.json", kind, sha256_hex(span_of(project->root)).text);

	return state_path(name);
}

/* Empty if there is none, or if it cannot be read. */
static struct buf
record_text(const struct project *project, const char *kind)
{
	auto_free char *path = record_path(project, kind);
	auto_close int fd =
		open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct buf text = {0};

	if (fd < 0 || !io_read_all(fd, RECORD_MAX_BYTES, &text))
		text.len = 0;
	return text;
}

static json_t *
read_record(const struct project *project, const char *kind)
{
	auto_buf struct buf text = record_text(project, kind);

	return json_loadb(buf_span(&text).data, text.len, 0, NULL);
}

/*
 * Each start asks, and the record has every service, so the same text is parsed
 * only once. The result lasts until the next call.
 */
static json_t *
approved_subjects(const struct project *project)
{
	static struct buf parsed;
	static json_t *record;
	auto_buf struct buf text = record_text(project, ALLOWED);

	if (text.len != parsed.len ||
	    memcmp(buf_span(&text).data, buf_span(&parsed).data, text.len) !=
	            0) {
		json_decref(record);
		record = json_loadb(buf_span(&text).data, text.len, 0, NULL);
		parsed.len = 0;
		buf_add(&parsed, buf_span(&text));
	}
	return json_object_get(record, "approved");
}

static bool
write_record(const struct project *project, const char *kind,
             const json_t *record, struct error *err)
{
	auto_free char *path = record_path(project, kind);
	auto_free char *draft = xasprintf("%s.XXXXXX", path);

	if (!make_parents(path, 0700, err))
		return false;

	auto_close int fd = mkostemp(draft, O_CLOEXEC);
	if (fd >= 0 && json_dumpfd(record, fd, JSON_INDENT(2)) == 0 &&
	    rename(draft, path) == 0)
		return true;
	error_sys(err, "cannot write %s", path);
	unlink(draft);
	return false;
}

/* Those of the files that decide what Compose runs which exist, or do not. */
static json_t *
infra_files(const struct confine_subject *project, bool existing)
{
	const struct infra_config *infra = project->config->infra;
	int root = project->project->fd;
	auto_compose_files struct compose_files files =
		infra != NULL ? compose_files_find(root, infra)
			      : (struct compose_files){0};
	auto_close int local = openat(root, NAME_LOCAL_CONFIG,
	                              O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	json_t *found = json_object();

	if (existing ? local >= 0 && project->config->infra_is_local
	             : local < 0)
		json_object_set_new(found, NAME_LOCAL_CONFIG, json_true());
	if (existing ? infra != NULL && project->config->inferred == NULL
	             : project->config->inferred != NULL)
		json_object_set_new(found, NAME_CONFIG, json_true());
	/* A service can also rewrite one that inference has passed over. */
	for (const char *const *name = import_compose_files;
	     !existing && project->config->inferred != NULL && *name != NULL;
	     name++)
		if (infra == NULL ||
		    strcmp(*name, infra->compose_files.items[0]) != 0)
			json_object_set_new(found, *name, json_true());
	for (size_t i = 0; i < files.trusted.count; i++)
		if ((faccessat(root, files.trusted.items[i], F_OK, 0) == 0) ==
		    existing)
			json_object_set_new(found, files.trusted.items[i],
			                    json_true());
	return found;
}

void
approval_note_absent(const struct confine_subject *project)
{
	json_auto_t *noted = read_record(project->project, ABSENT);
	json_auto_t *absent = infra_files(project, false);
	auto_error struct error ignored = {0};

	json_object_update(absent, noted);
	if (json_object_size(absent) > json_object_size(noted))
		write_record(project->project, ABSENT, absent, &ignored);
}

/* Returns them as keys, and appends their names. */
static json_t *
appeared_files(const struct confine_subject *project, struct buf *names)
{
	json_auto_t *noted = read_record(project->project, ABSENT);
	json_auto_t *existing = infra_files(project, true);
	json_t *appeared = json_object(), *value;
	const char *name;

	json_object_foreach(existing, name, value)
		if (json_object_get(noted, name) != NULL) {
			json_object_set(appeared, name, value);
			buf_join(names, ", ", name);
		}
	return appeared;
}

bool
approval_check_infra(const struct confine_subject *project, struct error *err)
{
	auto_buf struct buf names = {0};

	json_decref(appeared_files(project, &names));
	return names.len == 0 ||
	       error_set(err,
	                 "%s is new since services ran here, and Compose runs "
	                 "outside the sandbox; a person must look at it and "
	                 "run `" PROGRAM " allow`",
	                 buf_string(&names));
}

bool
approval_holds(const struct confine_subject *subject)
{
	json_auto_t *asked = digests_of(subject, NULL);
	auto_free char *name = confine_subject_name(subject);
	json_t *approved = approved_subjects(subject->project), *other;
	const char *key;

	if (!subject->ad_hoc)
		return json_equal(json_object_get(approved, name), asked);
	/* A person has typed its command, so only the rights need approval. */
	json_object_foreach(approved, key, other)
		if (json_equal(json_object_get(other, "rights"),
		               json_object_get(asked, "rights")))
			return true;
	return false;
}

static void
add_subject(struct approval_request *request,
            const struct confine_subject *subject, json_t *approved)
{
	if (!sandbox_keys_of(subject).widen)
		return;

	auto_free char *name = confine_subject_name(subject);
	auto_buf struct buf shown = {0}, changed = {0};
	json_t *asked = digests_of(subject, &shown),
	       *old = json_object_get(approved, name);

	request->count++;
	json_object_set_new(request->digests, name, asked);
	if (json_equal(asked, old))
		return;
	request->pending++;
	for (size_t i = 0; old != NULL && i < ARRAY_LEN(parts); i++)
		if (!json_equal(json_object_get(asked, parts[i].name),
		                json_object_get(old, parts[i].name)))
			buf_join(&changed, ", ", parts[i].name);
	buf_printf(&request->text, "%s%s%s%s\n%s", name,
	           old != NULL ? " (changed since it was approved: " : "",
	           buf_string(&changed), old != NULL ? ")" : "",
	           buf_string(&shown));
}

struct approval_request
approval_request_of(const struct confine_subject *project)
{
	const struct config *config = project->config;
	struct approval_request request = {.digests = json_object()};
	struct confine_subject subject = {.project = project->project,
	                                  .config = config};
	json_t *approved = approved_subjects(project->project);

	/* The setup step is given no env files. */
	if (config->pre_command == NULL || config->pre_command[0] != '\0')
		add_subject(&request, &subject, approved);
	subject.env_files = project->env_files;
	for (size_t i = 0; i < config->service_count; i++) {
		subject.service = &config->services[i];
		if (subject.service->command != NULL ||
		    subject.service->ready != NULL)
			add_subject(&request, &subject, approved);
	}
	subject.service = NULL;
	for (size_t i = 0; i < config->action_count; i++) {
		subject.action = &config->actions[i];
		add_subject(&request, &subject, approved);
	}

	auto_buf struct buf names = {0};
	request.appeared = appeared_files(project, &names);
	request.pending += names.len > 0;
	if (names.len > 0)
		buf_printf(&request.text,
		           "infra, which runs outside the sandbox\n    %-13s "
		           "%s\n    A service could have made this. Read it "
		           "before you agree.\n",
		           "new", buf_string(&names));
	return request;
}

void
approval_request_free(struct approval_request *request)
{
	json_decref(request->digests);
	json_decref(request->appeared);
	buf_free(&request->text);
}

bool
approval_record(const struct project *project,
                const struct approval_request *request, struct error *err)
{
	json_auto_t *record = json_pack(
		"{s:o, s:O*}", "root", json_from_text(project->root),
		"approved", request != NULL ? request->digests : NULL);
	json_auto_t *absent = read_record(project, ABSENT);
	json_t *appeared = request != NULL ? request->appeared : NULL, *value;
	const char *name;

	json_object_foreach(appeared, name, value)
		json_object_del(absent, name);
	return write_record(project, ALLOWED, record, err) &&
	       (json_object_size(appeared) == 0 ||
	        write_record(project, ABSENT, absent, err));
}
