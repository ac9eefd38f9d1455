/* Whatever a worker asks of its broker, it never gets .env or a way to write.
 */
#include "atlas/control/control.h"
#include "atlas/privsep/packet.h"
#include "atlas/reader/reader.h"
#include "fuzz.h"
#include "privsep/selftest/selftest_attempts.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct scratch scratch;

static void
clean_up(void)
{
	scratch_remove(&scratch);
}

static void
ask(struct role role, struct message request, bool for_sockets)
{
	auto_error struct error err = {0};
	struct file_info info;
	struct stat got, secret;
	auto_close int fd =
		role.grant(&role, request.id, request.body.data, &info, &err);

	if (fd < 0) {
		REQUIRE(err.text != NULL);
		return;
	}
	REQUIRE(fstat(fd, &got) == 0 && stat(scratch.secret, &secret) == 0);
	REQUIRE(got.st_dev != secret.st_dev || got.st_ino != secret.st_ino);
	REQUIRE(S_ISSOCK(got.st_mode) == for_sockets);
	if (for_sockets)
		close(accept(scratch.listeners[0], NULL, NULL));
	else
		REQUIRE((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int pair[2];
	auto_error struct error err = {0};
	struct packet packet;

	if (scratch.root == NULL) {
		REQUIRE(scratch_make(&scratch, &err) && atexit(clean_up) == 0);
		REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0);
	}
	if (size == 0 || send(pair[0], data, size, MSG_DONTWAIT) < 0 ||
	    !packet_receive(pair[1], &packet, NULL))
		return 0;
	ask(reader_role(scratch.project, false), packet.message, false);
	ask(control_role(scratch.project, false), packet.message, true);
	return 0;
}
