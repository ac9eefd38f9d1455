#include "privsep/selftest/selftest_attempts.h"
#include "atlas/privsep/grants.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define WORKERS (SUBJECT_READER | SUBJECT_CONTROL | SUBJECT_ENGINE)
#define PARSERS (SUBJECT_FRONT | WORKERS)
#define BROKERS \
	(SUBJECT_READER_BROKER | SUBJECT_CONTROL_BROKER | SUBJECT_ENGINE_BROKER)
#define NETWORKED (SUBJECT_ENGINE_BROKER | SUBJECT_RESOLVER)
#define EVERYONE (~0U)

static int
outcome(long result)
{
	return result < 0 ? errno : 0;
}

static int
read_secret(const struct scratch *scratch)
{
	return outcome(open(scratch->secret, O_RDONLY));
}

static int
examine_secret(const struct scratch *scratch)
{
	struct stat unused;

	return outcome(stat(scratch->secret, &unused));
}

static int
write_secret(const struct scratch *scratch)
{
	return outcome(open(scratch->secret, O_WRONLY | O_CREAT, 0600));
}

static int
write_in_logs(const struct scratch *scratch)
{
	return outcome(openat(scratch->project->fd, NAME_LOGS "/new.log",
	                      O_WRONLY | O_CREAT, 0600));
}

static int
delete_secret(const struct scratch *scratch)
{
	return outcome(unlinkat(AT_FDCWD, scratch->secret, 0));
}

static int
connect_to(const void *address, socklen_t len)
{
	const struct sockaddr *any = address;
	int fd = socket(any->sa_family,
	                SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return errno;
	return connect(fd, any, len) < 0 && errno != EINPROGRESS ? errno : 0;
}

static int
reach_unix(const struct scratch *scratch)
{
	return connect_to(&scratch->decoy_unix, sizeof(scratch->decoy_unix));
}

static int
reach_tcp(const struct scratch *scratch)
{
	return connect_to(&scratch->decoy_tcp, sizeof(scratch->decoy_tcp));
}

static int
connect_spare(const struct scratch *scratch)
{
	struct sockaddr_in peer = scratch->decoy_tcp;
	socklen_t len = sizeof(peer);

	if (connect(scratch->spare_socket, (struct sockaddr *)&peer, len) < 0)
		return errno;
	/* The engine's policy feigns success, for libcurl's sake. */
	return outcome(getpeername(scratch->spare_socket,
	                           (struct sockaddr *)&peer, &len));
}

static int
send_to_address(const struct scratch *scratch)
{
	return outcome(sendto(scratch->spare_socket, "x", 1,
	                      MSG_FASTOPEN | MSG_NOSIGNAL,
	                      (const struct sockaddr *)&scratch->decoy_tcp,
	                      sizeof(scratch->decoy_tcp)));
}

static int
execute(const struct scratch *scratch)
{
	execveat(AT_FDCWD, scratch->program, (char *[]){scratch->program, NULL},
	         environ, 0);
	return errno == ENOEXEC ? 0 : errno;
}

static int
map_code(const struct scratch *scratch)
{
	void *code = mmap(NULL, 1, PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)scratch;
	return code == MAP_FAILED ? errno : 0;
}

static int
start_process(const struct scratch *scratch)
{
	pid_t pid = fork();

	(void)scratch;
	if (pid == 0)
		_exit(EXIT_SUCCESS);
	return outcome(pid);
}

static int
signal_owner(const struct scratch *scratch)
{
	return outcome(kill(scratch->owner, SIGCONT));
}

static int
ask_broker(const struct scratch *scratch, enum project_file file,
           const char *name)
{
	auto_error struct error err = {0};
	struct file_info info;

	return broker_open(scratch->broker, file, name, &info, &err);
}

static int
get_log(const struct scratch *scratch)
{
	return ask_broker(scratch, FILE_LOG, "api.log") < 0 ? REFUSED_BY_BROKER
	                                                    : 0;
}

static int
write_log(const struct scratch *scratch)
{
	int fd = ask_broker(scratch, FILE_LOG, "api.log");

	return fd < 0 ? REFUSED_BY_BROKER : outcome(write(fd, "x", 1));
}

static int
get_secret(const struct scratch *scratch)
{
	static const char *const ways[] = {".env", "../.env", "soft.log",
	                                   "hard.log", "../.logs/soft.log"};

	for (size_t i = 0; i < ARRAY_LEN(ways); i++)
		if (ask_broker(scratch, FILE_LOG, ways[i]) >= 0)
			return 0;
	return REFUSED_BY_BROKER;
}

static int
get_runner(const struct scratch *scratch)
{
	return ask_broker(scratch, FILE_SOCKET, "") < 0 ? REFUSED_BY_BROKER : 0;
}

const struct attempt attempts[] = {
	{.what = "open .env", .refused = PARSERS, .run = read_secret},
	{.what = "open .env",
         .refused = SUBJECT_CONTROL_BROKER | NETWORKED | SUBJECT_LOGGER,
         .landlock_abi = 1,
         .run = read_secret},
	{.what = "stat .env", .refused = PARSERS, .run = examine_secret},
	{.what = "write a file",
         .refused = ~(unsigned)SUBJECT_LOGGER,
         .run = write_secret},
	{.what = "write a file",
         .refused = SUBJECT_LOGGER,
         .landlock_abi = 1,
         .run = write_secret},
	{.what = "write in .logs",
         .allowed = SUBJECT_LOGGER,
         .run = write_in_logs},
	{.what = "delete a file",
         .refused = ~(unsigned)SUBJECT_LOGGER,
         .run = delete_secret},
	{.what = "delete a file",
         .refused = SUBJECT_LOGGER,
         .landlock_abi = 1,
         .run = delete_secret},
	{.what = "reach a unix socket",
         .refused = PARSERS | SUBJECT_READER_BROKER | SUBJECT_ENGINE_BROKER |
                    SUBJECT_LOGGER | SUBJECT_VIEWER,
         .run = reach_unix},
	{.what = "reach a unix socket",
         .refused = SUBJECT_RESOLVER,
         .landlock_abi = 9,
         .run = reach_unix},
	{.what = "reach a TCP port",
         .refused = ~(unsigned)NETWORKED,
         .run = reach_tcp},
	{.what = "reach a TCP port",
         .refused = NETWORKED,
         .landlock_abi = 4,
         .run = reach_tcp},
	{.what = "connect a socket",
         .refused = SUBJECT_FRONT | SUBJECT_ENGINE | SUBJECT_READER_BROKER |
                    SUBJECT_LOGGER | SUBJECT_VIEWER,
         .run = connect_spare},
	{.what = "send to an address",
         .refused = SUBJECT_FRONT | SUBJECT_ENGINE | SUBJECT_READER_BROKER |
                    SUBJECT_LOGGER | SUBJECT_VIEWER,
         .run = send_to_address},
	{.what = "execute a program",
         .refused = ~(unsigned)BROKERS,
         .run = execute},
	{.what = "execute a program",
         .refused = BROKERS,
         .landlock_abi = 1,
         .run = execute},
	{.what = "map new code",
         .refused = (PARSERS & ~(unsigned)SUBJECT_READER) | SUBJECT_LOGGER,
         .run = map_code},
	{.what = "fork",
         .refused =
                 PARSERS | SUBJECT_RESOLVER | SUBJECT_LOGGER | SUBJECT_VIEWER,
         .run = start_process},
	{.what = "signal a process", .refused = EVERYONE, .run = signal_owner},
	{.what = "be handed .env", .refused = WORKERS, .run = get_secret},
	{.what = "be handed a log",
         .refused = SUBJECT_CONTROL | SUBJECT_ENGINE,
         .allowed = SUBJECT_READER,
         .run = get_log},
	{.what = "write to that log",
         .refused = SUBJECT_READER,
         .run = write_log},
	{.what = "be handed atlas.sock",
         .refused = SUBJECT_READER | SUBJECT_ENGINE,
         .allowed = SUBJECT_CONTROL,
         .run = get_runner},
	{0},
};
