#include "runner/health/check.h"
#include "atlas/base/alloc.h"
#include "atlas/base/path.h"
#include "runner/health/address.h"
#include "runner/process/environment.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#define HEAD_MAX 16384
#define STOP_TIMEOUT_MS 1000

/* Servers complain of a client that hangs up early, so replies are read. */
#define DRAIN_MAX (1 << 20)
#define BODY_MS 3000 /* a stream may never end */

/* A proxy with nothing behind it hangs up within this time. */
#define PROXY_HOLD_MS 150

static void connect_next(struct check *check, int last_error);

static void
disconnect(struct check *check)
{
	callback_cancel(&check->ready);
	cleanup_close(&check->fd);
	buf_free(&check->reply);
	check->connected = false;
	check->drained = 0;
}

void
check_cancel(struct check *check)
{
	check->busy = false;
	callback_cancel(&check->deadline);
	disconnect(check);
	job_stop(&check->job);
}

static void
conclude(struct check *check, enum check_result result, const char *why)
{
	check_cancel(check);
	check->done(check->context, result, why);
}

/* Leaves the connection open, to be drained. */
static void
judge_status(struct check *check, int status)
{
	bool good = status >= check->target.min_status &&
	            status <= check->target.max_status;
	char why[32];

	snprintf(why, sizeof(why), "HTTP %d", status);
	check->busy = false;
	callback_cancel(&check->deadline);
	check->done(check->context, good ? CHECK_PASSED : CHECK_FAILED, why);
}

int
check_http_status(struct span reply)
{
	bool interim = false;
	struct span line, version, code;
	uint64_t status;

	while (memchr(reply.data, '\n', reply.len) != NULL) {
		span_split(&reply, '\n', &line);
		line = span_trim(line);
		if (interim) {
			interim = line.len > 0;
			continue;
		}
		if (!span_split(&line, ' ', &version) ||
		    !span_starts(version, "HTTP/") ||
		    !span_split(&line, ' ', &code) || code.len != 3 ||
		    !span_to_u64(code, &status) || status < 100)
			return -1;
		if (status >= 200)
			return (int)status;
		interim = true;
	}
	return 0;
}

static void
read_to_end(struct check *check, struct span bytes)
{
	if (bytes.len > 0 && check->drained == 0) {
		check->status = check_http_status(bytes);
		callback_after(&check->deadline, BODY_MS);
	}
	if (bytes.len == 0 || (check->drained += bytes.len) > DRAIN_MAX)
		conclude(check, CHECK_PASSED, "answered");
}

static void
read_reply(struct check *check)
{
	char bytes[HEAD_MAX];
	ssize_t count = read(check->fd, bytes, sizeof(bytes));

	if (count < 0 && errno == EAGAIN)
		return;
	if (!check->busy) {
		if (count <= 0 || (check->drained += (size_t)count) > DRAIN_MAX)
			disconnect(check);
		return;
	}
	if (check->target.to_end) {
		read_to_end(
			check,
			(struct span){bytes, count > 0 ? (size_t)count : 0});
		return;
	}
	if (count <= 0) {
		conclude(check, CHECK_FAILED, "closed without a reply");
		return;
	}
	if (check->target.url == NULL) {
		conclude(check, CHECK_PASSED, "connected");
		return;
	}
	buf_add(&check->reply, (struct span){bytes, (size_t)count});

	int status = check_http_status(buf_span(&check->reply));

	if (status > 0)
		judge_status(check, status);
	else if (status < 0 || check->reply.len > HEAD_MAX)
		conclude(check, CHECK_FAILED, "the reply is not HTTP");
}

static void
run_program(struct check *check, const char *const *argv, json_t *environment,
            const struct confine_subject *subject)
{
	if (check->job.live) {
		conclude(check, CHECK_UNKNOWN, "the last probe has not ended");
		return;
	}
	job_start(&check->job,
	          &(struct job_order){.label = "probe",
	                              .argv = argv,
	                              .subject = subject,
	                              .environment = environment,
	                              .stop = {SIGTERM, STOP_TIMEOUT_MS},
	                              .dir = check->target.dir});
}

/* A URL may hold a password, and arguments are there for all users to read. */
static void
run_helper(struct check *check)
{
	auto_error struct error err = {0};
	auto_free char *path = libexec_path("atlas-probe", &err);
	json_auto_t *environment = environment_new(NULL);

	if (path == NULL) {
		conclude(check, CHECK_FAILED, err.text);
		return;
	}
	variables_set(environment, "ATLAS_PROBE_URL", check->target.url);
	if (check->address.loopback)
		variables_set(environment, "ATLAS_PROBE_LOOPBACK", "1");
	else
		json_object_del(environment, "ATLAS_PROBE_LOOPBACK");
	run_program(check, (const char *[]){path, NULL}, environment, NULL);
}

static void
on_exited(void *context, int wait_status)
{
	struct check *check = context;
	auto_free char *outcome = job_outcome(&check->job, wait_status);
	const char *line = job_last_line(&check->job);

	check->status = job_exit_code(wait_status);
	if (check->job.unstarted)
		conclude(check, CHECK_UNKNOWN, line);
	else if (check->target.command != NULL)
		conclude(check, wait_status == 0 ? CHECK_PASSED : CHECK_FAILED,
		         outcome);
	else if (wait_status != 0)
		conclude(check, CHECK_FAILED, line);
	else
		judge_status(check, (int)strtol(line, NULL, 10));
}

/*
 * Dialling a free port often enough connects a socket to itself. A reset keeps
 * it from holding the port that the service is about to bind.
 */
static bool
drop_if_self_connected(int fd)
{
	union endpoint near = {0}, far = {0};
	socklen_t len = sizeof(near);

	if (getsockname(fd, &near.any, &len) < 0 ||
	    getpeername(fd, &far.any, &len) < 0 ||
	    memcmp(&near, &far, len) != 0)
		return false;
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
	           sizeof(struct linger));
	return true;
}

static void
on_connected(struct check *check)
{
	const char *request = check->address.request;

	if (check->target.url == NULL && check->target.proxied) {
		check->connected = true;
		callback_on(&check->ready, check->fd, EV_READ);
		callback_after(&check->deadline, PROXY_HOLD_MS);
	} else if (check->target.url == NULL) {
		conclude(check, CHECK_PASSED, "connected");
	} else if (request == NULL) {
		disconnect(check);
		run_helper(check);
	} else if (send(check->fd, request, strlen(request), MSG_NOSIGNAL) <
	           0) {
		conclude(check, CHECK_FAILED, strerror(errno));
	} else {
		check->connected = true;
		callback_on(&check->ready, check->fd, EV_READ);
	}
}

static void
try_other(struct check *check, int error)
{
	disconnect(check);
	check->current = (check->current + 1) % check->address.count;
	connect_next(check, error);
}

static void
on_ready(void *context)
{
	struct check *check = context;
	int error = 0;

	if (check->connected) {
		read_reply(check);
		return;
	}
	getsockopt(check->fd, SOL_SOCKET, SO_ERROR, &error,
	           &(socklen_t){sizeof(error)});
	if (error == 0 && drop_if_self_connected(check->fd))
		error = ECONNREFUSED;
	if (error == 0)
		on_connected(check);
	else
		try_other(check, error);
}

static void
connect_next(struct check *check, int last_error)
{
	const union endpoint *to = &check->address.endpoints[check->current];

	if (check->tried++ == check->address.count) {
		conclude(check, CHECK_REFUSED,
		         check->address.loopback ? "connection refused"
		                                 : strerror(last_error));
		return;
	}
	check->fd = socket(to->any.sa_family,
	                   SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (check->fd < 0 && errno != EAFNOSUPPORT)
		conclude(check, CHECK_UNKNOWN, strerror(errno));
	else if (connect(check->fd, &to->any, sizeof(*to)) == 0 ||
	         errno == EINPROGRESS)
		callback_on(&check->ready, check->fd, EV_WRITE);
	else
		try_other(check, errno);
}

static void
on_deadline(void *context)
{
	struct check *check = context;
	auto_free char *why =
		xasprintf("no answer in %us", check->target.timeout_s);

	if (check->connected && check->target.url == NULL)
		conclude(check, CHECK_PASSED, "connected");
	else
		conclude(check, CHECK_FAILED, why);
}

void
check_run(struct check *check)
{
	check_cancel(check);
	check->busy = true;
	check->tried = 0;
	check->status = -1;
	callback_after(&check->deadline,
	               (int64_t)check->target.timeout_s * 1000);
	if (check->target.command != NULL) {
		json_auto_t *environment =
			check->target.environment(check->context);
		struct confine_subject subject =
			check->target.subject(check->context);

		run_program(check, JOB_SHELL(check->target.command),
		            environment, &subject);
	} else if (check->address.count == 0) {
		run_helper(check);
	} else {
		connect_next(check, 0);
	}
}

void
check_init(struct check *check, struct jobs *jobs, check_fn *done,
           void *context)
{
	*check = (struct check){
		.done = done,
		.context = context,
		.fd = -1,
		.ready = callback_make(jobs->loop, on_ready, check),
		.deadline = callback_make(jobs->loop, on_deadline, check),
	};
	job_init(&check->job, jobs, (struct output_target){0},
	         (struct job_owner){.context = check, .exited = on_exited});
}

void
check_set_target(struct check *check, struct check_target target)
{
	free(check->address.request);
	check->target = target;
	check->current = 0;
	if (target.url != NULL)
		check->address = address_of_url(target.url);
	else if (target.port != 0)
		check->address = address_of_port(target.port);
	else
		check->address = (struct address){0};
}

bool
check_is_costly(const struct check *check)
{
	return check->target.command != NULL ||
	       (check->target.url != NULL && check->address.request == NULL);
}

void
check_free(struct check *check)
{
	disconnect(check);
	callback_free(&check->ready);
	callback_free(&check->deadline);
	job_free(&check->job);
	free(check->address.request);
}
