/*
 * libcurl asks for a new socket in a callback that cannot wait. So a transfer
 * that finds no idle connection is made to fail before it has sent anything,
 * and starts again when the broker has connected one for it.
 */
#include "engine/transfer.h"
#include "atlas/base/alloc.h"
#include "atlas/base/budget.h"
#include "atlas/privsep/grants.h"
#include "atlas/privsep/packet.h"
#include "engine/dial.h"
#include "engine/multi.h"
#include "engine/trust.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/queue.h>

#define CONNECTIONS_MAX 256
#define SPARE_MAX 64
#define HEADERS_MAX (256 << 10)

struct transfer {
	CURL *handle;
	struct event *deadline;
	char detail[CURL_ERROR_SIZE];
	SLIST_ENTRY(transfer) spare;

	struct engine_exchange *exchange;
	struct curl_slist *headers;
	struct event *dial; /* while the broker connects */
	int socket;         /* from the broker, until libcurl takes it */
	bool dialled;
	bool wants_socket;
	size_t header_bytes;
	bool too_large;
	struct budget_share memory;
};

/* While it is short, replies over SMALL_REPLY are read one at a time. */
#define SMALL_REPLY (64 << 10)
static struct budget reply_budget =
	BUDGET(reply_budget, .limit = 32 << 20, .may_overdraw = true);

static struct {
	struct event_base *base;
	int broker;
	const char *url;
	struct curl_slist *nowhere;
	SLIST_HEAD(, transfer) spare;
	size_t spare_count;
	/* libcurl tells which connection it has chosen only by its port. */
	int socket_of_port[UINT16_MAX + 1];
} self;

static curl_socket_t
take_socket(void *arg, curlsocktype purpose, struct curl_sockaddr *address)
{
	struct transfer *transfer = arg;

	(void)purpose, (void)address;
	transfer->wants_socket = transfer->socket < 0;
	return steal_fd(&transfer->socket);
}

static int
is_connected(void *arg, curl_socket_t socket, curlsocktype purpose)
{
	/* An IPv4 address has its port in the same place. */
	struct sockaddr_in6 local = {0};
	socklen_t len = sizeof(local);

	(void)arg, (void)purpose;
	if (getsockname(socket, (struct sockaddr *)&local, &len) == 0)
		self.socket_of_port[ntohs(local.sin6_port)] = socket;
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static bool
may_send(const struct engine_exchange *exchange)
{
	return !exchange->sent || exchange->repeatable;
}

/*
 * libcurl 7 takes an idle connection for live if TLS's goodbye is unread, and
 * from 8.22 it does not check one that was used within the last second.
 */
static bool
was_closed(int local_port)
{
	struct pollfd connection = {
		.fd = self.socket_of_port[(uint16_t)local_port],
		.events = POLLRDHUP};

	return poll(&connection, 1, 0) > 0;
}

/* libcurl repeats any request whose reused connection ends in silence. */
static int
before_request(void *arg, char *peer, char *local, int peer_port,
               int local_port)
{
	struct transfer *transfer = arg;

	(void)peer, (void)local, (void)peer_port;
	transfer->wants_socket = !transfer->dialled && was_closed(local_port);
	if (transfer->wants_socket || !may_send(transfer->exchange))
		return CURL_PREREQFUNC_ABORT;
	transfer->exchange->sent = true;
	return CURL_PREREQFUNC_OK;
}

static size_t
on_header(char *bytes, size_t size, size_t count, void *arg)
{
	struct transfer *transfer = arg;

	transfer->header_bytes += size * count;
	if (transfer->header_bytes > HEADERS_MAX)
		return 0;
	engine_response_header(&transfer->exchange->response,
	                       (struct span){bytes, size * count});
	return size * count;
}

static size_t
on_body(char *bytes, size_t size, size_t count, void *arg)
{
	struct transfer *transfer = arg;
	struct buf *body = &transfer->exchange->response.body;
	size_t len = size * count;

	transfer->too_large |= body->len + len > ENGINE_REPLY_MAX;
	if (transfer->too_large)
		return 0;
	if (body->len + len <= SMALL_REPLY)
		budget_set(&transfer->memory, body->len + len);
	else if (!budget_take(&transfer->memory, len))
		return CURL_WRITEFUNC_PAUSE;
	buf_add(body, (struct span){bytes, len});
	return len;
}

static void
on_memory(evutil_socket_t fd, short what, void *arg)
{
	struct transfer *transfer = arg;

	(void)fd, (void)what;
	if (transfer->memory.waiting)
		multi_resume(transfer->handle);
}

static void
end_dial(struct transfer *transfer)
{
	if (transfer->dial == NULL)
		return;

	int reply = event_get_fd(transfer->dial);
	event_free(steal(&transfer->dial));
	close(reply);
}

/* A handle that ends while it is paused would stay so. */
static void
release(struct transfer *transfer)
{
	bool reusable = !transfer->memory.waiting;

	budget_set(&transfer->memory, 0);
	if (reusable && self.spare_count < SPARE_MAX) {
		SLIST_INSERT_HEAD(&self.spare, transfer, spare);
		self.spare_count++;
		return;
	}
	curl_easy_cleanup(transfer->handle);
	event_free(transfer->deadline);
	event_free(transfer->memory.wake);
	free(transfer);
}

/* The handle is not running. */
static void
finish(struct transfer *transfer, enum transfer_end end, const char *detail)
{
	struct engine_exchange *exchange = transfer->exchange;

	if (exchange->sent)
		curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE,
		                  &exchange->response.status);
	exchange->ended(exchange, end, detail);
	evtimer_del(transfer->deadline);
	end_dial(transfer);
	cleanup_close(&transfer->socket);
	curl_slist_free_all(steal(&transfer->headers));
	release(transfer);
}

static void
on_deadline(evutil_socket_t fd, short what, void *arg)
{
	struct transfer *transfer = arg;
	auto_free char *detail = xasprintf("no whole reply within %d s",
	                                   transfer->exchange->limit_s);

	(void)fd, (void)what;
	multi_remove(transfer->handle);
	finish(transfer, TRANSFER_TIMED_OUT, detail);
}

static void
attempt(struct transfer *transfer)
{
	transfer->wants_socket = false;
	transfer->detail[0] = '\0';
	curl_easy_setopt(transfer->handle, CURLOPT_FRESH_CONNECT,
	                 (long)transfer->dialled);
	multi_add(transfer->handle);
}

static void
on_dialled(evutil_socket_t reply, short what, void *arg)
{
	struct transfer *transfer = arg;
	struct packet packet;
	bool answered = packet_receive(reply, &packet, &transfer->socket);

	(void)what;
	end_dial(transfer);
	if (transfer->socket >= 0)
		attempt(transfer);
	else if (answered && packet.message.type == MSG_REFUSED)
		finish(transfer, TRANSFER_UNREACHABLE,
		       packet.message.body.data);
	else
		finish(transfer, TRANSFER_UNREACHABLE, strerror(EMFILE));
}

static void
dial(struct transfer *transfer)
{
	auto_error struct error err = {0};
	struct file_info unused;
	int reply =
		broker_open(self.broker, OPEN_CONNECTION, "", &unused, &err);

	transfer->dialled = true;
	if (reply < 0) {
		finish(transfer, TRANSFER_UNREACHABLE, err.text);
		return;
	}
	transfer->dial = xcheck(
		event_new(self.base, reply, EV_READ, on_dialled, transfer));
	event_add(transfer->dial, NULL);
}

static enum transfer_end
end_of(const struct transfer *transfer, CURLcode result)
{
	if (transfer->too_large)
		return TRANSFER_TOO_LARGE;
	if (result == CURLE_OK)
		return TRANSFER_ANSWERED;
	if (result == CURLE_PEER_FAILED_VERIFICATION)
		return TRANSFER_UNTRUSTED;
	return result == CURLE_SSL_CONNECT_ERROR ? TRANSFER_NO_TLS
	                                         : TRANSFER_BROKEN;
}

static void
on_done(CURL *handle, CURLcode result)
{
	char *private;

	curl_easy_getinfo(handle, CURLINFO_PRIVATE, &private);

	struct transfer *transfer = (void *)private;
	if (transfer->wants_socket && !transfer->dialled &&
	    may_send(transfer->exchange))
		dial(transfer);
	else if (transfer->wants_socket || result == CURLE_ABORTED_BY_CALLBACK)
		finish(transfer, TRANSFER_BROKEN,
		       "it was closed with no reply");
	else if (transfer->header_bytes > HEADERS_MAX)
		finish(transfer, TRANSFER_BROKEN,
		       "its headers are larger than 256 KiB");
	else
		finish(transfer, end_of(transfer, result),
		       transfer->detail[0] != '\0'
		               ? transfer->detail
		               : curl_easy_strerror(result));
}

/* By default libcurl follows no redirect and keeps no cookie. */
static CURL *
handle_new(struct transfer *transfer)
{
	CURL *handle = xcheck(curl_easy_init());

	curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->detail);
	curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)SMALL_REPLY);
	curl_easy_setopt(handle, CURLOPT_PROXY, "");
	curl_easy_setopt(handle, CURLOPT_CONNECT_TO, self.nowhere);
	/* The broker has set it. */
	curl_easy_setopt(handle, CURLOPT_TCP_NODELAY, 0L);
	curl_easy_setopt(handle, CURLOPT_HTTP_VERSION,
	                 (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(handle, CURLOPT_USERAGENT,
	                 PACKAGE_NAME "/" PACKAGE_VERSION);
	curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, take_socket);
	curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, transfer);
	curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, is_connected);
	curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_request);
	curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
	curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
	trust_apply(handle);
	return handle;
}

static struct transfer *
acquire(void)
{
	struct transfer *transfer = SLIST_FIRST(&self.spare);

	if (transfer != NULL) {
		SLIST_REMOVE_HEAD(&self.spare, spare);
		self.spare_count--;
		return transfer;
	}
	transfer = xcalloc(1, sizeof(*transfer));
	transfer->handle = handle_new(transfer);
	transfer->memory = (struct budget_share){
		.budget = &reply_budget,
		.wake = xcheck(evtimer_new(self.base, on_memory, transfer))};
	transfer->deadline =
		xcheck(evtimer_new(self.base, on_deadline, transfer));
	transfer->socket = -1;
	return transfer;
}

static struct curl_slist *
header_list(const struct engine_request *request)
{
	/* Or libcurl would wait for leave to send a large body. */
	struct curl_slist *list = xcheck(curl_slist_append(NULL, "Expect:"));
	struct span rest = buf_span(&request->headers), line;

	while (span_split(&rest, '\0', &line))
		list = xcheck(curl_slist_append(list, line.data));
	return list;
}

/* Sets every option that an earlier caller's request may have set. */
static void
describe(struct transfer *transfer)
{
	const struct engine_request *request = &transfer->exchange->request;
	struct span body = buf_span(&request->body);
	auto_buf struct buf url = {0};
	CURL *handle = transfer->handle;

	buf_puts(&url, self.url);
	buf_add(&url, buf_span(&request->target));
	transfer->headers = header_list(request);
	if (curl_easy_setopt(handle, CURLOPT_URL, buf_string(&url)) ||
	    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST,
	                     transfer->exchange->method))
		fatal("out of memory");
	curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(handle, CURLOPT_FORBID_REUSE,
	                 (long)request->private_connection);
	curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)body.len);
	curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.data);
	if (!request->has_body)
		curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
}

void
transfer_start(struct engine_exchange *exchange)
{
	const struct timeval limit = {.tv_sec = exchange->limit_s};
	struct transfer *transfer = acquire();

	exchange->transfer = transfer;
	transfer->exchange = exchange;
	transfer->dialled = false;
	transfer->too_large = false;
	transfer->header_bytes = 0;
	describe(transfer);
	evtimer_add(transfer->deadline, &limit);
	attempt(transfer);
}

void
transfer_cancel(struct engine_exchange *exchange)
{
	multi_remove(exchange->transfer->handle);
	finish(exchange->transfer, TRANSFER_CANCELLED, "");
}

bool
transfer_init(struct event_base *base, int broker, const char *url,
              struct error *err)
{
	if (curl_global_sslset(CURLSSLBACKEND_OPENSSL, NULL, NULL) !=
	            CURLSSLSET_OK ||
	    curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(err, "cannot start libcurl with OpenSSL");

	CURLU *parsed = xcheck(curl_url());
	CURLUcode result = curl_url_set(parsed, CURLUPART_URL, url, 0);
	curl_url_cleanup(parsed);
	if (result != CURLUE_OK)
		return error_set(err, "--server: %s",
		                 curl_url_strerror(result));

	self.base = base;
	self.broker = broker;
	self.url = url;
	/* An address spares libcurl resolving; nothing connects to it. */
	self.nowhere = xcheck(curl_slist_append(NULL, "::127.0.0.1:"));
	multi_init(base, CONNECTIONS_MAX, on_done);
	return true;
}
