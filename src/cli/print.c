#include "cli/print.h"
#include "atlas/base/cells.h"
#include "atlas/base/utf8.h"

#include <stdio.h>
#include <sys/ioctl.h>

static const char *const codes[] = {
	[INK_FAINT] = "2", [INK_STRONG] = "1", [INK_GOOD] = "32",
	[INK_WARN] = "33", [INK_BAD] = "31",   [INK_NAME] = "36",
};

static bool
is_capable(int fd)
{
	const char *type = getenv("TERM");

	return type != NULL && strcmp(type, "dumb") != 0 && isatty(fd);
}

bool
print_in_colour(void)
{
	static int known = -1;

	if (known < 0) {
		const char *refused = getenv("NO_COLOR");

		known = (refused == NULL || *refused == '\0') &&
		        is_capable(STDOUT_FILENO);
	}
	return known;
}

static void
write_printable(FILE *to, struct span text)
{
	static struct buf printable;

	printable.len = 0;
	utf8_printable(&printable, text);
	fwrite(buf_span(&printable).data, 1, printable.len, to);
}

void
print_span(enum ink ink, struct span text)
{
	bool inked = ink != INK_PLAIN && text.len > 0 && print_in_colour();

	if (inked)
		printf("\033[%sm", codes[ink]);
	write_printable(stdout, text);
	if (inked)
		fputs("\033[m", stdout);
}

void
print_text(enum ink ink, const char *format, ...)
{
	auto_buf struct buf text = {0};

	buf_add_formatted(&text, format);
	print_span(ink, buf_span(&text));
}

void
print_json(const json_t *value, size_t flags)
{
	json_dumpf(value, stdout,
	           flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	putchar('\n');
}

void
print_aside(const char *format, ...)
{
	auto_buf struct buf text = {0};

	buf_add_formatted(&text, format);
	buf_putc(&text, '\n');
	fflush(stdout);
	write_printable(stderr, buf_span(&text));
}

void
print_progress(struct span text)
{
	static bool shown;
	struct winsize size = {0};

	if ((text.len == 0 && !shown) || !is_capable(STDERR_FILENO))
		return;
	shown = text.len > 0;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	cells_init();
	span_split(&(struct span){text.data, text.len}, '\n', &text);
	fflush(stdout);
	fputs("\r\033[K", stderr);
	/* A line that wrapped could not be replaced. */
	write_printable(
		stderr,
		cells_fit(text, size.ws_col > 0 ? size.ws_col - 1 : 79));
}

bool
print_can_ask(void)
{
	return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool
print_ask(const char *question)
{
	auto_free char *answer = NULL;
	size_t size = 0;

	fflush(stdout);
	fprintf(stderr, "%s [y/N] ", question);
	if (getline(&answer, &size, stdin) >= 0)
		return strcasecmp(answer, "y\n") == 0 ||
		       strcasecmp(answer, "yes\n") == 0;
	fputc('\n', stderr);
	return false;
}
