#include "atlas/project/wire.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/line_reader.h"
#include "atlas/status/foreign.h"

#include <poll.h>
#include <sys/socket.h>

/* An error can list every service and action. */
#define REPLY_MAX (1 << 20)

#define CLOSED PROGRAM " dev closed the connection"

/* The kinds of error that a runner refuses with. */
static const char *const kinds[ERROR_KIND_COUNT] = {
	[ERROR_DENIED] = "denied",
	[ERROR_UNCONFIRMED] = "unconfirmed",
};

void
wire_add_question(struct buf *out, const char *confirm, const json_t *args)
{
	buf_puts(out, confirm);
	if (json_array_size(args) == 0)
		return;
	buf_puts(out, " Arguments: ");
	json_write(out, args, JSON_COMPACT);
}

bool
wire_unconfirmed(struct error *err, const char *label, const char *question)
{
	char *subject = xstrdup(label), *detail = xstrdup(question);

	error_of_kind(
		err, ERROR_UNCONFIRMED,
		"action '%s' requires confirmation: \"%s\". Ask the user, "
		"then retry with confirmed: true.",
		subject, detail);
	err->subject = subject;
	err->detail = detail;
	return false;
}

void
wire_write_refusal(struct buf *out, const struct error *err)
{
	json_auto_t *reply =
		json_pack("{s:b, s:o, s:s*, s:s*, s:s*}", "ok", false, "error",
	                  json_from_text(err->text), "kind", kinds[err->kind],
	                  "subject", err->subject, "detail", err->detail);

	json_write(out, reply, JSON_COMPACT);
	buf_putc(out, '\n');
}

static void
take_refusal(const json_t *reply, const char *why, struct error *err)
{
	const char *kind = json_get_string(reply, "kind");

	error_set(err, "%s", why);
	if (kind == NULL) {
		foreign_refusal(err);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (kinds[i] != NULL && strcmp(kinds[i], kind) == 0)
			err->kind = (enum error_kind)i;
	err->subject = xstrdup(json_get_text(reply, "subject"));
	err->detail = xstrdup(json_get_text(reply, "detail"));
}

int
wire_connect(const struct project *project, struct error *err)
{
	int fd = project_open(project, FILE_SOCKET, NULL, NULL, err);

	if (fd >= 0 || err->code == EMFILE || err->code == ENFILE ||
	    project_is_out_of_reach(err))
		return fd;
	if (err->code == PROJECT_UNKNOWN) {
		err->kind = ERROR_NOT_RUNNING;
		return -1;
	}
	if (err->code == EAGAIN) {
		error_set(err, WIRE_BUSY);
		return -1;
	}
	error_of_kind(err, ERROR_NOT_RUNNING, WIRE_NOT_RUNNING);
	return -1;
}

bool
wire_send(int fd, const char *cmd, json_t *args, json_t *caller,
          struct error *err)
{
	json_auto_t *request = json_pack(
		"{s:s, s:O*, s:O*, s:o*}", "cmd", cmd, "args", args, "caller",
		caller, "awaited", caller == NULL ? json_true() : NULL);
	auto_buf struct buf line = {0};

	json_write(&line, request, JSON_COMPACT);
	buf_putc(&line, '\n');
	if (line.len > WIRE_LINE_MAX)
		return error_set(err, "request too large");
	/*
	 * A line fits an empty socket's buffer. A runner that has hung up may
	 * have said why first, so that is left for the read to find.
	 */
	if (send(fd, line.data, line.len, MSG_NOSIGNAL) < 0 && errno != EPIPE)
		return error_sys(err, "cannot write to " PROGRAM " dev");
	return true;
}

json_t *
wire_parse_reply(struct span line, struct error *err)
{
	json_auto_t *reply = json_loadb(line.data, line.len, 0, NULL);
	json_t *data = json_object_get(reply, "data");
	const char *why = json_get_string(reply, "error");

	if (json_get_bool(reply, "ok"))
		return data != NULL ? json_incref(data) : json_null();
	take_refusal(reply,
	             why != NULL ? why : PROGRAM " dev sent an invalid reply",
	             err);
	return NULL;
}

static bool
read_line(struct line_reader *input, int fd, struct span *line,
          struct error *err)
{
	int64_t deadline = clock_steady_ms() + WIRE_CLIENT_WAIT_MS;
	struct pollfd waiting = {.fd = fd, .events = POLLIN};
	enum line_read read;

	while ((read = line_reader_next(input, line)) == LINE_READ_NONE) {
		int64_t left = deadline - clock_steady_ms();

		if (left <= 0 || poll(&waiting, 1, (int)left) == 0)
			return error_set(err, WIRE_TIMED_OUT);
		if (!line_reader_fill(input, fd))
			return error_set(err, CLOSED);
	}
	return read == LINE_READ_WHOLE ||
	       error_set(err, PROGRAM " dev sent a reply that is too large");
}

json_t *
wire_exchange(int fd, const char *cmd, json_t *args, json_t *caller,
              struct error *err)
{
	CLEANUP(line_reader_free) struct line_reader input = {.max = REPLY_MAX};
	struct span line;

	if (!wire_send(fd, cmd, args, caller, err) ||
	    !read_line(&input, fd, &line, err))
		return NULL;
	return wire_parse_reply(line, err);
}

json_t *
wire_call(const struct project *project, const char *cmd, json_t *args,
          json_t *caller, struct error *err)
{
	auto_close int fd = wire_connect(project, err);

	return fd >= 0 ? wire_exchange(fd, cmd, args, caller, err) : NULL;
}
