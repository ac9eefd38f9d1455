/* The text of the prompts. */
#include "atlas/base/alloc.h"
#include "atlas/reader/reply.h"
#include "reader/reader_calls.h"

/* An argument as a JSON string, which is also a YAML one. NULL if absent. */
static char *
quoted(const struct call *call, const char *name)
{
	const char *value = json_get_string(call->args, name);
	auto_buf struct buf masked = {0}, text = {0};

	if (value == NULL)
		return NULL;
	reply_text(call, span_of(value), &masked);
	json_write_string(&text, buf_span(&masked));
	return buf_take(&text);
}

bool
prompt_diagnose(struct call *call, struct buf *out, struct error *err)
{
	auto_free char *service = quoted(call, "service");

	(void)err;
	buf_printf(out,
	           "Find out what is wrong with the service %s, and fix it.\n"
	           "1. Call atlas_status for its state, exit code and note. If "
	           "a dependency failed, start there.\n"
	           "2. Call atlas_errors with {\"service\": %s} for its "
	           "distinct errors and their stack traces.\n"
	           "3. If that is not enough, use atlas_logs for its last "
	           "lines, or atlas_logs_search with context.\n"
	           "4. Fix the cause in the code or the configuration.\n"
	           "5. Call atlas_check. If it says that the service did not "
	           "reload, call atlas_restart_service with {\"service\": %s, "
	           "\"wait\": true}, and check again.\n"
	           "Tell me the cause and what you changed.",
	           service, service, service);
	return true;
}

bool
prompt_add_service(struct call *call, struct buf *out, struct error *err)
{
	auto_free char *name = quoted(call, "name");
	auto_free char *command = quoted(call, "command");
	const char *port = json_get_string(call->args, "port");
	uint64_t number;

	buf_printf(out,
	           "Add a service to this project. Call atlas_config to see "
	           "the names and ports in use, then put this under services: "
	           "in atlas.yaml:\n\n"
	           "  %s:\n    command: %s\n",
	           name, command);
	if (port != NULL) {
		if (!span_to_u64(span_trim(span_of(port)), &number) ||
		    number < 1 || number > UINT16_MAX)
			return error_set(
				err, "port must be a number from 1 to 65535");
		buf_printf(out, "    port: %u\n", (unsigned)number);
	}
	buf_puts(out,
	         "\n"
	         "Add depends_on if it needs another service. Keep secrets in "
	         "an env file, not in the command. Run `" PROGRAM
	         " config check`. Then call atlas_reload to start it, and "
	         "atlas_check to see that the stack works.");
	return true;
}

bool
prompt_status(struct call *call, struct buf *out, struct error *err)
{
	(void)call, (void)err;
	buf_puts(
		out,
		"Call atlas_status and tell me in a few lines how the "
		"dev stack is doing. Then call atlas_check, and give the cause "
		"for each service that it finds at fault. Change nothing.");
	return true;
}
