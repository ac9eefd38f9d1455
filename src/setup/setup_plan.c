#include "atlas/setup/setup_plan.h"
#include "atlas/base/alloc.h"
#include "atlas/base/json.h"
#include "atlas/base/path.h"
#include "atlas/project/owner_trust.h"
#include "atlas/project/project.h"
#include "setup/setup_program.h"

#define RUN_LIMIT_S 60

void
plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		buf_free(&plan->changes[i].shown);
		buf_free(&plan->changes[i].text);
		settings_free(&plan->changes[i].file);
	}
	free(plan->changes);
	free(plan->trusted);
}

struct setup_change *
plan_add(struct plan *plan, enum change_kind kind, const char *path)
{
	struct setup_change *change = array_push(plan->changes, plan->count);

	change->kind = kind;
	change->file.path = path != NULL ? xstrdup(path) : NULL;
	return change;
}

static enum finding
finding_of(const struct server_entry *entry)
{
	auto_free char *command =
		xstrndup(entry->command.data, entry->command.len);

	if (!entry->present)
		return FOUND_NOTHING;
	if (entry->plain && program_is_self(command))
		return FOUND_CURRENT;
	return server_entry_is_ours(entry) ? FOUND_STALE : FOUND_FOREIGN;
}

/* The entry as it would be in a file of its own. */
static void
show_entry(struct buf *out, const struct entry_format *format,
           const char *command)
{
	auto_buf struct buf text = {0};

	format->put(format, SPAN(""), command, &text);
	for (struct span rest = buf_span(&text), line;
	     span_split(&rest, '\n', &line);)
		buf_printf(out, "\n    %.*s", SPAN_ARGS(line));
}

static void
install(struct setup_change *change, const struct entry_format *format,
        const struct server_entry *entry)
{
	auto_free char *command = program_self();
	auto_buf struct buf literal = {0};
	const struct settings *file = &change->file;

	if (server_entry_is_ours(entry) && entry->command_literal.len > 0) {
		json_write_string(&literal, span_of(command));
		text_splice(&change->text, buf_span(&file->text),
		            entry->command_literal, buf_span(&literal));
		buf_printf(&change->shown,
		           "set the command of '" ENTRY_NAME "' in %s to %s",
		           file->path, buf_string(&literal));
		return;
	}
	format->put(format, buf_span(&file->text), command, &change->text);
	buf_printf(&change->shown, "%s %s:",
	           entry->present         ? "replace '" ENTRY_NAME "' in"
	           : file->target != NULL ? "add to"
	                                  : "create",
	           file->path);
	show_entry(&change->shown, format, command);
}

static void
uninstall(struct setup_change *change, const struct entry_format *format)
{
	const struct settings *file = &change->file;

	if (!format->drop(format, buf_span(&file->text), &change->text) &&
	    !file->linked)
		change->kind = CHANGE_REMOVE;
	buf_printf(&change->shown, "remove %s%s",
	           change->kind == CHANGE_REMOVE ? ""
	                                         : "'" ENTRY_NAME "' from ",
	           file->path);
}

/* Reads the new text back, in case the file had a form that misled the edit. */
static bool
verify(const struct plan *plan, const struct setup_change *change,
       const struct entry_format *format, struct error *err)
{
	auto_entry struct server_entry entry = {0};

	if (format->find(format, buf_span(&change->text), &entry, err) &&
	    finding_of(&entry) ==
	            (plan->uninstall ? FOUND_NOTHING : FOUND_CURRENT))
		return true;
	return error_set(err,
	                 "%s: cannot make the change safely; edit it by hand",
	                 change->file.path);
}

bool
plan_entry(struct plan *plan, const char *path,
           const struct entry_format *format, struct error *err)
{
	auto_settings struct settings file = {0};
	auto_entry struct server_entry entry = {0};

	if (!settings_read(&file, path, err))
		return false;
	if (!format->find(format, buf_span(&file.text), &entry, err))
		return error_set(err, "%s: %s", path, err->text);
	plan->found = finding_of(&entry);
	if (plan->found == (plan->uninstall ? FOUND_NOTHING : FOUND_CURRENT))
		return true;
	if (plan->found == FOUND_FOREIGN && !plan->force)
		return error_set(
			err,
			"%s has an entry '" ENTRY_NAME "' that " PROGRAM
			" setup did not write; --force %s it",
			path, plan->uninstall ? "removes" : "replaces");

	struct setup_change *change = plan_add(plan, CHANGE_WRITE, NULL);
	change->file = file;
	file = (struct settings){0};
	if (plan->uninstall)
		uninstall(change, format);
	else
		install(change, format, &entry);
	return verify(plan, change, format, err);
}

bool
plan_trust(struct plan *plan, struct error *err)
{
	auto_error struct error refusal = {0};
	auto_project struct project *project = project_find(NULL, &refusal);
	const char *dir = refusal.subject;
	struct stat checkout;

	if (refusal.kind != ERROR_FOREIGN || geteuid() != 0 ||
	    plan->uninstall || stat(dir, &checkout) < 0 || checkout.st_uid == 0)
		return true;

	auto_free char *path = state_path(TRUST_FILE);
	struct setup_change *change = plan_add(plan, CHANGE_WRITE, NULL);

	change->private = true;
	if (!settings_read(&change->file, path, err))
		return false;
	trust_add(buf_span(&change->file.text), dir, checkout.st_uid,
	          &change->text);
	buf_printf(&change->shown,
	           "trust the project in %s, which belongs to user %u", dir,
	           (unsigned)checkout.st_uid);
	plan->trusted = xstrdup(dir);
	return true;
}

bool
change_apply(const struct plan *plan, const struct setup_change *change,
             struct error *err)
{
	auto_buf struct buf output = {0};

	switch (change->kind) {
	case CHANGE_WRITE:
		return settings_write(&change->file, buf_span(&change->text),
		                      plan->shared && !change->private, err);
	case CHANGE_REMOVE:
		return settings_remove(&change->file, err);
	case CHANGE_REMOVE_DIR:
		return rmdir(change->file.path) == 0 || errno == ENOTEMPTY ||
		       error_sys(err, "cannot remove %s", change->file.path);
	case CHANGE_RUN:
		break;
	}
	return program_run(change->argv, RUN_LIMIT_S, &output, err);
}
