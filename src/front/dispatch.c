#include "front/dispatch.h"
#include "atlas/base/alloc.h"
#include "atlas/base/callback.h"
#include "atlas/base/clock.h"
#include "atlas/base/io.h"
#include "atlas/base/rawjson.h"
#include "atlas/tools/stack_tools.h"
#include "front/diagnostics.h"
#include "front/worker_handle.h"

#include <sys/queue.h>

#define ROLES_MAX 2
#define FLUSH_MS 100 /* for the last replies */

/* Of replies to running calls, taken in while the client does not read. */
#define HELD_BYTES_MAX (16 << 20)

struct ticket {
	struct queue *queue;
	uint32_t id;
	struct buf body; /* until it is sent */
	int64_t limit_s;
	bool sent;
	struct callback deadline; /* runs once it is sent */
	answer_fn *answered;      /* NULL once it is cancelled */
	progress_fn *progressed;
	void *arg;
	TAILQ_ENTRY(ticket) entry;
};

TAILQ_HEAD(tickets, ticket);

static const struct lane_rule {
	const char *role;
	size_t width;    /* calls at once */
	int64_t limit_s; /* past it the worker is taken to hang */
	bool waits;      /* a call's timeout_s is added, and it cannot queue */
} rules[] = {
	[LANE_QUICK] = {.role = "reader", .width = 8, .limit_s = 10},
	[LANE_SCAN] = {.role = "reader", .width = 4, .limit_s = 20},
	[LANE_WAIT] = {.role = "reader",
                       .width = 256,
                       .limit_s = 20,
                       .waits = true},
	[LANE_CONTROL] = {.role = "control", .width = 16, .limit_s = 40},
	[LANE_ENGINE] = {.role = "engine", .width = 256, .limit_s = 50},
};

struct queue {
	const struct lane_rule *rule;
	struct worker_handle *handle;
	struct tickets waiting;
	struct tickets running;
	size_t running_count;
	size_t count;
};

/* A process is one front. */
static struct {
	struct event_base *base;
	struct worker_handle *handles[ROLES_MAX];
	size_t handle_count;
	struct queue queues[ARRAY_LEN(rules)];
	uint32_t last_id;
	bool held;
	size_t held_bytes;
	char *last_loss;
	void (*broker_died)(const char *why);
} self;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define QUEUE_FOREACH(queue)                    \
	for (struct queue *queue = self.queues; \
	     queue < self.queues + ARRAY_LEN(self.queues); queue++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void
ticket_free(struct ticket *ticket)
{
	struct queue *queue = ticket->queue;

	queue->count--;
	if (ticket->sent) {
		TAILQ_REMOVE(&queue->running, ticket, entry);
		queue->running_count--;
		callback_free(&ticket->deadline);
	} else {
		TAILQ_REMOVE(&queue->waiting, ticket, entry);
	}
	buf_free(&ticket->body);
	free(ticket);
}

static void
settle(struct ticket *ticket, struct answer answer)
{
	answer_fn *answered = ticket->answered;
	void *arg = ticket->arg;

	ticket_free(ticket);
	if (answered != NULL)
		answered(arg, answer);
}

static void
on_deadline(void *arg)
{
	const struct ticket *ticket = arg;

	if (self.held_bytes <= HELD_BYTES_MAX)
		handle_drop(ticket->queue->handle,
		            "took too long and was stopped");
}

static bool
send_call(struct ticket *ticket)
{
	struct queue *queue = ticket->queue;

	/* A worker that died idle costs no call: this one waits for the next.
	 */
	if (!handle_send(queue->handle,
	                 (struct message){MSG_CALL, ticket->id,
	                                  buf_span(&ticket->body)}))
		return false;
	buf_free(&ticket->body);
	TAILQ_REMOVE(&queue->waiting, ticket, entry);
	TAILQ_INSERT_TAIL(&queue->running, ticket, entry);
	queue->running_count++;
	ticket->sent = true;
	ticket->deadline = callback_make(self.base, on_deadline, ticket);
	callback_after(&ticket->deadline, ticket->limit_s * 1000);
	return true;
}

static void
advance(struct queue *queue)
{
	while (!self.held && !TAILQ_EMPTY(&queue->waiting) &&
	       queue->running_count < queue->rule->width) {
		handle_spawn(queue->handle);
		if (handle_state(queue->handle) != HANDLE_UP ||
		    !send_call(TAILQ_FIRST(&queue->waiting)))
			return;
	}
}

static void
advance_all(struct worker_handle *handle)
{
	(void)handle;
	QUEUE_FOREACH(queue)
		advance(queue);
}

static struct ticket *
find_running(const struct worker_handle *handle, uint32_t id)
{
	struct ticket *ticket;

	QUEUE_FOREACH(queue)
		TAILQ_FOREACH(ticket, &queue->running, entry)
			if (queue->handle == handle && ticket->id == id)
				return ticket;
	return NULL;
}

static bool
on_message(struct worker_handle *handle, struct message message)
{
	struct ticket *ticket = find_running(handle, message.id);

	if (ticket == NULL)
		return false;

	self.held_bytes += self.held ? message.body.len : 0;
	if (self.held_bytes > HELD_BYTES_MAX)
		handle_pause(handle, true);

	struct queue *queue = ticket->queue;
	struct answer answer;

	if (answer_parse(message, &answer))
		settle(ticket, answer);
	else if (message.type != MSG_PROGRESS)
		return false;
	else if (ticket->progressed != NULL && !self.held)
		ticket->progressed(ticket->arg, message.body);
	advance(queue);
	return true;
}

static void
on_lost(struct worker_handle *handle, bool was_up, const char *why)
{
	bool dead = handle_state(handle) == HANDLE_DEAD;
	auto_free char *in_doubt =
		xasprintf("%s. The request may or may not have taken effect: "
	                  "check before you repeat it",
	                  why);
	struct ticket *ticket;

	free(self.last_loss);
	self.last_loss = xstrdup(why);
	QUEUE_FOREACH(queue) {
		bool reads = strcmp(queue->rule->role, "reader") == 0;

		if (queue->handle != handle)
			continue;
		while ((ticket = TAILQ_FIRST(&queue->running)) != NULL)
			settle(ticket, answer_lost(reads ? why : in_doubt));
		while ((dead || !was_up) &&
		       (ticket = TAILQ_FIRST(&queue->waiting)) != NULL)
			settle(ticket, answer_lost(why));
	}
	advance_all(handle);
	if (dead && self.broker_died != NULL)
		steal (&self.broker_died)(why);
}

bool
dispatch_fork(const struct role *roles, size_t count, struct error *err)
{
	auto_close int diagnostics = diagnostics_open(err);

	for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
		self.queues[i].rule = &rules[i];
		TAILQ_INIT(&self.queues[i].waiting);
		TAILQ_INIT(&self.queues[i].running);
	}
	for (size_t i = 0; diagnostics >= 0 && i < count && i < ROLES_MAX;
	     i++) {
		struct worker_handle *handle =
			handle_fork(&roles[i], diagnostics, err);

		if (handle == NULL)
			return false;
		self.handles[self.handle_count++] = handle;
		QUEUE_FOREACH(queue)
			if (strcmp(queue->rule->role, roles[i].name) == 0)
				queue->handle = handle;
	}
	return diagnostics >= 0;
}

void
dispatch_close_others(int listener)
{
	int keep[2 + ROLES_MAX] = {listener, diagnostics_source()};

	for (size_t i = 0; i < self.handle_count; i++)
		keep[2 + i] = handle_socket(self.handles[i]);
	io_close_others(keep, 2 + self.handle_count);
}

bool
dispatch_start(struct event_base *base, struct error *err)
{
	static const struct handle_callbacks handlers = {
		.message = on_message, .up = advance_all, .lost = on_lost};

	self.base = base;
	diagnostics_relay(base);
	for (size_t i = 0; i < self.handle_count; i++)
		handle_attach(self.handles[i], base, &handlers);
	for (size_t i = 0; i < self.handle_count && self.last_loss == NULL;) {
		if (handle_is_awaited(self.handles[i]))
			event_base_loop(base, EVLOOP_ONCE);
		else
			i++;
	}
	return self.last_loss == NULL || error_set(err, "%s", self.last_loss);
}

void
dispatch_on_broker_death(void (*died)(const char *why))
{
	self.broker_died = died;
}

void
dispatch_abandon(const char *why)
{
	struct timeval flush = clock_timeval(FLUSH_MS);

	for (size_t i = 0; i < self.handle_count; i++)
		handle_abandon(self.handles[i], why);
	event_base_loopexit(self.base, &flush);
}

static int64_t
time_limit(const struct lane_rule *rule, struct span args)
{
	uint64_t timeout_s;

	if (!rule->waits)
		return rule->limit_s;
	if (!span_to_u64(rawjson_member(args, "timeout_s"), &timeout_s))
		timeout_s = STACK_WAIT_READY_S;
	return rule->limit_s + (int64_t)timeout_s;
}

static bool
admit(const struct queue *queue, struct error *err)
{
	if (queue->handle == NULL || handle_state(queue->handle) == HANDLE_DEAD)
		return error_set(err, HANDLE_BROKER_DIED, queue->rule->role);
	if (queue->rule->waits && queue->count >= queue->rule->width)
		return error_set(err,
		                 "%zu calls are waiting already; let one end, "
		                 "or cancel it",
		                 queue->rule->width);
	return true;
}

struct ticket *
dispatch_submit(const struct work *work, struct error *err)
{
	struct queue *queue = &self.queues[work->lane];

	if (!admit(queue, err))
		return NULL;

	struct ticket *ticket = xmalloc(sizeof(*ticket));
	*ticket = (struct ticket){
		.queue = queue,
		.id = ++self.last_id,
		.limit_s = time_limit(queue->rule, work->body.args),
		.answered = work->answered,
		.progressed = work->progressed,
		.arg = work->arg};
	call_body_write(&ticket->body, work->body);
	TAILQ_INSERT_TAIL(&queue->waiting, ticket, entry);
	queue->count++;
	advance(queue);
	return ticket;
}

void
dispatch_cancel(struct ticket *ticket)
{
	if (!ticket->sent) {
		ticket_free(ticket);
		return;
	}
	ticket->answered = NULL;
	ticket->progressed = NULL;
	if (handle_state(ticket->queue->handle) == HANDLE_UP)
		handle_send(
			ticket->queue->handle,
			(struct message){.type = MSG_CANCEL, .id = ticket->id});
}

/* Workers that were kept from answering get their time again. */
static void
resume_workers(void)
{
	struct ticket *ticket;

	for (size_t i = 0; i < self.handle_count; i++)
		handle_pause(self.handles[i], false);
	QUEUE_FOREACH(queue)
		TAILQ_FOREACH(ticket, &queue->running, entry)
			callback_after(&ticket->deadline,
			               ticket->limit_s * 1000);
}

void
dispatch_hold(bool held)
{
	bool released = self.held && !held;

	self.held = held;
	if (!released)
		return;
	if (self.held_bytes > HELD_BYTES_MAX)
		resume_workers();
	self.held_bytes = 0;
	advance_all(NULL);
}

void
dispatch_end(void)
{
	for (size_t i = 0; i < self.handle_count; i++)
		handle_hang_up(self.handles[i]);
	for (size_t i = 0; i < self.handle_count; i++)
		handle_reap(self.handles[i]);
	diagnostics_flush();
}

bool
dispatch_awaits_roots(void)
{
	return self.handle_count > 0 && handle_awaits_roots(self.handles[0]);
}

void
dispatch_set_roots(struct span roots)
{
	for (size_t i = 0; i < self.handle_count; i++)
		handle_set_roots(self.handles[i], roots);
}
