#include "runner/edits/lazy_fetch.h"
#include "atlas/base/ascii.h"
#include "atlas/base/clock.h"
#include "atlas/base/shell.h"

#define FETCH_TIMEOUT_S 60
#define PARSE_TIMEOUT_S 10
#define EXIT_SYNTAX_ERROR 42
#define STATUS_SERVER_ERROR 500

/*
 * Parses each URL as the browser will, and runs none of it. Only --check names
 * the line, at the cost of a second process.
 */
static const char parser[] =
	"(async () => { for (const url of process.argv.slice(1)) {"
	" const reply = await new Promise(r => http.get(url, r));"
	" const input = Buffer.concat(await reply.toArray()).toString();"
	" if (reply.statusCode != 200) continue;"
	" try { new vm.SourceTextModule(input) } catch (error) {"
	"  const line = /:\\d+/.exec(child_process.spawnSync(process.execPath,"
	"   ['--input-type=module', '--check'], {input}).stderr) ?? '';"
	"  const file = decodeURIComponent(url.split('/@fs')[1]);"
	"  console.log(`${path.relative('.', file)}${line}: ${error}`);"
	"  process.exit(42) } }"
	" process.exit() })()";

/* Vite does not decode the signs that a URL reserves, as in "+page.js". */
static void
write_url(struct buf *out, const struct lazy_fetch *fetch, const char *path)
{
	buf_printf(out, "http://localhost:%u", prober_port(fetch->prober));
	for (const char *c = path; *c != '\0'; c++)
		buf_printf(out,
		           ascii_is(*c, ASCII_ALNUM) ||
		                           ascii_among(*c, "/._-@$&+,:;=")
		                   ? "%c"
		                   : "%%%02X",
		           (unsigned char)*c);
}

static json_t *
environment_of(void *context)
{
	const struct lazy_fetch *fetch = context;

	return fetch->prober->owner.environment(fetch->prober->owner.context);
}

static struct confine_subject
subject_of(void *context)
{
	const struct lazy_fetch *fetch = context;

	return fetch->prober->owner.subject(fetch->prober->owner.context);
}

static void
run_check(struct lazy_fetch *fetch, struct buf *text)
{
	/* A page may fail, and is logged, only as it ends. */
	struct check_target target = {.to_end = true,
	                              .timeout_s = FETCH_TIMEOUT_S};

	check_cancel(&fetch->check);
	free(fetch->text);
	target.url = fetch->text = buf_take(text);
	if (fetch->parsing)
		target = (struct check_target){
			.command = fetch->text,
			.timeout_s = PARSE_TIMEOUT_S,
			.dir = fetch->prober->state.config->dir,
			.environment = environment_of,
			.subject = subject_of};
	check_set_target(&fetch->check, target);
	check_run(&fetch->check);
}

static void
parse_scripts(struct lazy_fetch *fetch)
{
	char *const *paths = fetch->scripts.paths;
	struct buf command = {0};

	buf_puts(&command, "NODE_OPTIONS= exec node --no-warnings "
	                   "--experimental-vm-modules -e ");
	shell_quote(&command, parser);
	for (size_t i = 0; i < TRACKED_FILES && paths[i] != NULL; i++) {
		auto_buf struct buf url = {0};

		write_url(&url, fetch, paths[i]);
		buf_putc(&command, ' ');
		shell_quote(&command, buf_string(&url));
	}
	fetch->parse_due = false;
	fetch->parsing = true;
	run_check(fetch, &command);
}

static void
proceed(struct lazy_fetch *fetch)
{
	struct buf url = {0};

	if (fetch->fetched < TRACKED_FILES &&
	    fetch->urls.paths[fetch->fetched] != NULL) {
		write_url(&url, fetch, fetch->urls.paths[fetch->fetched++]);
		run_check(fetch, &url);
	} else if (fetch->parse_due && fetch->scripts.paths[0] != NULL) {
		parse_scripts(fetch);
	} else {
		prober_recheck(fetch->prober);
	}
}

static void
judge_scripts(struct lazy_fetch *fetch, enum check_result result)
{
	bool broken = result == CHECK_FAILED &&
	              fetch->check.status == EXIT_SYNTAX_ERROR;

	fetch->unparsed = !broken && result != CHECK_PASSED;
	if (result == CHECK_PASSED)
		recent_clear(&fetch->scripts);
	if (broken)
		output_say(&fetch->job->output, "atlas: error: %s",
		           job_last_line(&fetch->check.job));
}

/* Some servers log a page's failure in a file of their own, or nowhere. */
static void
judge_page(struct lazy_fetch *fetch)
{
	struct output *output = &fetch->job->output;

	if (fetch->check.status != STATUS_SERVER_ERROR)
		return;
	output_drain(output);
	if (output->report.last_error_us < fetch->began_us)
		output_say(output, "atlas: error: GET %s gave status 500",
		           strchr(fetch->text + strlen("http://"), '/'));
}

static void
on_checked(void *context, enum check_result result, const char *why)
{
	struct lazy_fetch *fetch = context;

	(void)why;
	if (!fetch->parsing) {
		judge_page(fetch);
		proceed(fetch);
		return;
	}
	fetch->parsing = false;
	/* After another reload it is of old code, and another probe follows. */
	if (!fetch->parse_due)
		judge_scripts(fetch, result);
	prober_recheck(fetch->prober);
}

void
lazy_fetch_cancel(struct lazy_fetch *fetch)
{
	fetch->parse_due |= fetch->parsing;
	fetch->parsing = false;
	check_cancel(&fetch->check);
}

void
lazy_fetch_run(struct lazy_fetch *fetch)
{
	lazy_fetch_cancel(fetch);
	fetch->fetched = 0;
	fetch->began_us = clock_wall_us();
	proceed(fetch);
}

void
lazy_fetch_note(struct lazy_fetch *fetch, const char *path, bool gone,
                bool unread)
{
	if (gone) {
		recent_remove(&fetch->urls, path);
		recent_remove(&fetch->scripts, path);
	} else if (unread) {
		recent_add(&fetch->scripts, path);
	}
	/* Of a file that has gone, it is the importers that fail. */
	recent_add(&fetch->urls, gone ? "/" : path);
}

void
lazy_fetch_init(struct lazy_fetch *fetch, struct jobs *jobs,
                struct prober *prober, struct job *job)
{
	*fetch = (struct lazy_fetch){.prober = prober, .job = job};
	check_init(&fetch->check, jobs, on_checked, fetch);
}

void
lazy_fetch_free(struct lazy_fetch *fetch)
{
	recent_clear(&fetch->urls);
	recent_clear(&fetch->scripts);
	check_free(&fetch->check);
	free(fetch->text);
}
