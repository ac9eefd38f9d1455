#include "atlas/base/line_reader.h"

#define READ_BYTES (64 << 10)

void
line_reader_free(struct line_reader *reader)
{
	buf_free(&reader->input);
	*reader = (struct line_reader){.max = reader->max};
}

static void
drop_taken(struct line_reader *reader)
{
	buf_drop(&reader->input, reader->taken);
	buf_relax(&reader->input);
	reader->taken = 0;
}

bool
line_reader_fill(struct line_reader *reader, int fd)
{
	drop_taken(reader);

	ssize_t count =
		read(fd, buf_room(&reader->input, READ_BYTES), READ_BYTES);
	if (count > 0)
		reader->input.len += (size_t)count;
	else if (count == 0 || (errno != EAGAIN && errno != EINTR))
		reader->at_end = true;
	return !reader->at_end;
}

enum line_read
line_reader_next(struct line_reader *reader, struct span *line)
{
	while (reader->taken < reader->input.len) {
		struct span rest =
			span_skip(buf_span(&reader->input), reader->taken);
		const char *end = memchr(rest.data + reader->scanned, '\n',
		                         rest.len - reader->scanned);
		bool was_discarding = reader->discarding;

		*line = end != NULL ? span_between(rest.data, end) : rest;
		if (end == NULL && !reader->at_end && !was_discarding &&
		    line->len <= reader->max) {
			reader->scanned = rest.len;
			break;
		}
		reader->taken += line->len + (end != NULL);
		reader->scanned = 0;
		reader->discarding = end == NULL;
		if (!was_discarding)
			return line->len > reader->max ? LINE_READ_TOO_LONG
			                               : LINE_READ_WHOLE;
	}
	drop_taken(reader);
	return LINE_READ_NONE;
}
