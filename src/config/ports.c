#include "atlas/config/ports.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/config/config.h"
#include "config/stages.h"

#include <limits.h>

#define OFFSET_VARIABLE "ATLAS_PORT_OFFSET"

/* Above what tools take by default, and below what the kernel hands out. */
#define AUTO_FIRST 20000
#define AUTO_COUNT 7000

struct resolver {
	struct config *config;
	const struct port_plan *plan;
	struct report *report;
	bool *used; /* by port */
};

#define REFERENCE_SUFFIX ".port}"

static uint16_t
as_port(int64_t number)
{
	return number > 0 && number <= UINT16_MAX ? (uint16_t)number : 0;
}

uint16_t
port_offset_from_environment(void)
{
	const char *text = getenv(OFFSET_VARIABLE);
	uint64_t number;

	return text != NULL && span_to_u64(span_trim(span_of(text)), &number)
	               ? as_port((int64_t)number)
	               : 0;
}

void
port_plan_free(struct port_plan *plan)
{
	json_decref(steal(&plan->chosen));
}

struct port_plan
port_plan_load(const struct project *project)
{
	auto_error struct error err = {0};
	auto_close int fd = project_open(project, FILE_PORTS, NULL, NULL, &err);
	json_auto_t *record =
		fd >= 0 ? json_read_object(fd, CONFIG_MAX_BYTES, &err) : NULL;

	return (struct port_plan){
		.offset = as_port(json_get_int(record, "offset",
	                                       port_offset_from_environment())),
		.checkout = span_hash(span_of(project->root)),
		.chosen = json_incref(json_object_get(record, "auto")),
	};
}

void
port_plan_write(const struct config *config, bool running, struct buf *out)
{
	json_t *chosen = json_object();
	json_auto_t *record =
		json_pack("{so so*}", "auto", chosen, "offset",
	                  running ? json_integer(config->port_offset) : NULL);

	for (size_t i = 0; i < config->service_count; i++)
		if (config->services[i].auto_port)
			json_object_set_new(
				chosen, config->services[i].name,
				json_integer(config->services[i].port));
	json_write(out, record, JSON_COMPACT);
}

static void
shift_port(struct resolver *r, uint16_t *port)
{
	uint16_t offset = r->plan->offset;

	if (*port > UINT16_MAX - offset) {
		report_error(r->report, report_origin(r->report, port),
		             OFFSET_VARIABLE "=%u takes port %u past %u",
		             offset, *port, UINT16_MAX);
	} else if (*port != 0) {
		if (offset != 0)
			r->config->moved_ports[*port] = true;
		*port = (uint16_t)(*port + offset);
		r->used[*port] = true;
	}
}

static bool
is_taken(const struct resolver *r, uint16_t port)
{
	return r->plan->is_taken != NULL && r->plan->is_taken(port);
}

/* A container outlives the runner, so the port that it holds is its own. */
static void
keep_port(struct resolver *r, struct service_config *service)
{
	uint16_t port =
		as_port(json_get_int(r->plan->chosen, service->name, 0));
	bool is_container = service->command == NULL && service->remote == NULL;

	if (port == 0 || r->used[port] ||
	    (r->plan->may_move && !is_container && is_taken(r, port)))
		return;
	service->port = port;
	r->used[port] = true;
}

static void
choose_port(struct resolver *r, struct service_config *service)
{
	uint64_t start = r->plan->checkout ^ span_hash(span_of(service->name));

	for (unsigned i = 0; i < AUTO_COUNT && service->port == 0; i++) {
		uint16_t port = (uint16_t)(AUTO_FIRST + (start % AUTO_COUNT +
		                                         i) % AUTO_COUNT);

		if (!r->used[port] && !is_taken(r, port))
			service->port = port;
		r->used[port] = true;
	}
	if (service->port == 0)
		report_error(r->report,
		             report_origin(r->report, &service->port),
		             "no port from %d to %d is free", AUTO_FIRST,
		             AUTO_FIRST + AUTO_COUNT - 1);
}

/* The port in the authority of a URL, whatever its host. */
static void
shift_url(struct resolver *r, const char **url)
{
	const char *host = *url != NULL ? strstr(*url, "://") : NULL;

	if (host == NULL || **url == '/')
		return;
	host += strlen("://");

	const char *end = host + strcspn(host, "/?#");
	const char *colon = memrchr(host, ':', (size_t)(end - host));
	uint16_t port = colon != NULL
	                        ? port_text_moved(r->config,
	                                          span_between(colon + 1, end))
	                        : 0;

	if (port != 0)
		*url = arena_printf(&r->config->arena, "%.*s:%u%s",
		                    (int)(colon - *url), *url, port, end);
}

/*
 * Replaces each ${SERVICE.port}. In a command, anything else may be meant for
 * the program, and a number may be no port, so those only earn a warning.
 */
static void
substitute(struct resolver *r, const char **member, bool is_url)
{
	struct problem_list *problems =
		is_url ? &r->report->errors : &r->report->warnings;
	auto_buf struct buf out = {0};

	if (*member == NULL)
		return;
	for (struct span text = span_of(*member); text.len > 0;) {
		uint16_t port = 0;
		size_t len = port_text_reference(r->config, text, &port);
		struct span word = ascii_take(text, ASCII_IDENT);

		if (problems->overflowed)
			return;
		if (len > 0 && port == 0)
			(is_url ? report_error : report_warning)(
				r->report, report_origin(r->report, member),
				PORT_TEXT_UNKNOWN, (int)len, text.data);
		else if (!is_url && port_text_moved(r->config, word) != 0)
			report_warning(r->report,
			               report_origin(r->report, member),
			               OFFSET_VARIABLE
			               " does not move the %.*s in "
			               "it; write $PORT or ${SERVICE.port}",
			               SPAN_ARGS(word));
		if (len == 0)
			len = word.len > 0 ? word.len : 1;
		if (port != 0)
			buf_printf(&out, "%u", port);
		else
			buf_add(&out, (struct span){text.data, len});
		text = span_skip(text, len);
	}
	if (!span_is(buf_span(&out), *member))
		*member = arena_text(&r->config->arena, buf_span(&out));
}

static void
resolve_texts(struct resolver *r, struct service_config *service)
{
	shift_url(r, &service->health);
	substitute(r, &service->health, true);
	substitute(r, &service->command, false);
	substitute(r, &service->stop_command, false);
	if (service->ready == NULL)
		return;
	shift_url(r, &service->ready->http);
	substitute(r, &service->ready->http, true);
	substitute(r, &service->ready->command, false);
}

/* With a typo in it, a second checkout would talk to the first one's ports. */
static void
check_offset(struct resolver *r)
{
	const char *text = getenv(OFFSET_VARIABLE);

	if (text != NULL && text[strspn(text, "0 ")] != '\0' &&
	    port_offset_from_environment() == 0)
		report_warning(r->report,
		               report_origin(r->report, &r->config->name),
		               OFFSET_VARIABLE " is ignored, as it is not a "
		                               "number from 1 to 65535");
}

void
config_resolve_ports(struct config *config, const struct port_plan *plan,
                     struct report *report)
{
	auto_free bool *used = xcalloc(UINT16_MAX + 1, sizeof(*used));
	struct resolver r = {config, plan, report, used};
	struct service_config *services = config->services;
	size_t count = config->service_count;

	check_offset(&r);
	config->port_offset = plan->offset;
	if (plan->offset != 0)
		config->moved_ports = arena_alloc(&config->arena,
		                                  UINT16_MAX + 1, sizeof(bool));
	if (config->tunnel != NULL)
		shift_port(&r, &config->tunnel->local_port);
	for (size_t i = 0; i < count; i++)
		shift_port(&r, &services[i].port);
	for (size_t i = 0; i < count; i++)
		if (services[i].auto_port)
			keep_port(&r, &services[i]);
	for (size_t i = 0; i < count; i++)
		if (services[i].auto_port)
			choose_port(&r, &services[i]);
	for (size_t i = 0; i < count; i++)
		resolve_texts(&r, &services[i]);
	for (size_t i = 0; i < config->action_count; i++)
		substitute(&r, &config->actions[i].command, false);
	substitute(&r, &config->pre_command, false);
}

size_t
port_text_reference(const struct config *config, struct span text,
                    uint16_t *port)
{
	size_t len = 2;

	if (!span_starts(text, "${"))
		return 0;
	while (len < text.len && len < NAME_MAX &&
	       !ascii_among(text.data[len], "${}"))
		len++;
	text.len = len += len < text.len;
	if (!span_ends(text, REFERENCE_SUFFIX))
		return 0;

	auto_free char *name =
		xstrndup(text.data + 2, len - 2 - strlen(REFERENCE_SUFFIX));
	const struct service_config *service = config_service(config, name);

	*port = service != NULL ? service->port : 0;
	return len;
}

uint16_t
port_text_moved(const struct config *config, struct span digits)
{
	uint64_t port;

	if (config->moved_ports == NULL || !span_to_u64(digits, &port) ||
	    digits.data[0] == '0' || port > UINT16_MAX ||
	    !config->moved_ports[port])
		return 0;
	return (uint16_t)(port + config->port_offset);
}

bool
port_text_ends_in_loopback(struct span text)
{
	text = span_skip(text, text.len > NAME_MAX ? text.len - NAME_MAX : 0);

	struct span host = ascii_take_last(text, ASCII_NAME);

	if (span_starts(host, "127."))
		return ascii_all(host, ASCII_DIGIT | ASCII_DOT);
	return ascii_listed(host, "localhost 0.0.0.0 host.docker.internal ") ||
	       span_ends(host, ".localhost") || span_ends(text, "[::1]") ||
	       span_ends(text, "[::]") || span_is(text, "::1");
}

bool
port_text_is_local(struct span before)
{
	if (!span_ends(before, ":"))
		return false;
	before.len--;
	return before.len == 0 || port_text_ends_in_loopback(before);
}
