#include "dashboard/runner_client.h"
#include "atlas/project/wire.h"

#define READ_BYTES (256 << 10)

/* The snapshot is one line, with the recent output of every service. */
#define LINE_MAX_BYTES (128 << 20)

bool
uplink_open(struct uplink *uplink, const struct project *project,
            const char *cmd, json_t *args, struct error *err)
{
	auto_close int fd = wire_connect(project, err);

	if (fd < 0 || !wire_send(fd, cmd, args, NULL, err))
		return false;
	*uplink = (struct uplink){.fd = steal_fd(&fd)};
	return true;
}

void
uplink_close(struct uplink *uplink)
{
	cleanup_close(&uplink->fd);
	buf_free(&uplink->input);
	*uplink = (struct uplink){.fd = -1};
}

bool
uplink_fill(struct uplink *uplink, struct error *err)
{
	struct buf *input = &uplink->input;

	if (uplink->taken > 0) {
		buf_drop(input, uplink->taken);
		uplink->scanned -= uplink->taken;
		uplink->taken = 0;
	}
	if (input->len == 0 && input->cap > 4 * READ_BYTES)
		buf_free(input);
	if (input->len > LINE_MAX_BYTES)
		return error_set(err, "atlas dev sent a line that is too long");

	ssize_t count =
		read(uplink->fd, buf_room(input, READ_BYTES), READ_BYTES);
	if (count > 0)
		input->len += (size_t)count;
	return count > 0 || (count < 0 && errno == EAGAIN) ||
	       error_set(err, "atlas dev closed the connection");
}

bool
uplink_line(struct uplink *uplink, struct span *line)
{
	struct span input = buf_span(&uplink->input);
	struct span fresh = span_skip(input, uplink->scanned);
	const char *end = memchr(fresh.data, '\n', fresh.len);

	uplink->scanned = input.len;
	if (end == NULL)
		return false;
	*line = span_between(input.data + uplink->taken, end);
	uplink->taken += line->len + 1;
	uplink->scanned = uplink->taken;
	return true;
}
