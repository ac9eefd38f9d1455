/* atlas doctor. It changes nothing; each finding says how to fix it. */
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/utf8.h"
#include "atlas/config/config.h"
#include "atlas/config/variables.h"
#include "atlas/confine/approval.h"
#include "atlas/control/control.h"
#include "atlas/engine/engine.h"
#include "atlas/logger/logger.h"
#include "atlas/privsep/sandbox_selftest.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"
#include "atlas/project/wire.h"
#include "atlas/reader/reader.h"
#include "atlas/setup/registration.h"
#include "atlas/status/status.h"
#include "cli/commands.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum severity {
	FINE,
	NOTE,
	FAULT,
};

static size_t faults;

static void report(enum severity severity, const char *fix, const char *format,
                   ...) PRINTF_LIKE(3);

static void
report(enum severity severity, const char *fix, const char *format, ...)
{
	static const char *const marks[] = {
		[FINE] = "ok", [NOTE] = "note", [FAULT] = "FAULT"};
	auto_buf struct buf text = {0}, printable = {0};
	const char *mark = marks[severity];

	buf_add_formatted(&text, format);
	if (fix != NULL)
		buf_printf(&text, "\nto mend: %s", fix);
	utf8_printable(&printable, buf_span(&text));
	for (struct span line, rest = buf_span(&printable);
	     span_split(&rest, '\n', &line); mark = "")
		printf("  %-6s %.*s\n", mark, SPAN_ARGS(line));
	faults += severity == FAULT;
}

static void
check_writers(const struct project *project, const char *name, const char *fix)
{
	struct stat stat;

	if (fstatat(project->fd, name, &stat, 0) == 0 &&
	    (stat.st_mode & S_IWOTH) != 0)
		report(FAULT, fix,
		       "any user can change %s, and so run commands as you",
		       strcmp(name, ".") != 0 ? name
		                              : "the project's directory");
}

static void
check_config(const struct project *project)
{
	auto_error struct error err = {0};
	auto_config struct config *config =
		config_load_afresh(project, NULL, &err);
	auto_dotenv struct dotenv env = {0};

	if (config == NULL ||
	    !dotenv_load(&env, project, config->env_files, &err) ||
	    !variables_check(project, config, &env, NULL, &err)) {
		report(FAULT,
		       err.code == ENOENT ? PROGRAM
		               " init, or name the project with --dir"
		                          : "edit the file, then run " PROGRAM
		                            " config check",
		       "%s", err.text);
		return;
	}
	report(FINE, NULL, "%s%s: services %zu, actions %zu", project->root,
	       config->inferred != NULL ? ", with no " NAME_CONFIG
	                                : "/" NAME_CONFIG,
	       config->service_count, config->action_count);
	for (size_t i = 0; i < config->warnings.count; i++)
		report(NOTE, NULL, "%s", config->warnings.items[i]);

	auto_approval_request struct approval_request request =
		approval_request_of(
			&(struct confine_subject){.project = project,
	                                          .config = config,
	                                          .env_files = &env});
	if (request.pending > 0)
		report(NOTE, PROGRAM " allow",
		       "wider rights are asked for, and not approved");
}

static void
check_entry(int logs, const char *name)
{
	struct stat stat;

	if (fstatat(logs, name, &stat, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	if (S_ISLNK(stat.st_mode) ||
	    (S_ISREG(stat.st_mode) && stat.st_nlink > 1))
		report(FAULT, "remove it",
		       NAME_LOGS "/%s is a link, which atlas will not open",
		       name);
	else if (stat.st_uid != geteuid())
		report(FAULT, "remove it, or chown it to yourself",
		       NAME_LOGS "/%s belongs to another user", name);
	else if ((stat.st_mode & (S_IRWXG | S_IRWXO)) != 0)
		report(FAULT, "chmod -R go= " NAME_LOGS "/",
		       NAME_LOGS "/%s is open to other users (mode %04o)", name,
		       stat.st_mode & ALLPERMS);
}

static void
check_logs(const struct project *project)
{
	auto_error struct error err = {0};
	auto_close int logs = files_open_logs(project, false, &err);
	struct stat stat;

	if (logs < 0 || fstat(logs, &stat) < 0) {
		if (err.code != ENOENT)
			report(FAULT,
			       "remove " NAME_LOGS "; " PROGRAM
			       " dev makes it anew",
			       "%s", err.text);
		return;
	}
	if (stat.st_uid != geteuid())
		report(FAULT, "run atlas as that user, or remove " NAME_LOGS,
		       NAME_LOGS " belongs to another user");
	else if ((stat.st_mode & (S_IRWXG | S_IRWXO)) != 0)
		report(FAULT, "chmod -R go= " NAME_LOGS "/",
		       NAME_LOGS " is open to other users (mode %04o)",
		       stat.st_mode & ALLPERMS);

	auto_dir DIR *entries = xcheck(fdopendir(steal_fd(&logs)));
	DIR_FOREACH(entry, entries)
		check_entry(dirfd(entries), entry->d_name);
}

static void
check_modes(const struct project *project)
{
	size_t before = faults;

	check_writers(project, ".", "chmod o-w .");
	check_writers(project, NAME_CONFIG, "chmod o-w " NAME_CONFIG);
	check_writers(project, NAME_LOCAL_CONFIG,
	              "chmod o-w " NAME_LOCAL_CONFIG);
	check_logs(project);
	if (faults == before)
		report(FINE, NULL, "file modes keep other users out");
}

static void
check_runner(const struct project *project)
{
	auto_error struct error err = {0};
	auto_status struct stack_status status = {0};

	if (!status_load(project, &status, &err)) {
		report(NOTE, PROGRAM " dev --detach",
		       PROGRAM " dev is not running (%s)", err.text);
		return;
	}

	int64_t pid = status.pid;
	json_auto_t *info = wire_call(project, "info", NULL, NULL, &err);
	auto_free char *restart =
		xasprintf("kill %" PRId64 "; " PROGRAM " dev --detach", pid);
	if (info != NULL)
		report(FINE, NULL,
		       PROGRAM " dev (pid %" PRId64 ") answers on its socket",
		       pid);
	else
		report(FAULT, restart,
		       PROGRAM " dev (pid %" PRId64
		               ") does not answer on its socket",
		       pid);
	if (status.problem != NULL)
		report(NOTE, NULL, "%s", status.problem);
	for (size_t i = 0; i < status.service_count; i++)
		if (phase_has_failed(status.rows[i].phase))
			report(NOTE, PROGRAM " errors shows why",
			       "service '%s' has failed", status.rows[i].name);
}

static void
check_clients(const struct project *project)
{
	static const enum severity severities[] = {
		[REGISTRATION_NO_CLIENT] = FINE,
		[REGISTRATION_ABSENT] = NOTE,
		[REGISTRATION_OK] = FINE,
		[REGISTRATION_BROKEN] = FAULT,
	};

	for (const struct client *client = clients; client->name != NULL;
	     client++) {
		auto_registration struct registration found =
			registration_of(client, project);

		report(severities[found.state],
		       found.state != REGISTRATION_NO_CLIENT ? found.fix : NULL,
		       "%s: %s", client->name, found.detail);
	}
}

static bool
check_sandbox(struct error *err)
{
	auto_scratch struct scratch scratch = {0};
	auto_engine struct engine settings = {0};

	if (!scratch_make(&scratch, err))
		return false;

	auto_free char *url = xasprintf("http://127.0.0.1:%d",
	                                ntohs(scratch.server.sin_port));
	if (!upstream_parse(url, &settings.upstream, err))
		return false;

	struct selftest_roles roles = {
		.reader = reader_role(scratch.project, false),
		.control = control_role(scratch.project, false),
		.engine = engine_role(&settings),
	};
	auto_close int logs = files_open_logs(scratch.project, false, err);

	resolver_reach(&roles.resolver);
	logger_reach(&roles.logger, logs);

	bool held = selftest_run(&scratch, &roles);
	reach_free(&roles.resolver);
	reach_free(&roles.logger);
	return held;
}

static void
check_services(const struct project *project, struct error *err)
{
	const struct confine_layers *layers = confine_layers(project);
	auto_buf struct buf gaps = {0};

	puts("\nservices");
	confine_layers_gaps(layers, &gaps);
	if (gaps.len > 0)
		report(NOTE, confine_layers_remedy(layers), "%s",
		       buf_string(&gaps));
	else
		report(FINE, NULL, "confined by bubblewrap and Landlock");
	faults += !confine_selftest(layers, err);
}

static int
run(const struct invocation *invocation, struct error *err)
{
	auto_project struct project *project = flag_project(invocation, err);

	puts("project");
	if (project != NULL) {
		check_config(project);
		check_modes(project);
		check_runner(project);
	} else {
		report(FAULT, NULL, "%s", err->text);
		error_clear(err);
	}
	puts("\nagents");
	check_clients(project);
	faults += !check_sandbox(err);
	check_services(project, err);
	puts(faults == 0 ? "\nNo faults found."
	                 : "\nSee the lines marked FAULT.");
	return faults == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command cmd_doctor = {
	.name = "doctor",
	.summary = "Check the set-up, and show the sandbox at work.",
	.flags = (const struct flag[]){FLAG_DIR, {0}},
	.run = run,
};
