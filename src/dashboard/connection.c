#include "atlas/dashboard/connection.h"
#include "atlas/project/wire.h"

#define READ_BYTES (256 << 10)

/* The snapshot is one line, with the recent output of every service. */
#define LINE_MAX_BYTES (128 << 20)

bool
connection_open(struct connection *connection, const struct project *project,
                const char *cmd, json_t *args, struct error *err)
{
	auto_close int fd = wire_connect(project, err);

	if (fd < 0 || !wire_send(fd, cmd, args, NULL, err))
		return false;
	*connection = (struct connection){.fd = steal_fd(&fd)};
	return true;
}

void
connection_close(struct connection *connection)
{
	cleanup_close(&connection->fd);
	buf_free(&connection->input);
	*connection = (struct connection){.fd = -1};
}

bool
connection_fill(struct connection *connection, struct error *err)
{
	struct buf *input = &connection->input;

	if (connection->taken > 0) {
		buf_drop(input, connection->taken);
		connection->scanned -= connection->taken;
		connection->taken = 0;
	}
	if (input->len == 0 && input->cap > 4 * READ_BYTES)
		buf_free(input);
	if (input->len > LINE_MAX_BYTES)
		return error_set(err, "atlas dev sent a line that is too long");

	ssize_t count =
		read(connection->fd, buf_room(input, READ_BYTES), READ_BYTES);
	if (count > 0)
		input->len += (size_t)count;
	return count > 0 || (count < 0 && errno == EAGAIN) ||
	       error_set(err, "atlas dev closed the connection");
}

bool
connection_line(struct connection *connection, struct span *line)
{
	struct span input = buf_span(&connection->input);
	struct span fresh = span_skip(input, connection->scanned);
	const char *end = memchr(fresh.data, '\n', fresh.len);

	connection->scanned = input.len;
	if (end == NULL)
		return false;
	*line = span_between(input.data + connection->taken, end);
	connection->taken += line->len + 1;
	connection->scanned = connection->taken;
	return true;
}
