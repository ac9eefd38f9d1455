#include "cli/log_lines.h"
#include "atlas/log/level.h"
#include "atlas/log/line.h"
#include "cli/print.h"

#include <stdio.h>

#define PREVIOUS " (prev run)"
#define CURSOR "cursor: "
#define MORE "(more lines follow"

bool
log_lines_tag(struct span *line, struct log_tag *tag)
{
	const char *end = line->data;

	if (!span_starts(*line, "["))
		return false;
	/* A stem may itself hold brackets and colons. */
	while ((end = memmem(end + 1, (size_t)(span_end(*line) - end - 1), "] ",
	                     2)) != NULL) {
		const char *colon =
			memrchr(line->data, ':', (size_t)(end - line->data));

		if (colon == NULL ||
		    !span_to_u64(span_between(colon + 1, end), &tag->number))
			continue;
		tag->whole = span_between(line->data, end + 2);
		tag->stem = span_between(line->data + 1, colon);
		tag->previous = span_ends(tag->stem, PREVIOUS);
		tag->stem.len -= tag->previous ? strlen(PREVIOUS) : 0;
		*line = span_skip(*line, tag->whole.len);
		return true;
	}
	return false;
}

static void
print_as_json(const struct log_tag *tag, struct span raw)
{
	struct line line = line_parse(raw);
	enum level level = level_of(line.text);
	json_auto_t *object = json_pack(
		"{s:o?, s:o?, s:b, s:o?, s:s?, s:s?, s:o}", "service",
		tag->number > 0 ? json_from_bytes(tag->stem) : NULL, "line_no",
		tag->number > 0 ? json_integer((json_int_t)tag->number) : NULL,
		"previous", tag->previous, "time",
		line.second >= 0 ? json_stringn(raw.data, LINE_STAMP_LEN - 1)
				 : NULL,
		"stream",
		line.stream != STREAM_NONE ? stream_name(line.stream) : NULL,
		"level", level != LEVEL_NONE ? level_name(level) : NULL, "text",
		json_from_bytes(line.text));

	print_json(object, JSON_COMPACT);
}

static enum ink
ink_of(struct span text)
{
	switch (print_in_colour() ? level_of(text) : LEVEL_NONE) {
	case LEVEL_ERROR:
		return INK_BAD;
	case LEVEL_WARN:
		return INK_WARN;
	case LEVEL_DEBUG:
		return INK_FAINT;
	case LEVEL_INFO:
	case LEVEL_NONE:
		break;
	}
	return INK_PLAIN;
}

static void
print_line(struct span raw, enum log_format format)
{
	struct log_tag tag = {.whole = SPAN("")};

	if (!log_lines_tag(&raw, &tag) && span_starts(raw, "(")) {
		if (!span_starts(raw, MORE))
			print_aside("%.*s", SPAN_ARGS(raw));
		return;
	}
	if (format == LOG_JSON) {
		print_as_json(&tag, raw);
		return;
	}

	struct span text = line_parse(raw).text;
	if (format == LOG_TAGGED) {
		print_span(INK_NAME, tag.whole);
		print_span(INK_FAINT, span_between(raw.data, text.data));
	}
	print_span(ink_of(text), text);
	putchar('\n');
}

void
log_lines_print(struct span reply, enum log_format format)
{
	for (struct span line; span_split(&reply, '\n', &line);)
		print_line(line, format);
}

/* Moves the reply's last line, its cursor, to args. */
static bool
fetch(struct call *call, json_t *args, struct buf *reply, struct error *err)
{
	if (!local_call(call, "atlas_logs_follow", args, reply, err))
		return false;

	const char *newline = memrchr(reply->data, '\n', reply->len);
	size_t len = newline != NULL ? (size_t)(newline + 1 - reply->data) : 0;
	struct span cursor = span_skip(buf_span(reply), len + strlen(CURSOR));

	json_object_set_new(args, "cursor", json_from_bytes(cursor));
	reply->len = len;
	return true;
}

enum followed
log_lines_follow(struct call *call, json_t *args, enum log_format format,
                 struct error *err)
{
	auto_buf struct buf lines = {0};

	if (!fetch(call, args, &lines, err))
		return FOLLOWED_ERROR;
	log_lines_print(buf_span(&lines), format);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		error_sys(err, "cannot write the output");
		return FOLLOWED_ERROR;
	}
	if (memmem(lines.data, lines.len, MORE, strlen(MORE)) != NULL)
		return FOLLOWED_SOME;
	return lines.len > 0 ? FOLLOWED_ALL : FOLLOWED_NOTHING;
}

bool
log_lines_from_now(struct call *call, json_t *args, struct error *err)
{
	json_auto_t *all = json_pack("{s:i}", "lines", 0);
	auto_buf struct buf written_meanwhile = {0};

	return fetch(call, all, &written_meanwhile, err) &&
	       json_object_set(args, "cursor",
	                       json_object_get(all, "cursor")) == 0;
}
