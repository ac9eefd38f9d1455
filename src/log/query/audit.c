#include "atlas/log/audit.h"
#include "atlas/project/names.h"

#include <time.h>

bool
audit_is_named(const char *service)
{
	return service != NULL && (strcmp(service, "audit") == 0 ||
	                           strcmp(service, STEM_AUDIT) == 0);
}

void
audit_entry_free(struct audit_entry *entry)
{
	json_decref(steal(&entry->json));
}

/* RFC 3339, with or without milliseconds. */
static bool
parse_time(const char *text, struct log_time *time)
{
	struct tm parts = {0};
	const char *rest =
		text != NULL ? strptime(text, "%FT%T", &parts) : NULL;
	uint64_t ms = 0;

	if (rest == NULL)
		return false;
	if (*rest == '.' && strlen(rest) > 3)
		span_to_u64((struct span){rest + 1, 3}, &ms);
	strptime(rest + strspn(rest, ".0123456789"), "%z", &parts);
	time->zone_s = (int32_t)parts.tm_gmtoff;
	time->us = ((timegm(&parts) - time->zone_s) * INT64_C(1000) +
	            (int64_t)ms) *
	           1000;
	return true;
}

bool
audit_decode(struct span line, struct audit_entry *entry)
{
	json_t *json = json_loadb(line.data, line.len, 0, NULL);

	*entry = (struct audit_entry){
		.json = json,
		.caller = json_get_string(json, "caller"),
		.client = json_get_string(json, "client"),
		.tool = json_get_string(json, "tool"),
		.target = json_get_string(json, "target"),
		.method = json_get_string(json_object_get(json, "args"),
	                                  "method"),
		.path = json_get_string(json_object_get(json, "args"), "path"),
		.result = json_get_string(json, "result"),
		.detail = json_get_string(json, "detail"),
	};
	return parse_time(json_get_string(json, "ts"), &entry->time);
}

/* Agents choose some of these, and must not be able to forge a line. */
static void
add_field(struct buf *out, const char *before, const char *text)
{
	buf_puts(out, before);
	for (const char *c = text != NULL ? text : "?"; *c != '\0'; c++)
		buf_putc(out, (char)((unsigned char)*c < ' ' ? ' ' : *c));
}

void
audit_write(struct buf *out, const struct audit_entry *entry)
{
	log_time_write_clock(out, entry->time);
	add_field(out, " ", entry->caller);
	if (entry->client != NULL) {
		add_field(out, " [", entry->client);
		buf_putc(out, ']');
	}
	add_field(out, " ", entry->tool);
	add_field(out, " ", entry->target);
	if (entry->path != NULL) {
		add_field(out, " ", entry->method);
		add_field(out, " ", entry->path);
	}
	add_field(out, " -> ", entry->result);
	if (entry->detail != NULL)
		add_field(out, ": ", entry->detail);
}
