#include "dashboard/runner_client.h"
#include "dashboard/dashboard_broker.h"

/* The snapshot is one line, with the recent output of every service. */
#define LINE_MAX_BYTES (128 << 20)

bool
runner_client_open(struct runner_client *client, const char *cmd, json_t *args,
                   struct error *err)
{
	*client = (struct runner_client){
		.fd = dashboard_broker_request(cmd, args, err),
		.input.max = LINE_MAX_BYTES};
	return client->fd >= 0;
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
