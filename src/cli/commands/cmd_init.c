#include "atlas/base/io.h"
#include "atlas/base/utf8.h"
#include "atlas/config/config.h"
#include "atlas/config/detect.h"
#include "atlas/project/names.h"
#include "cli/commands.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static const char example[] =
	"  # web:\n"
	"  #   command: python3 -m http.server $PORT -b 127.0.0.1\n"
	"  #   port: 8000\n";

/* Whether YAML would refuse a character, or take it for the end of a line. */
static bool
needs_escape(uint32_t point)
{
	return point < ' ' || (point >= 0x7f && point < 0xa0) ||
	       point == 0x2028 || point == 0x2029 || point == 0xfeff ||
	       point == 0xfffe || point == 0xffff;
}

static bool
may_be_plain(const char *text)
{
	for (const char *at = text; *at != '\0'; at++)
		if (*at < ' ' || *at > '~' || *at == '#' ||
		    ((*at == ':' || *at == ' ') &&
		     (at[1] == ' ' || at[1] == '\0')))
			return false;
	return text[0] >= 'a' && text[0] <= 'z' && strcmp(text, "null") != 0;
}

static void
add_scalar(struct buf *out, const char *text)
{
	if (may_be_plain(text)) {
		buf_puts(out, text);
		return;
	}
	buf_putc(out, '"');
	for (struct span rest = span_of(text); rest.len > 0;) {
		uint32_t point;
		size_t len = utf8_decode(rest, &point);

		if (len == 0)
			buf_puts(out, UTF8_REPLACEMENT);
		else if (needs_escape(point))
			buf_printf(out, "\\u%04x", point);
		else
			buf_printf(out, "%s%.*s",
			           point == '"' || point == '\\' ? "\\" : "",
			           (int)len, rest.data);
		rest = span_skip(rest, len > 0 ? len : 1);
	}
	buf_putc(out, '"');
}

static void
add_service(struct buf *out, const struct service_config *service)
{
	buf_puts(out, "  ");
	add_scalar(out, service->name);
	buf_puts(out, ":\n    command: ");
	add_scalar(out, service->command);
	buf_putc(out, '\n');
	if (service->port != 0)
		buf_printf(out, "    port: %u\n", service->port);
	if (service->oneshot)
		buf_puts(out, "    oneshot: true\n");
	if (!service->autostart)
		buf_puts(out, "    autostart: false\n");
}

static void
render(struct buf *out, const struct draft *draft, const char *name)
{
	buf_puts(out, "# See atlas.yaml(5).\nname: ");
	add_scalar(out, name[0] != '\0' ? name : "project");
	if (draft->uses_dotenv)
		buf_puts(out, "\nenv_files: [.env]");
	buf_puts(out, "\n\nservices:\n");
	for (size_t i = 0; i < draft->count; i++)
		add_service(out, &draft->services[i]);
	if (draft->count == 0)
		buf_puts(out, example);
}

static bool
save(const struct project *project, struct span text, struct error *err)
{
	auto_close int fd =
		openat(project->fd, NAME_CONFIG,
	               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd < 0 && errno == EEXIST)
		return error_set(err, "%s/" NAME_CONFIG " already exists",
		                 project->root);
	if (fd >= 0 && io_write_all(fd, text))
		return true;
	error_sys(err, "cannot write %s/" NAME_CONFIG, project->root);
	if (fd >= 0)
		unlinkat(project->fd, NAME_CONFIG, 0);
	return false;
}

static void
announce(const struct project *project, const struct draft *draft)
{
	auto_buf struct buf root = {0}, names = {0};

	utf8_printable(&root, span_of(project->root));
	for (size_t i = 0; i < draft->count; i++)
		buf_join(&names, ", ", draft->services[i].name);
	printf("wrote %s/" NAME_CONFIG, buf_string(&root));
	if (draft->source != NULL)
		printf(" from %s: %s\nread it, then run: atlas dev\n",
		       draft->source, buf_string(&names));
	else
		puts("\nfound no Procfile and no dev script in package.json, "
		     "so add your services to it");
}

static int
run(const struct invocation *invocation, struct error *err)
{
	const char *dir = flag_value(invocation, "dir");
	auto_project struct project *project =
		project_find(dir != NULL ? dir : ".", err);
	auto_draft struct draft draft = {0};
	auto_buf struct buf text = {0};

	if (project == NULL || !draft_detect(&draft, project->fd, err))
		return EXIT_FAILURE;
	render(&text, &draft, basename(project->root));

	auto_config struct config *config =
		config_parse(buf_span(&text), SPAN(""), NULL, err);
	if (config == NULL || !save(project, buf_span(&text), err))
		return EXIT_FAILURE;
	announce(project, &draft);
	return EXIT_SUCCESS;
}

const struct command cmd_init = {
	.name = "init",
	.summary = "Write an atlas.yaml from a Procfile or package.json.",
	.flags =
		(const struct flag[]){
			{.name = "dir",
                         .letter = 'd',
                         .value = "DIR",
                         .help = "the project (default: this directory)"},
			{0},
		},
	.run = run,
};
