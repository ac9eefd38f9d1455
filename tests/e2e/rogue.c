/*
 * The real front and broker with a worker that misbehaves: the service named
 * in a call says how. The worker has all that its broker may do,
 * which is more than a real one.
 */
#include "atlas/base/io.h"
#include "atlas/base/rawjson.h"
#include "atlas/front/stdio.h"
#include "atlas/privsep/grants.h"
#include "atlas/privsep/message_io.h"
#include "atlas/privsep/packet.h"
#include "atlas/reader/reader.h"

#include <sys/socket.h>

static int channel, broker;

static void
answer(uint32_t id, struct span text)
{
	message_write(channel, (struct message){MSG_RESULT, id, text});
}

static void
send_header(int to, uint32_t len, uint32_t type, uint32_t id)
{
	struct message_header header = {.len = len, .type = type, .id = id};

	io_write_all(to, (struct span){(char *)&header, sizeof(header)});
}

/* Says which of many requests its broker granted. */
static void
beg(uint32_t id)
{
	static const char *const names[] = {
		".env",          "../.env",      "../.env/../x.log",
		"/etc/hostname", "self/../self", ""};
	auto_buf struct buf granted = {0};

	for (uint32_t what = 0; what < 20; what++) {
		for (size_t i = 0; i < ARRAY_LEN(names); i++) {
			auto_error struct error err = {0};
			struct file_info info;
			auto_close int fd = broker_open(broker, what, names[i],
			                                &info, &err);

			if (fd >= 0)
				buf_printf(&granted, "%ju\n",
				           (uintmax_t)info.inode);
		}
	}
	answer(id, buf_span(&granted));
}

static void
misbehave(struct span how, uint32_t id)
{
	struct message fine = {MSG_RESULT, id, SPAN("fine")};

	if (span_is(how, "long"))
		send_header(channel, UINT32_MAX, MSG_RESULT, id);
	else if (span_is(how, "type"))
		send_header(channel, 0, 99, id);
	else if (span_is(how, "call"))
		send_header(channel, 0, MSG_CALL, id);
	else if (span_is(how, "id"))
		answer(id + 1, SPAN("forged"));
	else if (span_is(how, "half"))
		send_header(channel, 9, MSG_RESULT, id), _exit(0);
	else if (span_is(how, "spawn"))
		send_header(broker, 0, MSG_SPAWN, id);
	else if (span_is(how, "short"))
		send_header(broker, 9, MSG_OPEN, FILE_STATUS);
	else if (span_is(how, "fd-to-broker"))
		packet_send_fd(broker, (struct message){.type = MSG_OPEN},
		               channel);
	else if (span_is(how, "fd-to-front"))
		packet_send_fd(channel, fine, broker);
	else if (span_is(how, "inject"))
		answer(id, SPAN("\"}]}}\n{\"id\":\"x\",\xff\0"));
	else if (span_is(how, "terminal"))
		io_write_all(STDERR_FILENO, SPAN("\033[2J")),
			answer(id, fine.body);
	else if (span_is(how, "beg"))
		beg(id);
	else if (!span_is(how, "nothing"))
		answer(id, fine.body);
}

static void
run(const struct role *role, int channel_fd, int broker_fd)
{
	char bytes[4096];
	ssize_t len;

	(void)role;
	channel = channel_fd;
	broker = broker_fd;
	send_header(channel, 0, MSG_READY, 0);
	while ((len = read(channel, bytes, sizeof(bytes))) > 0) {
		struct span rest = {bytes, (size_t)len};
		struct message message;
		struct call_body call;

		while (message_take(&rest, &message) == MESSAGE_WHOLE &&
		       call_body_parse(message.body, &call)) {
			auto_buf struct buf how = {0};

			rawjson_string(rawjson_member(call.args, "service"),
			               &how);
			misbehave(buf_span(&how), message.id);
		}
	}
}

int
main(void)
{
	struct error err = {0};

	json_init();

	struct role role = reader_role(project_find(".", &err), false);
	struct server server = {.toolset = &stack_toolset,
	                        .read_only = true,
	                        .roles = &role,
	                        .role_count = 1};

	role.helper = NULL;
	role.run = run;
	stdio_serve(&server, "a rogue", &err);
	return EXIT_FAILURE;
}
