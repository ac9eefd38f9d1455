#include "atlas/base/alloc.h"
#include "atlas/config/config.h"
#include "config/stages.h"

#define OFFSET_VARIABLE "ATLAS_PORT_OFFSET"

struct shifter {
	struct config *config;
	struct report *report;
	uint16_t offset;
	bool *is_service_port; /* by port, before the shift */
};

/* 0 if the text is no number from 1 to 65535. */
static uint16_t
to_port(struct span text)
{
	uint64_t number;

	return span_to_u64(text, &number) && number <= UINT16_MAX
	               ? (uint16_t)number
	               : 0;
}

uint16_t
config_port_offset(void)
{
	const char *text = getenv(OFFSET_VARIABLE);

	return text != NULL ? to_port(span_trim(span_of(text))) : 0;
}

static void
shift_port(struct shifter *s, uint16_t *port)
{
	if (*port > UINT16_MAX - s->offset)
		report_error(s->report, report_origin(s->report, port),
		             OFFSET_VARIABLE "=%u takes port %u past %u",
		             s->offset, *port, UINT16_MAX);
	else if (*port != 0)
		*port = (uint16_t)(*port + s->offset);
}

/* Rewrites digits, which lie within *text, if they are a service's port. */
static void
shift_digits(struct shifter *s, const char **text, struct span digits)
{
	uint16_t port = to_port(digits);

	if (port != 0 && s->is_service_port[port])
		*text = arena_printf(&s->config->arena, "%.*s%d%s",
		                     (int)(digits.data - *text), *text,
		                     port + s->offset, span_end(digits));
}

static void
shift_url(struct shifter *s, const char **url)
{
	const char *host = *url != NULL ? strstr(*url, "://") : NULL;

	if (host == NULL || **url == '/')
		return;
	host += strlen("://");

	size_t len = strcspn(host, "/?#");
	const char *colon = memrchr(host, ':', len);
	if (colon != NULL)
		shift_digits(s, url, span_between(colon + 1, host + len));
}

static void
shift_service(struct shifter *s, struct service_config *service)
{
	shift_port(s, &service->port);
	shift_url(s, &service->health);
	if (service->ready != NULL)
		shift_url(s, &service->ready->http);
	for (size_t i = 0; i < service->env.count; i++) {
		const char **value = &service->env.items[i].value;

		if (**value != '0')
			shift_digits(s, value, span_of(*value));
	}
}

void
config_shift_ports(struct config *config, uint16_t offset,
                   struct report *report)
{
	if (offset == 0)
		return;

	auto_free bool *ports = xcalloc(UINT16_MAX + 1, sizeof(*ports));
	struct shifter s = {config, report, offset, ports};

	for (size_t i = 0; i < config->service_count; i++)
		ports[config->services[i].port] = true;
	for (size_t i = 0; i < config->service_count; i++)
		shift_service(&s, &config->services[i]);
	if (config->tunnel != NULL)
		shift_port(&s, &config->tunnel->local_port);
}
