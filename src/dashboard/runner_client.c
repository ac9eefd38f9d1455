#include "dashboard/runner_client.h"
#include "atlas/project/wire.h"

/* The snapshot is one line, with the recent output of every service. */
#define LINE_MAX_BYTES (128 << 20)

bool
runner_client_open(struct runner_client *client, const struct project *project,
                   const char *cmd, json_t *args, struct error *err)
{
	auto_close int fd = wire_connect(project, err);

	if (fd < 0 || !wire_send(fd, cmd, args, NULL, err))
		return false;
	*client = (struct runner_client){.fd = steal_fd(&fd),
	                                 .input.max = LINE_MAX_BYTES};
	return true;
}

void
runner_client_close(struct runner_client *client)
{
	cleanup_close(&client->fd);
	line_reader_free(&client->input);
}

bool
runner_client_fill(struct runner_client *client, struct error *err)
{
	if (client->input.discarding)
		return error_set(err, "atlas dev sent a line that is too long");
	return line_reader_fill(&client->input, client->fd) ||
	       error_set(err, "atlas dev closed the connection");
}

bool
runner_client_line(struct runner_client *client, struct span *line)
{
	return line_reader_next(&client->input, line) == LINE_READ_WHOLE;
}
