#include "dashboard/runner_client.h"
#include "atlas/project/wire.h"

/* The snapshot is one line, with the recent output of every service. */
#define LINE_MAX_BYTES (128 << 20)

bool
uplink_open(struct uplink *uplink, const struct project *project,
            const char *cmd, json_t *args, struct error *err)
{
	auto_close int fd = wire_connect(project, err);

	if (fd < 0 || !wire_send(fd, cmd, args, NULL, err))
		return false;
	*uplink = (struct uplink){.fd = steal_fd(&fd),
	                          .input.max = LINE_MAX_BYTES};
	return true;
}

void
uplink_close(struct uplink *uplink)
{
	cleanup_close(&uplink->fd);
	line_reader_free(&uplink->input);
}

bool
uplink_fill(struct uplink *uplink, struct error *err)
{
	if (uplink->input.discarding)
		return error_set(err, "atlas dev sent a line that is too long");
	return line_reader_fill(&uplink->input, uplink->fd) ||
	       error_set(err, "atlas dev closed the connection");
}

bool
uplink_line(struct uplink *uplink, struct span *line)
{
	return line_reader_next(&uplink->input, line) == LINE_READ_WHOLE;
}
