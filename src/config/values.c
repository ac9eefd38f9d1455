#include "config/values.h"
#include "atlas/base/utf8.h"
#include "atlas/config/config.h"

#include <strings.h>

#define DIGITS "0123456789"
#define HOST_MARKS "._-@:[]"
#define HOST_BYTES \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS HOST_MARKS

bool
value_bool(const char *text, bool *value)
{
	*value = strcasecmp(text, "true") == 0;
	return *value || strcasecmp(text, "false") == 0;
}

/* Takes one of the bytes off *text if it starts with one. */
static bool
take(const char **text, const char *bytes)
{
	bool found = **text != '\0' && strchr(bytes, **text) != NULL;

	*text += found;
	return found;
}

/* Not strtod(), which follows the locale and reads "inf" and "0x1p3". */
bool
value_size(const char *text, uint64_t *bytes)
{
	double value = 0, scale = 1;

	if (strspn(text, DIGITS) == 0)
		return false;
	while (take(&text, DIGITS))
		value = value * 10 + (text[-1] - '0');
	if (take(&text, ".") && strspn(text, DIGITS) == 0)
		return false;
	while (take(&text, DIGITS))
		value += (text[-1] - '0') * (scale /= 10);
	take(&text, " ");

	int shift = take(&text, "Kk")   ? 10
	            : take(&text, "Mm") ? 20
	            : take(&text, "Gg") ? 30
	                                : 0;
	if (shift > 0)
		take(&text, "Ii");
	take(&text, "Bb");
	value *= 1 << shift;
	if (*text != '\0' || value < 1 || value >= 0x1p63)
		return false;
	*bytes = (uint64_t)value;
	return true;
}

static bool
is_one_word(const char *text)
{
	for (; *text != '\0'; text++)
		if ((unsigned char)*text <= ' ')
			return false;
	return true;
}

static bool
is_url(const char *text)
{
	return (strncasecmp(text, "http://", strlen("http://")) == 0 ||
	        strncasecmp(text, "https://", strlen("https://")) == 0) &&
	       is_one_word(text);
}

bool
value_check_url(const char *text, struct error *err)
{
	return is_url(text) ||
	       error_set(err, "must be an http:// or https:// URL, without "
	                      "spaces");
}

bool
value_check_url_or_path(const char *text, struct error *err)
{
	return is_url(text) || (text[0] == '/' && is_one_word(text)) ||
	       error_set(err, "must be an http:// or https:// URL or a path "
	                      "that starts with '/', without spaces");
}

/* It becomes an argument of ssh, which must not take it for an option. */
bool
value_check_host(const char *text, struct error *err)
{
	return (text[0] != '\0' && text[0] != '-' &&
	        text[strspn(text, HOST_BYTES)] == '\0') ||
	       error_set(err, "must be a host: letters, digits and " HOST_MARKS
	                      ", not starting with '-'");
}

bool
value_check_character(const char *text, struct error *err)
{
	uint32_t point = 0;

	return (utf8_decode(span_of(text), &point) == strlen(text) &&
	        point >= ' ') ||
	       error_set(err, "must be one character");
}

bool
value_check_signal(const char *text, struct error *err)
{
	return config_signal(text) != 0 ||
	       error_set(err, "must be a signal such as TERM, INT or QUIT");
}
