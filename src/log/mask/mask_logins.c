/* Passwords that are known by their place in a command, a call or an address.
 */
#include "atlas/base/ascii.h"
#include "log/mask/mask_extent.h"
#include "log/mask/mask_shapes.h"
#include "log/mask/secret_name.h"

/* No user name is this long; a token that stands in for one is. */
#define URL_TOKEN_MIN 20
#define RANDOM_USER_MIN 16

/* How far before a flag its program may be named. */
#define COMMAND_REACH 120

#define ARGUMENTS_MAX 1000 /* bytes */

static const struct {
	const char *program;
	const char *flag; /* with a space unless the password is joined to it */
} password_flags[] = {
	{.program = " login ", .flag = "-p "},
	{.program = "7z ", .flag = "-p"},
	{.program = "cqlsh ", .flag = "-p "},
	{.program = "ldap", .flag = "-w "},
	{.program = "mariadb", .flag = "-p"},
	{.program = "mongo", .flag = "-p "},
	{.program = "mosquitto_", .flag = "-P "},
	{.program = "mysql", .flag = "-p"},
	{.program = "redis-cli ", .flag = "-a "},
	{.program = "sqlcmd ", .flag = "-P "},
	{.program = "sshpass ", .flag = "-p "},
};

/* Each by the end of its name, with the place of the password from 0 on. */
static const struct {
	const char *name;
	size_t index;
} password_arguments[] = {
	{"Credential", 1},        {"Credentials", 1}, {"PDO", 2},
	{"Sequelize", 2},         {".login", 1},      {"add_user", 1},
	{"authenticate_user", 1}, {"basic_auth", 1},  {"change_password", 1},
	{"getConnection", 2},     {"mysqli", 2},      {"mysqli_connect", 2},
};

/* curl's "-u user:password". Numbers are a container's user and group. */
static struct span
login_password(struct span rest)
{
	size_t quote = value_quote(rest);
	struct span user = ascii_take(span_skip(rest, quote), ASCII_NAME);

	if (ascii_at(rest, quote + user.len) == '@') /* a mail address */
		user.len +=
			1 + ascii_take(span_skip(rest, quote + user.len + 1),
		                       ASCII_NAME)
				    .len;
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
	if (span_starts(word, "-u") && ascii_find(before, "curl ") != NULL)
		return login_password(span_skip(rest, strlen("-u")));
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
	return allowlist_has_value(password) ? NOTHING : password;
}

/* Of "rabbitmqctl add_user name password". */
static struct span
nth_word(struct span rest, size_t index)
{
	struct span word = NOTHING;

	for (size_t i = 0; i <= index; i++) {
		if (!span_starts(rest, " "))
			return NOTHING;
		rest = span_skip(rest, 1);
		word = value_of(rest);
		rest = span_skip(rest, word.len + 2 * value_quote(rest));
	}
	return word;
}

struct span
shape_argument(struct span line, struct span word)
{
	static const char constructor[] = ">__construct"; /* in PHP's traces */
	struct span rest = span_between(span_end(word), span_end(line));
	bool command = span_ends(span_between(line.data, word.data), "ctl ");

	if (span_starts(rest, constructor)) {
		rest = span_skip(rest, strlen(constructor));
		word.len--;
	}
	if (!command && !span_starts(rest, "("))
		return NOTHING;
	if (rest.len > ARGUMENTS_MAX)
		rest.len = ARGUMENTS_MAX;
	for (size_t i = 0; i < ARRAY_LEN(password_arguments); i++) {
		if (!span_ends(word, password_arguments[i].name))
			continue;

		struct span password = (command ? nth_word : value_argument)(
			rest, password_arguments[i].index);

		return allowlist_has_value(password) ? NOTHING : password;
	}
	return NOTHING;
}

static struct span
until_any(struct span text, const char *stops)
{
	size_t len = 0;

	while (len < text.len && !ascii_among(text.data[len], stops))
		len++;
	return (struct span){text.data, len};
}

static struct span
oracle_password(struct span rest)
{
	struct span login =
		until_any((struct span){rest.data, rest.len < COMMAND_REACH
	                                                   ? rest.len
	                                                   : COMMAND_REACH},
	                  "@ \"");

	if (ascii_at(rest, login.len) != '@')
		return NOTHING;
	return span_skip(login, until_any(login, "/").len + 1);
}

struct span
shape_dsn(struct span line, struct span word)
{
	size_t index = (size_t)(word.data - line.data);

	if (span_is(word, "thin") &&
	    span_ends((struct span){line.data, index}, "oracle:"))
		return oracle_password(span_skip(line, index + word.len));
	if (!ascii_listed(word, "tcp unix ") ||
	    ascii_at(line, index - 1) != '@' ||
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
url_rest(struct span text, const char *separator)
{
	size_t len = 0;

	while (len < text.len && !ascii_among(text.data[len], " \t\"") &&
	       !(text.data[len] == separator[0] &&
	         span_starts(span_skip(text, len), separator)))
		len++;
	return (struct span){text.data, len};
}

static bool
starts_query(struct span text)
{
	return span_starts(text, "?") && value_starts_pair(span_skip(text, 1));
}

/*
 * The '@' before the host, given the first one. People leave '/', '#' and '@'
 * in passwords unescaped, so it is the last before a sure sign of a host.
 */
static const char *
login_end(struct span text)
{
	const char *at = text.data;
	bool in_host = true, sure = false;

	for (; text.len > 0 && !starts_query(text); text = span_skip(text, 1)) {
		if (text.data[0] == '@') {
			at = text.data;
			in_host = true;
			sure = span_starts(text, "@localhost");
		} else if (ascii_among(text.data[0], "/?',")) {
			if (sure)
				break;
			in_host = false;
		}
		sure |= in_host && ascii_among(text.data[0], ".:");
	}
	return at;
}

/* Whether what looks like a password is a port, and a path with an '@'. */
static bool
is_port(struct span scheme, struct span password)
{
	size_t digits = ascii_take(password, ASCII_DIGIT).len;

	return digits > 0 && digits <= 5 &&
	       ascii_among(ascii_at(password, digits), "/?\\") &&
	       (ascii_listed(scheme, "http https ws wss ") ||
	        ascii_find(password, "?") != NULL);
}

static struct span
url_password(struct span scheme, struct span rest)
{
	const char *at = memchr(rest.data, '@', rest.len);

	if (at == NULL || rest.data[0] == '[' ||
	    span_starts(span_between(at, span_end(rest)), "@sha256:"))
		return NOTHING;

	struct span login = span_between(
		rest.data, login_end(span_between(at, span_end(rest))));
	struct span user = until_any(login, ":/?");
	if (ascii_at(login, user.len) == ':') {
		struct span password = span_skip(login, user.len + 1);

		return is_port(scheme, password) ||
		                       allowlist_has_setting(password)
		               ? NOTHING
		               : password;
	}
	user = ascii_before(user, "@");
	return span_end(user) == at &&
	                       user.len >= (secret_looks_random(user)
	                                            ? RANDOM_USER_MIN
	                                            : URL_TOKEN_MIN) &&
	                       ascii_count(user, ASCII_DIGIT) > 0
	               ? user
	               : NOTHING;
}

/* The end of the path of a remote webhook, or all that follows an API's
 * version. */
static struct span
webhook_key(struct span rest)
{
	struct span path = until_any(rest, "?#')");

	path.len -= span_ends(path, "/");

	struct span key = ascii_take_last(path, ASCII_IDENT | ASCII_DASH);
	struct span route = span_skip(path, until_any(path, "/").len);
	bool versioned = ascii_fits(route, "/v#/") &&
	                 key.data == route.data + strlen("/v#/") &&
	                 ascii_count(key, ASCII_DASH) < 4;

	return (versioned || ascii_find(path, "hook") != NULL) &&
	                       !span_starts(path, "localhost") &&
	                       !span_starts(path, "127.") &&
	                       key.len >= URL_TOKEN_MIN &&
	                       secret_looks_random(key) &&
	                       key.data > span_end(until_any(path, "/"))
	               ? key
	               : NOTHING;
}

/* Of a URL in another's query. */
static struct span
encoded_password(struct span rest)
{
	struct span authority = ascii_before(until_any(rest, "&"), "%2F");
	struct span login = ascii_before(authority, "%40");

	if (login.len == authority.len)
		return NOTHING;
	return span_skip(login, ascii_before(login, "%3A").len + strlen("%3A"));
}

struct span
shape_url(struct span line, const char *separator)
{
	static const char *const separators[] = {"://", ":\\/\\/", "%3A%2F%2F"};
	struct span text = span_between(separator, span_end(line));

	for (size_t i = 0; i < ARRAY_LEN(separators); i++) {
		if (ascii_at(text, 1) != separators[i][1] ||
		    !span_starts(text, separators[i]))
			continue;

		struct span rest = url_rest(
			span_skip(text, strlen(separators[i])), separators[i]);
		struct span scheme = ascii_take_last(
			span_between(line.data, separator), ASCII_LETTER);
		if (*separator == '%')
			return encoded_password(rest);

		struct span password = url_password(scheme, rest);
		/* Slack's is a token from its host on. */
		return password.len > 0 || span_starts(rest, "hooks.slack.")
		               ? password
		               : webhook_key(rest);
	}
	return NOTHING;
}
