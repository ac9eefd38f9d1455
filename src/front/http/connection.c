/*
 * Only advance() calls a handler or frees a connection. Everything else changes
 * its state and wakes it, which rules out a use after free in a caller.
 */
#include "front/http/connection.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/write_queue.h"
#include "front/http/http_input.h"
#include "front/http/http_write.h"

#include <event2/event.h>
#include <sys/socket.h>

/* A client has TIMEOUT_MS for a head, or for each PROGRESS_BYTES of a body. */
#define TIMEOUT_MS 10000
#define PROGRESS_BYTES (64 << 10)
#define IDLE_MS 75000 /* load balancers commonly give up at 60 s */
#define BUDGET_WAIT_MS 30000
#define HEARTBEAT_MS 15000
#define EVICT_AFTER_MS 1000

#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"

static const struct http_fault too_slow = {STATUS_TIMEOUT,
                                           "the request came too slowly"};
static const struct http_fault over_budget = {
	STATUS_UNAVAILABLE, "too many large requests are under way; try again"};

enum connection_phase {
	CONN_IDLE,
	CONN_HEAD,
	CONN_HANDLER,
	CONN_BUDGET,
	CONN_BODY,
	CONN_ANSWERED,
	CONN_LINGER, /* closing with input unread would reset the response */
	CONN_CLOSED,
};

struct connection {
	enum connection_phase phase;
	struct event *readable;
	struct event *wake;
	int64_t since; /* the phase began, or the client last made progress */
	size_t moved;  /* since then */
	struct http_input input;
	struct write_queue out;
	struct budget_share out_memory;
	bool keep_alive; /* past the response to the latest request */
	TAILQ_ENTRY(connection) entry;

	/* All zero between requests. */
	struct request_state {
		void *arg;
		bool trusted;
		bool streaming;
		bool told_gone;
	} request;
};

static struct {
	struct event_base *base;
	const struct connection_handlers *handlers;
	TAILQ_HEAD(, connection) all;
	size_t count;
	void (*drained)(void);
} self = {.all = TAILQ_HEAD_INITIALIZER(self.all)};

/* Past it, the connections that have been stuck longest lose their output. */
static struct budget output_budget = BUDGET(output_budget, .limit = 48 << 20);

static void
wake(struct connection *connection)
{
	event_active(connection->wake, 0, 0);
}

static void
restart_clock(struct connection *connection)
{
	connection->since = clock_steady_ms();
	connection->moved = 0;
}

static void
note_progress(struct connection *connection, size_t count)
{
	connection->moved += count;
	if (connection->moved >= PROGRESS_BYTES)
		restart_clock(connection);
}

static void
enter(struct connection *connection, enum connection_phase phase)
{
	connection->phase = phase;
	restart_clock(connection);
}

static bool
has_output(const struct connection *connection)
{
	return write_queue_len(&connection->out) > 0;
}

static void
break_output(struct connection *connection)
{
	write_queue_break(&connection->out);
	budget_set(&connection->out_memory, 0);
	wake(connection);
}

static struct connection *
longest_stuck(void)
{
	struct connection *connection, *stuck = NULL;

	TAILQ_FOREACH(connection, &self.all, entry)
		if (connection->out_memory.bytes > 0 &&
		    (stuck == NULL || connection->since < stuck->since))
			stuck = connection;
	return stuck;
}

/* One response alone may be larger than the budget. */
static void
send_parts(struct connection *connection, const struct span *parts,
           size_t count)
{
	const struct buf *unsent = &connection->out.bytes;
	struct budget_share *memory = &connection->out_memory;

	if (!has_output(connection))
		restart_clock(connection);
	write_queue_send_parts(&connection->out, parts, count);
	while (unsent->cap > memory->bytes && output_budget.used > 0 &&
	       !budget_fits(&output_budget, unsent->cap - memory->bytes))
		break_output(longest_stuck());
	budget_set(memory, unsent->cap);
	wake(connection);
}

static void
send_event(struct connection *connection, struct span head, struct span json,
           bool last)
{
	struct http_event event =
		http_event(json.len, !connection->input.head.is_1_0, last);
	struct span parts[] = {head, span_of(event.opening), json,
	                       span_of(event.closing)};

	send_parts(connection, parts, ARRAY_LEN(parts));
}

void
connection_push(struct connection *connection, struct span json)
{
	bool chunked = !connection->input.head.is_1_0;
	auto_buf struct buf head = {0};

	connection->keep_alive &= chunked;
	if (!connection->request.streaming)
		http_write_stream_head(&head, chunked, connection->keep_alive);
	connection->request.streaming = true;
	send_event(connection, buf_span(&head), json, false);
}

void
connection_respond(struct connection *connection, enum http_status status,
                   struct span json)
{
	auto_buf struct buf head = {0};

	/* What is left of a body would be taken for the next request. */
	if (http_input_has_unread_body(&connection->input))
		connection->keep_alive = false;
	enter(connection, CONN_ANSWERED);
	if (connection->request.streaming) {
		send_event(connection, SPAN(""), json, true);
		return;
	}
	http_write_head(&head, status, json.len, connection->keep_alive);
	send_parts(connection, (struct span[]){buf_span(&head), json},
	           span_is(connection->input.head.method, "HEAD") ? 1 : 2);
}

void
connection_refuse(struct connection *connection, struct http_fault fault)
{
	auto_buf struct buf json = {0};

	/* A stranger could hold every connection by asking now and then. */
	connection->keep_alive = false;
	http_write_refusal(&json, fault);
	connection_respond(connection, fault.status, buf_span(&json));
}

void
connection_drop(struct connection *connection)
{
	enter(connection, CONN_CLOSED);
	wake(connection);
}

void
connection_read_body(struct connection *connection, bool trusted)
{
	connection->request.trusted = trusted;
	enter(connection, CONN_BODY);
	wake(connection);
}

static void
take_head(struct connection *connection)
{
	const struct http_head *head = &connection->input.head;
	struct http_fault fault;
	enum http_input_step step = http_input_head(&connection->input, &fault);

	if (step == INPUT_FAULT) {
		connection_refuse(connection, fault);
	} else if (step == INPUT_WHOLE) {
		connection->keep_alive = head->keep_alive;
		enter(connection, CONN_HANDLER);
		connection->request.arg =
			self.handlers->begin(connection, head);
	}
}

static void
take_large_body(struct connection *connection)
{
	struct http_fault fault = http_input_check_size(&connection->input);

	if (!connection->request.trusted) {
		enter(connection, CONN_HANDLER);
		self.handlers->large(connection->request.arg);
	} else if (fault.why != NULL) {
		connection_refuse(connection, fault);
	} else {
		enter(connection, CONN_BUDGET);
	}
}

static void
take_body(struct connection *connection)
{
	struct http_input *input = &connection->input;
	size_t before = input->body.len;
	struct http_fault fault;
	enum http_input_step step = http_input_body(input, &fault);

	note_progress(connection, input->body.len - before);
	switch (step) {
	case INPUT_PARTIAL:
		if (input->head.expects_continue)
			send_parts(connection, &SPAN(CONTINUE), 1);
		input->head.expects_continue = false;
		break;
	case INPUT_WHOLE:
		enter(connection, CONN_HANDLER);
		self.handlers->body(connection->request.arg,
		                    http_input_steal_body(input));
		break;
	case INPUT_LARGE:
		take_large_body(connection);
		break;
	case INPUT_FAULT:
		connection_refuse(connection, fault);
		break;
	}
}

static void
end_request(struct connection *connection)
{
	if (connection->request.arg != NULL)
		self.handlers->end(connection->request.arg);
	http_input_end_request(&connection->input);
	connection->request = (struct request_state){0};
}

static void
follow_response(struct connection *connection)
{
	end_request(connection);
	if (has_output(connection))
		return;
	if (connection->keep_alive && !connection->out.broken) {
		enter(connection, CONN_IDLE);
	} else {
		shutdown(connection->out.fd, SHUT_WR);
		enter(connection, CONN_LINGER);
	}
}

bool
connection_has_gone(const struct connection *connection)
{
	return connection->input.at_end || connection->out.broken;
}

static void
await_handler(struct connection *connection)
{
	struct request_state *request = &connection->request;

	if (connection_has_gone(connection) && !request->told_gone) {
		request->told_gone = true;
		self.handlers->gone(request->arg);
	}
}

/* Returns whether the phase can end only with more input. */
static bool
step(struct connection *connection)
{
	switch (connection->phase) {
	case CONN_IDLE:
		if (connection->input.in.len > 0)
			enter(connection, CONN_HEAD);
		return true;
	case CONN_HEAD:
		take_head(connection);
		return true;
	case CONN_HANDLER:
		await_handler(connection);
		return false;
	case CONN_BUDGET:
		if (http_input_reserve(&connection->input))
			enter(connection, CONN_BODY);
		return true;
	case CONN_BODY:
		take_body(connection);
		return true;
	case CONN_ANSWERED:
		follow_response(connection);
		return false;
	case CONN_LINGER:
		http_input_discard(&connection->input);
		return true;
	case CONN_CLOSED:
		break;
	}
	return false;
}

/* How long the phase may last; 0 for ever. */
static int64_t
time_allowed(const struct connection *connection)
{
	if (connection->phase == CONN_IDLE)
		return IDLE_MS;
	if (connection->phase == CONN_BUDGET)
		return BUDGET_WAIT_MS;
	if (connection->phase != CONN_HANDLER || has_output(connection))
		return TIMEOUT_MS;
	return connection->request.streaming ? HEARTBEAT_MS : 0;
}

static void
time_out(struct connection *connection)
{
	enum connection_phase phase = connection->phase;

	if (has_output(connection))
		break_output(connection);
	else if (phase == CONN_HANDLER)
		send_event(connection, SPAN(""), SPAN(""), false);
	else if (phase == CONN_BUDGET)
		connection_refuse(connection, over_budget);
	else if (phase == CONN_BODY ||
	         (phase == CONN_HEAD && connection->input.in.len > 0))
		connection_refuse(connection, too_slow);
	else if (phase != CONN_ANSWERED)
		enter(connection, CONN_CLOSED);
}

static void
connection_free(struct connection *connection)
{
	end_request(connection);
	event_free(connection->readable);
	event_free(connection->wake);
	write_queue_free(&connection->out);
	budget_set(&connection->out_memory, 0);
	close(connection->out.fd);
	http_input_discard(&connection->input);
	TAILQ_REMOVE(&self.all, connection, entry);
	free(connection);
	if (--self.count == 0 && self.drained != NULL)
		self.drained();
}

static bool
expects_input(const struct connection *connection)
{
	if (self.drained != NULL &&
	    (connection->phase == CONN_IDLE || connection->phase == CONN_HEAD))
		return false;
	return !connection_has_gone(connection);
}

static void
advance(struct connection *connection)
{
	for (enum connection_phase before = CONN_CLOSED;
	     connection->phase != before;) {
		before = connection->phase;
		if (step(connection) && connection->phase == before &&
		    !expects_input(connection))
			enter(connection, CONN_CLOSED);
	}
	if (connection->phase == CONN_CLOSED) {
		connection_free(connection);
		return;
	}

	int64_t allowed = time_allowed(connection);
	struct timeval left =
		clock_timeval(connection->since + allowed - clock_steady_ms());

	if (http_input_can_read(&connection->input))
		event_add(connection->readable, NULL);
	else
		event_del(connection->readable);
	if (allowed > 0)
		evtimer_add(connection->wake, &left);
}

static void
on_wake(evutil_socket_t fd, short what, void *arg)
{
	struct connection *connection = arg;

	(void)fd, (void)what;
	/* A socket has room long before it says that it is writable. */
	note_progress(connection, write_queue_flush(&connection->out));
	budget_set(&connection->out_memory, connection->out.bytes.cap);

	int64_t allowed = time_allowed(connection);
	if (allowed > 0 && clock_steady_ms() >= connection->since + allowed)
		time_out(connection);
	advance(connection);
}

static void
on_writable(void *connection)
{
	wake(connection);
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct connection *connection = arg;

	(void)what;
	http_input_read(&connection->input, fd);
	advance(connection);
}

void
connection_open(int fd)
{
	struct connection *connection = xcalloc(1, sizeof(*connection));

	connection->readable = xcheck(event_new(
		self.base, fd, EV_READ | EV_PERSIST, on_readable, connection));
	connection->wake = xcheck(evtimer_new(self.base, on_wake, connection));
	write_queue_init(&connection->out, self.base, fd, on_writable,
	                 connection);
	connection->out_memory.budget = &output_budget;
	http_input_init(&connection->input, connection->wake);
	TAILQ_INSERT_TAIL(&self.all, connection, entry);
	self.count++;
	enter(connection, CONN_HEAD);
	wake(connection);
}

void
connections_init(struct event_base *base,
                 const struct connection_handlers *handlers)
{
	self.base = base;
	self.handlers = handlers;
}

size_t
connections_count(void)
{
	return self.count;
}

void
connections_evict(void)
{
	int64_t oldest = clock_steady_ms() - EVICT_AFTER_MS;
	struct connection *connection, *victim = NULL;

	TAILQ_FOREACH(connection, &self.all, entry) {
		if (connection->phase != CONN_HANDLER &&
		    connection->phase != CONN_BUDGET &&
		    connection->since < oldest) {
			victim = connection;
			oldest = connection->since;
		}
	}
	if (victim != NULL) {
		enter(victim, CONN_CLOSED);
		advance(victim);
	}
}

void
connections_drain(void (*drained)(void))
{
	struct connection *connection;

	self.drained = drained;
	TAILQ_FOREACH(connection, &self.all, entry) {
		connection->keep_alive = false;
		wake(connection);
	}
	if (self.count == 0)
		drained();
}
