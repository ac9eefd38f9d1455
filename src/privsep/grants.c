/*
 * The body of a MSG_OPEN_MANY has, for each file, a byte that says what and a
 * name with its NUL. That of the answer has a struct open_result for each, and
 * the descriptors come with it in the same order.
 */
#include "atlas/privsep/grants.h"
#include "atlas/base/io.h"
#include "atlas/privsep/packet.h"

#include <pthread.h>

#define BODY_MAX (PACKET_MAX - sizeof(struct message_header))

struct open_result {
	struct file_info info;
	int32_t opened;
	int32_t code;
};

_Static_assert(PROJECT_EXPECTED_MAX <= IO_FDS_MAX &&
                       PROJECT_EXPECTED_MAX * sizeof(struct open_result) <=
                               BODY_MAX,
               "the answer to a batch does not fit a packet");

static bool
answer_one(const struct role *role, int worker, const struct message *asked)
{
	auto_error struct error err = {0};
	struct file_info info = {0};
	auto_close int fd =
		role->grant(role, asked->id, asked->body.data, &info, &err);

	if (fd < 0)
		return packet_send(worker,
		                   (struct message){.type = MSG_REFUSED,
		                                    .id = (uint32_t)err.code,
		                                    .body = span_of(err.text)});
	return packet_send_fd(
		worker,
		(struct message){.type = MSG_OPENED,
	                         .body = {(char *)&info, sizeof(info)}},
		fd);
}

static bool
answer_many(const struct role *role, int worker, struct span asked)
{
	struct opening openings[PROJECT_EXPECTED_MAX];
	struct open_result results[PROJECT_EXPECTED_MAX];
	int fds[PROJECT_EXPECTED_MAX];
	size_t count = 0, opened = 0;

	/* A NUL follows the body, so each name has an end. */
	for (; asked.len > 0; count++) {
		if (count == ARRAY_LEN(openings))
			return false;
		openings[count] =
			(struct opening){.file = (uint8_t)asked.data[0],
		                         .name = (char *)asked.data + 1,
		                         .fd = -1};
		asked = span_skip(asked, strlen(asked.data + 1) + 2);
	}
	role->grant_many(role, openings, count);
	for (size_t i = 0; i < count; i++) {
		results[i] = (struct open_result){.info = openings[i].info,
		                                  .opened = openings[i].fd >= 0,
		                                  .code = openings[i].err.code};
		error_clear(&openings[i].err);
		if (openings[i].fd >= 0)
			fds[opened++] = openings[i].fd;
	}

	bool sent = packet_send_fds(
		worker,
		(struct message){
			.type = MSG_OPEN_MANY,
			.body = {(char *)results, count * sizeof(*results)}},
		fds, opened);

	while (opened > 0)
		close(fds[--opened]);
	return sent;
}

bool
grants_answer(const struct role *role, int worker)
{
	struct packet request;
	const struct message *asked = &request.message;

	if (!packet_receive(worker, &request, NULL))
		return false;
	if (asked->type == MSG_OPEN_MANY && role->grant_many != NULL)
		return answer_many(role, worker, asked->body);
	return asked->type == MSG_OPEN &&
	       strlen(asked->body.data) == asked->body.len &&
	       answer_one(role, worker, asked);
}

/* If it fails the broker is gone, or done with us. */
static void
exchange(int broker, struct message request, struct packet *reply, int *fds,
         size_t room)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	if (!packet_send(broker, request) ||
	    !packet_receive_fds(broker, reply, fds, room))
		_exit(EXIT_FAILURE);
	pthread_mutex_unlock(&lock);
}

int
broker_open(int broker, uint32_t what, const char *name, struct file_info *info,
            struct error *err)
{
	struct packet reply;
	int fd;

	exchange(broker, (struct message){MSG_OPEN, what, span_of(name)},
	         &reply, &fd, 1);
	if (reply.message.type == MSG_REFUSED) {
		error_set(err, "%s", reply.message.body.data);
		err->code = (int)reply.message.id;
	} else if (fd < 0) {
		error_format(err, EMFILE, "cannot receive a descriptor");
	} else {
		memcpy(info, reply.message.body.data, sizeof(*info));
	}
	return fd;
}

/* Those that do not fit the packet stay unopened, for no reason. */
void
broker_open_many(int broker, struct opening *openings, size_t count)
{
	auto_buf struct buf body = {0};
	struct packet reply;
	int fds[PROJECT_EXPECTED_MAX];
	size_t asked = 0;

	for (; asked < count &&
	       body.len + strlen(openings[asked].name) + 2 <= BODY_MAX;
	     asked++)
		buf_printf(&body, "%c%s%c", openings[asked].file,
		           openings[asked].name, 0);
	exchange(broker,
	         (struct message){.type = MSG_OPEN_MANY,
	                          .body = buf_span(&body)},
	         &reply, fds, ARRAY_LEN(fds));
	for (size_t i = 0, taken = 0; i < asked; i++) {
		struct open_result result;

		memcpy(&result, reply.message.body.data + i * sizeof(result),
		       sizeof(result));
		openings[i].info = result.info;
		openings[i].err.code = result.code;
		openings[i].fd = result.opened ? fds[taken++] : -1;
	}
}
