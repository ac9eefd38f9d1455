#include "atlas/log/line.h"

#include <time.h>

/* The number at text if it is two digits and at most max, else -1. */
static int
two_digits(const char *text, int max)
{
	int tens = text[0] - '0', ones = text[1] - '0';

	if (tens < 0 || tens > 9 || ones < 0 || ones > 9)
		return -1;
	return tens * 10 + ones <= max ? tens * 10 + ones : -1;
}

static int
parse_stamp(struct span raw)
{
	if (raw.len < LINE_STAMP_LEN || raw.data[2] != ':' ||
	    raw.data[5] != ':' || raw.data[8] != ' ')
		return -1;

	int hour = two_digits(raw.data, 23);
	int minute = two_digits(raw.data + 3, 59);
	int second = two_digits(raw.data + 6, 60);

	if (hour < 0 || minute < 0 || second < 0)
		return -1;
	return hour * 3600 + minute * 60 + second;
}

struct line
line_parse(struct span raw)
{
	struct line line = {.second = parse_stamp(raw), .text = raw};

	if (line.second < 0)
		return line;
	line.text = span_skip(raw, LINE_STAMP_LEN);
	if (span_starts(line.text, "[stdout]"))
		line.stream = STREAM_STDOUT;
	else if (span_starts(line.text, "[stderr]"))
		line.stream = STREAM_STDERR;
	else
		return line;
	line.text = span_skip(line.text, strlen("[stdout]"));
	line.text = span_skip(line.text, span_starts(line.text, " "));
	return line;
}

void
line_prefix(char prefix[LINE_PREFIX_LEN], int64_t wall_ms, enum stream stream)
{
	time_t now = (time_t)(wall_ms / 1000);
	char text[LINE_PREFIX_LEN + 1];
	struct tm local;

	localtime_r(&now, &local);
	strftime(text, sizeof(text),
	         stream == STREAM_STDERR ? "%T [stderr] " : "%T [stdout] ",
	         &local);
	memcpy(prefix, text, LINE_PREFIX_LEN);
}

const char *
stream_name(enum stream stream)
{
	switch (stream) {
	case STREAM_STDOUT:
		return "stdout";
	case STREAM_STDERR:
		return "stderr";
	case STREAM_NONE:
		break;
	}
	return "";
}
