#include "atlas/reader/log_audit.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/project/names.h"

#define DATE_LEN (sizeof("2027-01-01T") - 1)
#define TIME_LEN (sizeof("00:00:00") - 1)

bool
log_audit_named(const char *service)
{
	return service != NULL && (strcmp(service, "audit") == 0 ||
	                           strcmp(service, STEM_AUDIT) == 0);
}

/* Agents choose some of these, and must not be able to forge a line. */
static void
add_field(struct buf *out, const char *before, const char *text)
{
	buf_puts(out, before);
	for (const char *c = text != NULL ? text : "?"; *c != '\0'; c++)
		buf_putc(out, (char)((unsigned char)*c < ' ' ? ' ' : *c));
}

/* A line that is no entry is shown as it is. */
static void
describe(struct buf *out, struct span raw)
{
	json_auto_t *entry = json_loadb(raw.data, raw.len, 0, NULL);
	const char *time = json_get_string(entry, "ts");
	const char *client = json_get_string(entry, "client");
	const char *detail = json_get_string(entry, "detail");

	if (time == NULL || strlen(time) < DATE_LEN + TIME_LEN) {
		buf_add(out, raw);
		return;
	}
	buf_add(out, (struct span){time + DATE_LEN, TIME_LEN});
	add_field(out, " ", json_get_string(entry, "caller"));
	if (client != NULL) {
		add_field(out, " [", client);
		buf_putc(out, ']');
	}
	add_field(out, " ", json_get_string(entry, "tool"));
	add_field(out, " ", json_get_string(entry, "target"));
	add_field(out, " -> ", json_get_string(entry, "result"));
	if (detail != NULL)
		add_field(out, ": ", detail);
}

void
log_audit_tail(struct log_reply *reply, struct log_file *log, size_t lines)
{
	auto_buf struct buf text = {0};
	auto_buf struct buf scratch = {0};

	for (size_t at = log->size; at > 0 && lines > 0; lines--) {
		at = log_line_start(log, at - 1);
		text.len = 0;
		describe(&text, log_line_at(log, at).text);
		log_reply_prepend_text(
			reply, reply->call->unmasked
				       ? buf_span(&text)
				       : mask_line(buf_span(&text), &scratch));
	}
}
