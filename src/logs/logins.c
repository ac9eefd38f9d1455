/* Passwords that are known by their place in a command or an address. */
#include "atlas/logs/ascii.h"
#include "atlas/logs/shapes.h"
#include "atlas/logs/value.h"

/* No user name is this long; a token that stands in for one is. */
#define URL_TOKEN_MIN 20

/* How far before a flag its program may be named. */
#define COMMAND_REACH 120

static const struct {
	const char *program;
	const char *flag; /* with a space unless the password is joined to it */
} password_flags[] = {
	{.program = "docker login ", .flag = "-p "},
	{.program = "mariadb", .flag = "-p"},
	{.program = "mysql", .flag = "-p"},
	{.program = "redis-cli ", .flag = "-a "},
	{.program = "sshpass ", .flag = "-p "},
};

/* curl's "-u user:password". Numbers are a container's user and group. */
static struct span
login_password(struct span rest)
{
	size_t quote = value_quote(rest);
	struct span user = ascii_take(span_skip(rest, quote), ASCII_NAME);

	if (ascii_at(rest, quote + user.len) != ':')
		return NOTHING;

	struct span password = span_skip(value_of(rest), user.len + 1);
	bool ids = ascii_all(user, ASCII_DIGIT) &&
	           ascii_all(password, ASCII_DIGIT);
	return ids || span_starts(password, "//") ? NOTHING : password;
}

static struct span
flag_password(struct span line, struct span word)
{
	struct span rest = span_between(word.data, span_end(line));
	struct span before = span_between(line.data, word.data);

	if (span_is(word, "-u") || span_is(word, "--user"))
		return login_password(span_skip(rest, word.len + 1));
	if (before.len > COMMAND_REACH)
		before = span_skip(before, before.len - COMMAND_REACH);
	for (size_t i = 0; i < ARRAY_LEN(password_flags); i++)
		if (span_starts(rest, password_flags[i].flag) &&
		    ascii_find(before, password_flags[i].program) != NULL)
			return value_of(span_skip(
				rest, strlen(password_flags[i].flag)));
	return NOTHING;
}

struct span
shape_flag(struct span line, struct span word)
{
	if (word.data[0] != '-')
		return NOTHING;

	struct span password = flag_password(line, word);
	return value_is_harmless(password) ? NOTHING : password;
}

struct span
shape_dsn(struct span line, struct span word)
{
	size_t index = (size_t)(word.data - line.data);

	if (!span_is(word, "tcp") || ascii_at(line, index - 1) != '@' ||
	    ascii_at(line, index + word.len) != '(')
		return NOTHING;

	const char *at = word.data - 1, *password = at;
	for (const char *start = at;
	     start > line.data && !ascii_among(start[-1], " \t\"'=("); start--)
		if (start[-1] == ':')
			password = start;
	return span_between(password, at);
}

/* As far as a URL can reach. Stopping at the next one keeps this linear. */
static struct span
url_rest(struct span text)
{
	size_t len = 0;

	while (len < text.len && !ascii_among(text.data[len], " \t\"") &&
	       !span_starts(span_skip(text, len), "://"))
		len++;
	return (struct span){text.data, len};
}

static struct span
until_any(struct span text, const char *stops)
{
	size_t len = 0;

	while (len < text.len && !ascii_among(text.data[len], stops))
		len++;
	return (struct span){text.data, len};
}

/* People leave '/', '#' and '@' in passwords unescaped, so allow for them. */
struct span
shape_url(struct span rest)
{
	rest = url_rest(rest);

	const char *at = memchr(rest.data, '@', rest.len);
	if (at == NULL || rest.data[0] == '[')
		return NOTHING;

	struct span host = until_any(span_between(at, span_end(rest)), "/?',");
	struct span login =
		span_between(rest.data, memrchr(host.data, '@', host.len));
	struct span user = until_any(login, ":/?");
	if (user.len == login.len)
		return user.len >= URL_TOKEN_MIN &&
		                       ascii_count(user, ASCII_DIGIT) > 0
		               ? user
		               : NOTHING;

	struct span password = span_skip(login, user.len + 1);
	size_t digits = ascii_take(password, ASCII_DIGIT).len;
	bool port = digits > 0 && digits <= 5 &&
	            ascii_among(ascii_at(password, digits), "/?");
	return login.data[user.len] != ':' || port ? NOTHING : password;
}
